//! What the OpenGL and the Vulkan program both ask of Texelle.

use peak_alloc::PeakAlloc;
use texelle_core::*;
use texelle_cuda::CudaDevice;

use crate::Outcome;

pub const EXTENT: Extent = Extent::d2(1000, 600);

pub fn desc() -> TextureDesc {
    TextureDesc::new(EXTENT, Format::Rgba8Unorm)
}

/// Noise that differs from round to round.
pub fn pixels(round: u32) -> Vec<u32> {
    let noise: Vec<_> = (0..997u32).map(|n| (n + round).wrapping_mul(0x9e37_79b1)).collect();
    let mut pixels = noise.repeat(EXTENT.count() as usize / noise.len() + 1);
    pixels.truncate(EXTENT.count() as usize);
    pixels
}

/// Generates the mips, and then writes to a part of level 0, in every layer.
pub fn work(chain: &impl MipChain) -> Result<()> {
    chain.generate(MipFilter::Box)?;
    let part = Extent::new([100, 50, 9], chain.info().shape.dimensions());
    let offset = std::array::from_fn(|axis| if axis < part.dimensions() { [5, 7, 3][axis] } else { 0 });
    chain.level(0)?.region(Region::new(offset, part))?.fill([1u8, 2, 3, 4])
}

/// Each level after [`work`], from a chain that is shared with nobody.
pub fn expected(
    device: &impl Device,
    desc: &TextureDesc,
    levels: Levels,
    pixels: &[u32],
) -> Result<Vec<Vec<u32>>> {
    let chain = device.mip_chain(desc, levels)?;
    chain.level(0)?.write(pixels)?;
    work(&chain)?;
    (0..chain.levels()).map(|level| chain.level(level)?.to_vec()).collect()
}

/// Counts what Rust allocates: all of Texelle's own host memory, and none of a driver's.
#[global_allocator]
static RUST_HEAP: PeakAlloc = PeakAlloc;

/// The bytes that `malloc` has given out, after it has returned its free pages so that they are not resident.
fn trimmed_heap() -> i64 {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: neither has preconditions.
    unsafe {
        libc::malloc_trim(0);
        let heap = libc::mallinfo2();
        (heap.uordblks + heap.hblkhd) as i64
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    0
}

/// Runs 100 rounds after a few to warm up, in which the GPU's memory must not grow by one texture, resident
/// memory by ten, Rust's heap by 16 bytes a round, nor the open files at all.
pub fn without_growth(what: &str, mut round: impl FnMut(u32) -> Outcome) -> Outcome {
    let (gpu, texture) = (CudaDevice::new(0)?, 4 * EXTENT.count() as i64);
    let used = || -> Outcome<[i64; 5]> {
        let (rust, malloc) = (RUST_HEAP.current_usage() as i64, trimmed_heap());
        let pages: i64 = std::fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).unwrap().parse()?;
        let files = std::fs::read_dir("/proc/self/fd")?.count() as i64;
        Ok([-(gpu.free_memory()?.unwrap() as i64), 4096 * pages, malloc, rust, files])
    };
    (0..5).try_for_each(&mut round)?;
    let before = used()?;
    (5..105).try_for_each(round)?;
    let after = used()?;
    let [gpu, resident, malloc, rust, files] = std::array::from_fn(|which| after[which] - before[which]);
    eprintln!(
        "{what} grew by {gpu} bytes on the GPU, {resident} resident, {malloc} in malloc, {rust} in Rust's heap, \
         and {files} files"
    );
    assert!(gpu < texture && resident < 10 * texture && rust < 16 * 100 && files <= 0, "{what}");
    Ok(())
}
