//! The pool of threads, and each thread's scratch memory.

use std::cell::Cell;
use std::sync::LazyLock;
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use texelle_core::Result;
use texelle_core::backend::zeroed;

/// Callers hold locks while they wait for this pool, so it runs nothing that takes one. Rayon's global
/// pool would not do: all its threads could be callers that are blocked on those locks.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().thread_name(|index| format!("texelle-{index}")).build();
    pool.ok().filter(|pool| pool.current_num_threads() > 1)
});

/// How many threads share the work.
pub fn count() -> usize {
    POOL.as_ref().map_or(1, ThreadPool::current_num_threads)
}

/// Runs tasks `0..tasks` on all threads, or on this one if the system gives no others.
pub fn spread(tasks: usize, task: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    let serially = || (0..tasks).try_for_each(task);
    let Some(pool) = &*POOL else { return serially() };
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
