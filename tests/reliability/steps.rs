//! A workload that reaches every driver call, in steps that each make and drop their own resources.

use std::sync::LazyLock;

use texelle::prelude::*;
use texelle::{AnyDevice, AnyTexture, Result};

/// Gives what its kernels computed, for comparing one run with another. It checks copied bytes itself.
pub type Step = fn(&AnyDevice) -> Result<Vec<u8>>;

/// The steps that need no compiler.
pub const TRANSFERS: [(&str, Step); 4] =
    [("copies", copies), ("staging", staging), ("queues", queues), ("formats", formats)];
/// The steps that compile kernels.
pub const KERNELS: [(&str, Step); 4] = [("fills", fills), ("warps", warps), ("mips", mips), ("table", table)];

/// Bytes with no short period, which differ from seed to seed.
pub fn noise(seed: u32, count: usize) -> Vec<u8> {
    let mix = |n: u32| (n ^ n >> 15).wrapping_mul(0x9e37_79b1);
    (0..count as u32).map(|index| (mix(mix(index.wrapping_add(mix(seed)))) >> 24) as u8).collect()
}

fn image(device: &AnyDevice) -> Result<AnyTexture> {
    device.texture_from(&TextureDesc::d2(8, 4, Format::Rgba8Unorm), &noise(1, 128))
}

fn copies(device: &AnyDevice) -> Result<Vec<u8>> {
    let (first, size) = (image(device)?, Extent::d2(8, 4));
    let chain = device.mip_chain(&first.desc(), Levels::Count(2))?;
    let (mut a, mut b) = (device.volume(size, first.format())?, device.volume(size, first.format())?);
    device.copy(&first, &mut a)?;
    device.copy(&a, &mut b)?;
    device.copy(&b, &chain.level(0)?)?;
    first.write(&[0u8; 128])?;
    device.copy(&chain, &first)?;
    assert_eq!(first.to_vec::<u8>()?, noise(1, 128));
    assert_eq!(chain.level(1)?.to_vec::<u8>()?, [0; 32]);

    b.view_mut().sub([1, 1, 0], Extent::d2(1, 2))?.write(&noise(2, 8))?;
    assert_eq!(b.view().sub([1, 1, 0], Extent::d2(1, 2))?.to_vec::<u8>()?, noise(2, 8));
    device.free_memory()?;
    Ok(Vec::new())
}

/// Five chunks, so that the ring of four goes round.
fn staging(device: &AnyDevice) -> Result<Vec<u8>> {
    static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| noise(3, (4 << 20) + 1));
    let volume = device.volume_from(Extent::d1(BYTES.len() as u32), Format::R8Uint, &*BYTES)?;
    assert!(volume.to_vec::<u8>()? == *BYTES);
    Ok(Vec::new())
}

fn queues(device: &AnyDevice) -> Result<Vec<u8>> {
    let (other, start) = (device.fork()?, device.record()?);
    let (mut volume, mut buffer) = (device.volume(Extent::d1(64), Format::R8Uint)?, device.pinned::<u8>(64)?);
    buffer.copy_from_slice(&noise(4, 64));
    let upload = other.upload(buffer, &mut volume)?;
    let download = device.download(&volume, device.pinned::<u8>(64)?)?;
    other.wait_for(download.event())?;
    upload.event().is_done()?;
    drop((upload, volume, other));
    assert_eq!(*download.wait()?, noise(4, 64));
    device.record()?.since(&start)?;
    Ok(Vec::new())
}

/// Formats that a device widens or decodes.
fn formats(device: &AnyDevice) -> Result<Vec<u8>> {
    for (format, bytes) in [(Format::Rgb8Unorm, 96), (Format::Bc1RgbaUnorm, 16)] {
        let texture = device.texture_from(&TextureDesc::d2(8, 4, format), &noise(5, bytes))?;
        assert_eq!(texture.to_vec::<u8>()?, noise(5, bytes));
    }
    Ok(Vec::new())
}

fn fills(device: &AnyDevice) -> Result<Vec<u8>> {
    let texture = image(device)?;
    texture.region(Region::new([1, 1, 0], Extent::d2(3, 2)))?.fill([1u8, 2, 3, 4])?;
    texture.to_vec()
}

/// From a texture, and from a volume whose rows suit the texture units.
fn warps(device: &AnyDevice) -> Result<Vec<u8>> {
    let (linear, shift) = (device.sampler(&SamplerDesc::linear())?, Transform::translation([0.5, 1.0, 0.0]));
    let (texture, mut volume) = (image(device)?, device.volume(Extent::d2(128, 4), Format::Rgba8Unorm)?);
    device.warp(&texture, &linear, &shift, &mut volume)?;
    device.warp(&volume, &linear, &shift, &texture)?;
    texture.to_vec()
}

fn mips(device: &AnyDevice) -> Result<Vec<u8>> {
    let chain = device.mip_chain(&TextureDesc::d2(8, 4, Format::Rgba8Unorm), Levels::Count(2))?;
    chain.level(0)?.write(&noise(6, 128))?;
    chain.generate(MipFilter::Box)?;
    chain.level(1)?.to_vec()
}

/// Gives each thread the first texel of the entry that `picks` names for it.
pub static PICK: LazyLock<Kernel> = LazyLock::new(|| {
    let body =
        "tx_store(out, tx_id, tx_sample(tx_entry(table, tx_get(picks, tx_id.x)), make_float2(0.5f, 0.5f)));";
    let builder = Kernel::builder("pick").table("table").small_array::<i32>("picks", 2).output("out");
    builder.body(body).build().expect("it is declared rightly")
});

pub fn pick(device: &AnyDevice, table: &texelle::Table, picks: [i32; 2]) -> Result<Vec<u8>> {
    let mut out = device.volume(Extent::d1(2), Format::Rgba8Unorm)?;
    let launch =
        device.launch(&PICK).table("table", table).small_array("picks", &picks).output("out", &mut out);
    // SAFETY: the body reaches memory through `tx_` functions alone.
    unsafe { launch.run(Extent::d1(2))? };
    drop(launch);
    out.to_vec()
}

fn table(device: &AnyDevice) -> Result<Vec<u8>> {
    let mut table = device.table(texelle::Shape::D2, 2)?;
    table.set(1, &image(device)?, &device.sampler(&SamplerDesc::nearest())?)?;
    pick(device, &table, [1, 0])
}
