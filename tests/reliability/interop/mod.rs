//! Interop under driver faults, and under an engine that panics, or keeps what it should not.

mod cuda;
mod cuda_scopes;
mod opencl;

use std::io::Read;
use std::ops::{Deref, DerefMut};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use texelle::prelude::*;
use texelle::{Error, Result, VolumeDesc};

use crate::driver::{Controls, Driver};
use crate::steps::noise;
use crate::{Test, faults};

pub fn tests(driver: Driver) -> Vec<Test> {
    let (steps, checks) = match driver {
        Driver::StandIn => (cuda::STEPS, cuda_scopes::CHECKS),
        Driver::Layer => (opencl::STEPS, opencl::CHECKS),
    };
    let check = |&(name, check): &Check| {
        Test::on_driver(driver, &format!("interop/{name}"), move || {
            check()?;
            assert_eq!(Controls::new().ledger().live, 0, "handles are left");
            Ok(())
        })
        // glibc would count the blocks in its caches as given out.
        .set_up(|_, test| _ = test.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"))
    };
    faults::tests_of(driver, "interop/faults", steps).into_iter().chain(checks.iter().map(check)).collect()
}

type Check = (&'static str, fn() -> Result<()>);

const SIZE: Extent = Extent::d2(8, 4);
const BYTES: usize = 128;

fn desc() -> TextureDesc {
    TextureDesc::new(SIZE, Format::Rgba8Unorm)
}

fn layout() -> VolumeDesc {
    VolumeDesc::new(SIZE, Format::Rgba8Unorm)
}

/// Writes a texture on another queue, and reads it on its own.
fn exercise(device: &impl Device, texture: &impl Texture) -> Result<()> {
    let other = device.fork()?;
    other.copy(&other.texture_from(&desc(), &noise(1, BYTES))?, texture)?;
    assert_eq!(texture.to_vec::<u8>()?, noise(1, BYTES));
    Ok(())
}

#[track_caller]
fn refused<T>(result: Result<T>, words: &str) {
    let error: Error = result.err().unwrap_or_else(|| panic!("no error with {words:?}"));
    assert!(error.to_string().contains(words), "{error} lacks {words:?}");
}

/// An object of the engine's, and how the engine releases it.
struct Engines<T>(Option<T>, Box<dyn Fn(T)>);

impl<T> Engines<T> {
    fn new(object: T, release: impl Fn(T) + 'static) -> Self {
        Self(Some(object), Box::new(release))
    }
}

impl<T> Deref for Engines<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("the engine has it")
    }
}

impl<T> DerefMut for Engines<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("the engine has it")
    }
}

impl<T> Drop for Engines<T> {
    fn drop(&mut self) {
        self.0.take().map(&self.1);
    }
}

/// Gives `import` a descriptor, which must be closed when it returns. Closing it twice aborts a debug build.
fn exported<T>(import: impl FnOnce(OwnedFd) -> Result<T>) -> Result<T> {
    let (given, mut peer) = UnixStream::pair().expect("a pair of descriptors");
    let imported = import(given.into());
    let read = peer.set_nonblocking(true).and_then(|()| peer.read(&mut [0]));
    assert!(matches!(read, Ok(0)), "the descriptor is still open after {:?}", imported.err());
    imported
}

/// The step for Vulkan's exports, whose methods the two backends name alike.
macro_rules! imports {
    ($device:expr, $interop:path, $levels:expr) => {{
        use $crate::interop::{BYTES, exported};
        use $interop::{ExternalMemory, SemaphoreKind};
        let (device, memory) = ($device, |fd| ExternalMemory::new(fd, 2 * BYTES as u64));
        // SAFETY: the test drivers import any descriptor, as whatever it is said to be.
        let (chain, mut volume, semaphore) = unsafe {
            (
                exported(|fd| device.import_image(memory(fd), &desc(), $levels))?,
                exported(|fd| device.import_buffer(memory(fd).offset(16), &layout()))?,
                exported(|fd| device.import_semaphore(fd, SemaphoreKind::Binary))?,
            )
        };
        semaphore.wait(0)?;
        device.acquire(&chain).and_then(|()| device.acquire(&volume))?;
        exercise(&device, &chain.level(0)?)?;
        device.copy(&chain, &mut volume)?;
        let copied = volume.to_vec()?;
        device.release(&chain).and_then(|()| device.release(&volume))?;
        semaphore.signal(0).map(|()| copied)
    }};
}
use imports;
