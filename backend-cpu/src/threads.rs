//! The pool of threads, and each thread's scratch memory.

use std::cell::Cell;
use std::num::NonZero;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{array, env, process, ptr, thread};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use texelle_core::Result;
use texelle_core::backend::zeroed;

/// What [`set_thread_count`] was last given.
static WANTED: AtomicUsize = AtomicUsize::new(0);

/// Sets how many threads the CPU backend uses from now on, in all its devices. Calls that are running keep theirs.
///
/// 0 is the default: `RAYON_NUM_THREADS` if that is set, and else one for each core. With 1, all work stays on the
/// calling thread. Results do not depend on the count.
pub fn set_thread_count(count: usize) {
    WANTED.store(count.min(rayon::max_num_threads()), Relaxed);
}

/// Returns how many threads share the CPU backend's work. See [`set_thread_count`].
pub fn thread_count() -> usize {
    static DEFAULT: LazyLock<usize> = LazyLock::new(|| {
        let asked = env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
        asked.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
    });
    NonZero::new(WANTED.load(Relaxed)).map_or(*DEFAULT, NonZero::get)
}

/// The pool of one process, and the count that it was started for.
///
/// Callers hold locks while they wait for it, so it runs nothing that takes one. Rayon's global pool would not do:
/// all its threads could be callers that are blocked on those locks.
struct Pool {
    process: u32,
    threads: Mutex<(usize, Option<Arc<ThreadPool>>)>,
}

/// This process's threads, unless there is to be only one, or the system gives no others.
///
/// A forked child has none of its parent's threads, and one of those may have held the mutex. So it leaves the
/// parent's pool untouched.
fn pool() -> Option<Arc<ThreadPool>> {
    static LATEST: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());
    let (process, count) = (process::id(), thread_count());
    let pool = loop {
        let latest = LATEST.load(Acquire);
        // SAFETY: it is null or leaked.
        if let Some(pool) = unsafe { latest.as_ref() }.filter(|pool| pool.process == process) {
            break pool;
        }
        let fresh = Box::leak(Box::new(Pool { process, threads: Mutex::new((1, None)) }));
        LATEST.compare_exchange(latest, fresh, Release, Relaxed).ok();
    };
    let mut threads = pool.threads.lock().unwrap_or_else(PoisonError::into_inner);
    if threads.0 != count {
        let builder =
            ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("texelle-{index}"));
        *threads = (count, (count > 1).then(|| builder.build().ok().map(Arc::new)).flatten());
    }
    threads.1.clone()
}

/// Cuts a box into tiles of at most `shape`, and runs `work` once with the origin and size of each.
///
/// `cost` is about how many bytes could be copied in the time that one texel takes: a short job stays on this thread.
pub fn for_tiles<const N: usize>(
    size: [usize; N],
    shape: [usize; N],
    cost: usize,
    work: &(dyn Fn([usize; N], [usize; N]) -> Result<()> + Sync),
) -> Result<()> {
    const WORTH_THREADS: usize = 2 << 20;
    let counts: [_; N] = array::from_fn(|axis| size[axis].div_ceil(shape[axis]));
    let task = |mut index: usize| {
        let origin = array::from_fn(|axis| {
            let place = index % counts[axis];
            index /= counts[axis];
            place * shape[axis]
        });
        work(origin, array::from_fn(|axis| shape[axis].min(size[axis] - origin[axis])))
    };
    let tiles = counts.iter().product();
    if tiles == 1 || size.into_iter().fold(cost, usize::saturating_mul) < WORTH_THREADS {
        (0..tiles).try_for_each(task)
    } else {
        spread(tiles, &task)
    }
}

/// Runs tasks `0..tasks` on all threads, or on this one if there are no others.
pub fn spread(tasks: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    let serially = || (0..tasks).try_for_each(task);
    let Some(pool) = pool() else { return serially() };
    let in_pool = || pool.install(|| (0..tasks).into_par_iter().try_for_each(task));
    if rayon::current_thread_index().is_none() {
        return in_pool();
    }
    // A thread of another pool would run that pool's jobs while it waited, and one of those may want
    // a lock that it holds. Joining a plain thread only blocks.
    thread::scope(|scope| match thread::Builder::new().spawn_scoped(scope, in_pool) {
        Ok(waiter) => waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => serially(),
    })
}

/// Lends out `length` floats of no particular value. Unless they are many, the thread keeps them, so
/// that a warm operation allocates nothing.
pub fn with_scratch(length: usize, work: impl FnOnce(&mut [f32])) -> Result<()> {
    const MOST_KEPT: usize = 1 << 21;
    thread_local!(static KEPT: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });

    // `try_with` fails in the destructor of another thread-local, which may still use a device.
    let mut floats = KEPT.try_with(Cell::take).unwrap_or_default();
    if floats.len() < length {
        floats = zeroed(length as u64)?;
    }
    work(&mut floats[..length]);
    if floats.len() <= MOST_KEPT {
        KEPT.try_with(|kept| kept.set(floats)).ok();
    }
    Ok(())
}
