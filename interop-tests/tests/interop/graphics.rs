//! What the OpenGL and the Vulkan program both ask of Texelle.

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

/// Generates the mips, and then writes to level 0.
pub fn work(chain: &impl MipChain) -> Result<()> {
    chain.generate(MipFilter::Box)?;
    chain.level(0)?.region(Region::new([5, 7, 0], Extent::d2(100, 50)))?.fill([1u8, 2, 3, 4])
}

/// Each level after [`work`], from a chain that is shared with nobody.
pub fn expected(device: &impl Device, levels: Levels, pixels: &[u32]) -> Result<Vec<Vec<u32>>> {
    let chain = device.mip_chain(&desc(), levels)?;
    chain.level(0)?.write(pixels)?;
    work(&chain)?;
    (0..chain.levels()).map(|level| chain.level(level)?.to_vec()).collect()
}

/// Runs 100 rounds after a few to warm up, in which the GPU's memory must not grow by one texture, the
/// host's by ten, nor the open files at all.
pub fn without_growth(mut round: impl FnMut(u32) -> Outcome) -> Outcome {
    let (gpu, texture) = (CudaDevice::new(0)?, 4 * EXTENT.count() as i64);
    let used = || -> Outcome<[i64; 3]> {
        let pages: i64 = std::fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).unwrap().parse()?;
        Ok([
            -(gpu.free_memory()?.unwrap() as i64),
            4096 * pages,
            std::fs::read_dir("/proc/self/fd")?.count() as i64,
        ])
    };
    (0..5).try_for_each(&mut round)?;
    let before = used()?;
    (5..105).try_for_each(round)?;
    let after = used()?;
    let [gpu, host, files] = std::array::from_fn(|which| after[which] - before[which]);
    eprintln!("grew by {gpu} bytes on the GPU, {host} on the host, and {files} files");
    assert!(gpu < texture && host < 10 * texture && files <= 0);
    Ok(())
}
