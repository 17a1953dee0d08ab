//! Many threads on shared and forked devices, with every result checked.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use texelle::prelude::*;
use texelle::{AnyDevice, AnyTexture, AnyVolume, Backend, Result, Shape, Table};

use crate::driver::Driver;
use crate::steps::{noise, pick};
use crate::{Test, open, quick_or_full};

const THREADS: u32 = 16;
const FORMAT: Format = Format::Rgba8Unorm;

pub fn tests(backend: Backend) -> Vec<Test> {
    let mut tests = vec![Test::on_device(backend, "threads/mixed", mixed)];
    if backend != Backend::Cpu {
        tests.push(Test::on_device(backend, "threads/table-from-rayon", table_from_rayon));
    }
    tests
}

/// Under the layer a CPU runtime stages its uploads too, which is where rayon comes in.
pub fn driver_tests(driver: Driver) -> Vec<Test> {
    let test = Test::on_driver(driver, "threads/table-from-rayon", || table_from_rayon(&open()?));
    Vec::from_iter((driver == Driver::Layer).then_some(test))
}

/// What all threads use.
struct Shared {
    /// Always of one colour, unless two queues were not ordered.
    canvas: AnyTexture,
    /// Holds the canvas.
    table: Table,
    /// A volume that some thread has queued work on, and what that work must leave in it.
    parcel: Mutex<Option<(AnyVolume, Vec<u8>)>>,
}

fn mixed(device: &AnyDevice) -> Result<()> {
    let canvas = device.texture(&TextureDesc::d2(64, 64, FORMAT))?;
    let mut table = device.table(Shape::D2, 1)?;
    table.set(0, &canvas, &device.sampler(&SamplerDesc::nearest())?)?;
    let (shared, duration) = (Shared { canvas, table, parcel: Mutex::default() }, quick_or_full(2, 60));
    // Compiling is not what the time is for.
    round(device, &shared, 0)?;

    let end = Instant::now() + Duration::from_secs(duration);
    let work = |thread: u32| {
        let (mut own, mut rounds) = (device.clone(), 0);
        while rounds < 2 || Instant::now() < end {
            // The parcel of the round before outlives the handle to its queue.
            if thread % 2 == 1 && rounds % 4 == 0 {
                own = device.fork()?;
            }
            round(&own, &shared, rounds * THREADS + thread)?;
            rounds += 1;
        }
        Ok(rounds)
    };
    let rounds: Result<u32> = thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().map(|thread| thread.join().expect("the thread's results are right")).sum()
    });
    println!("{THREADS} threads did {} rounds in {duration} s", rounds?);
    Ok(())
}

fn round(device: &AnyDevice, shared: &Shared, seed: u32) -> Result<()> {
    // Now and then, one that is large enough to be staged.
    let size = if seed % 37 == 1 { Extent::d2(640, 512) } else { Extent::d2(16 + seed % 5, 16) };
    let (desc, texels) = (TextureDesc::new(size, FORMAT), noise(seed, 4 * size.count() as usize));
    let texture = if seed.is_multiple_of(3) {
        let (texture, mut buffer) = (device.texture(&desc)?, device.pinned(texels.len())?);
        buffer.copy_from_slice(&texels);
        device.upload(buffer, &texture)?.wait()?;
        texture
    } else {
        device.texture_from(&desc, &texels)?
    };
    let (mut rolled, mut right) = (device.volume(size, FORMAT)?, texels);
    let repeat = device.sampler(&SamplerDesc::nearest().address(Address::Repeat))?;
    device.warp(&texture, &repeat, &Transform::translation([0.0, 1.0, 0.0]), &mut rolled)?;
    right.rotate_left(4 * size.width() as usize);

    let parcel = shared.parcel.lock().expect("no thread has panicked").replace((rolled, right));
    drop(texture);
    // The rest are dropped unread, with their work in flight.
    if let Some((theirs, right)) = parcel.filter(|_| seed % 7 != 3) {
        assert!(
            device.download(&theirs, device.pinned::<u8>(right.len())?)?.wait()?[..] == right,
            "round {seed}"
        );
    }

    let mut copy = device.volume_from(Extent::d2(64, 64), FORMAT, &vec![seed as u8; 4 * 64 * 64])?;
    device.copy(&copy, &shared.canvas)?;
    device.copy(&shared.canvas, &mut copy)?;
    let is_plain = |bytes: Vec<u8>| bytes.iter().all(|&byte| byte == bytes[0]);
    assert!(is_plain(copy.to_vec()?), "round {seed} saw half of a write");
    assert!(!device.info().kernels || is_plain(pick(device, &shared.table, [0, 0])?), "round {seed}");
    Ok(())
}

/// A large table's first launch must not wait for rayon, whose other jobs want the same table.
fn table_from_rayon(device: &AnyDevice) -> Result<()> {
    let texture = device.texture_from(&TextureDesc::d2(1, 1, FORMAT), &[1u8, 2, 3, 4])?;
    let (mut table, nearest) = (device.table(Shape::D2, 20_000)?, device.sampler(&SamplerDesc::nearest())?);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().expect("threads start");
    for slot in 19_990..20_000 {
        table.set(slot, &texture, &nearest)?;
        let picked = |_| pick(device, &table, [slot as i32, 0]);
        let results: Vec<_> = pool.install(|| (0..16).into_par_iter().map(picked).collect::<Result<_>>())?;
        assert_eq!(results, [[1, 2, 3, 4, 0, 0, 0, 0]; 16]);
    }
    Ok(())
}
