//! Volumes of over 2³² texels and 4 GiB, made on the device, and checked where an index would wrap.

use texelle::prelude::*;
use texelle::{AnyDevice, AnyVolume, Backend, DeviceInfo, DeviceKind, Operation, Result, Source};

use crate::{Test, quick_or_full};

/// Slice 1024 starts at texel 2³².
const HUGE: [u32; 3] = [2048, 2048, 1040];
const FORMAT: Format = Format::R8Unorm;
/// The side of the block of varied texels in the far corner, which straddles that slice.
const CORNER: u32 = 24;

pub fn tests(backend: Backend) -> Vec<Test> {
    vec![
        // The same work at a size that every device holds.
        Test::on_device(backend, "size/small", |device| work_through(device, [64, 48, 40])),
        Test::on_device(backend, "size/over-4-gib", |device| work_through(device, HUGE)).only_if(has_room),
        Test::on_device(backend, "size/tight-small", |device| tight(device, [61, 47, 41])),
        // On CUDA these lie in the largest image that is gathered from, and in the largest that is filtered.
        Test::on_device(backend, "size/tight-1-gib", |device| tight(device, [1024; 3])).only_if(has_room),
        Test::on_device(backend, "size/tight-4-gib", |device| tight(device, [2048, 2048, 1024]))
            .only_if(has_room),
        Test::on_device(backend, "size/compressed-chain", compressed_chain).only_if(has_room),
    ]
}

fn has_room(device: &DeviceInfo) -> bool {
    let (bytes, limits) = (Extent::new(HUGE, 3).count(), device.limits);
    let fits = limits.bytes >= 2 * bytes && HUGE.into_iter().zip(limits.d3).all(|(n, most)| n <= most);
    fits && (device.memory == 0 || device.memory >= 3 * bytes)
        && quick_or_full(device.kind == DeviceKind::Gpu, true)
}

/// A chain of blocks that is too large for an array of CUDA's, so that it must be held decoded.
fn compressed_chain(device: &AnyDevice) -> Result<()> {
    let desc = TextureDesc::d2_array(8192, 8192, 65, Format::Bc4RUnorm);
    let chain = device.mip_chain(&desc, Levels::Count(2))?;
    let white = [255u8, 0, 0, 0, 0, 0, 0, 0];
    let last = Region::new([8188, 8188, 0], Extent::d2(4, 4)).layer(64);
    chain.level(0)?.region(last)?.write(&white)?;
    assert_eq!(chain.level(0)?.region(last)?.to_vec::<u8>()?, white);
    let points = [[8191.5, 8191.5, 64.0], [8187.5, 8191.5, 64.0], [8191.5, 8191.5, 63.0]];
    let found = device.sample_to_vec(&chain, &device.sampler(&SamplerDesc::nearest())?, &points)?;
    assert_eq!(Vec::from_iter(found.iter().map(|color| color[0])), [1.0, 0.0, 0.0]);
    Ok(())
}

/// Each slice has one value, but for the corner. All are multiples of 8, so that the first mip level is exact.
fn pattern(size: [u32; 3], at @ [x, y, z]: [u32; 3]) -> u8 {
    let in_corner = (0..3).all(|axis| at[axis] >= size[axis] - CORNER);
    8 * (if in_corner { (x + 5 * y + 11 * z) % 29 } else { 1 + z % 31 }) as u8
}

fn positions(origin: [u32; 3], [width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    let slice = move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]));
    (0..depth).flat_map(slice).map(move |at| std::array::from_fn(|axis| origin[axis] + at[axis]))
}

/// Checks a column through all slices at each of the four edges, and all of three slices.
fn expect(device: &AnyDevice, what: &str, source: Source<'_>, right: &dyn Fn([u32; 3]) -> u8) -> Result<()> {
    let [width, height, depth] = source.window().size;
    let side = (CORNER + 2).min(height);
    let columns = positions([0; 3], [2, 2, 1])
        .map(|[i, j, _]| ([i * (width - side), j * (height - side), 0], [side, side, depth]));
    let slices = [0, depth * 1024 / 1040, depth - 1].map(|z| ([0, 0, z], [width, height, 1]));
    for (origin, size) in columns.chain(slices) {
        let mut got = vec![0u8; size.iter().product::<u32>() as usize];
        device.run(Operation::read(source.part(origin, size)?, &mut got)?)?;
        positions(origin, size)
            .zip(got)
            .for_each(|(at, got)| assert_eq!(got, right(at), "{what}, at {at:?}"));
    }
    println!("{what}: right");
    Ok(())
}

fn expect_samples(device: &AnyDevice, what: &str, source: Source<'_>) -> Result<()> {
    let size = source.window().size;
    let texels: Vec<_> = positions([size[0] - 2, size[1] - 2, 0], [2, 2, size[2] - 1]).collect();
    // Halfway to the next slice.
    let points: Vec<_> =
        texels.iter().map(|&[x, y, z]| [x as f32 + 0.5, y as f32 + 0.5, z as f32 + 1.0]).collect();
    for desc in [SamplerDesc::linear(), SamplerDesc::linear().exact()] {
        for (&[x, y, z], got) in
            texels.iter().zip(device.sample_to_vec(source, &device.sampler(&desc)?, &points)?)
        {
            let right = pattern(size, [x, y, z]).midpoint(pattern(size, [x, y, z + 1]));
            assert_eq!((255.0 * got[0]).round(), f32::from(right), "{what}, at {:?}", [x, y, z]);
        }
    }
    println!("{what}: right");
    Ok(())
}

fn patterned(device: &AnyDevice, size @ [width, height, depth]: [u32; 3]) -> Result<AnyVolume> {
    let (extent, original) = (Extent::new(size, 3), |at| pattern(size, at));
    println!("{extent} {FORMAT}: {} texels", extent.count());
    let mut volume = device.volume(extent, FORMAT)?;
    for z in 0..depth {
        volume.view_mut().sub([0, 0, z], Extent::d3(width, height, 1))?.fill(original([0, 0, z]))?;
    }
    let corner = size.map(|n| n - CORNER);
    volume
        .view_mut()
        .sub(corner, None)?
        .write(&Vec::from_iter(positions(corner, [CORNER; 3]).map(original)))?;
    Ok(volume)
}

fn flip(depth: u32) -> Transform {
    Transform::affine_3d([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, -1.0, depth.into()]])
}

fn tight(device: &AnyDevice, size @ [.., depth]: [u32; 3]) -> Result<()> {
    let (mut volume, original) = (patterned(device, size)?, |at| pattern(size, at));
    let flipped = |[x, y, z]: [u32; 3]| original([x, y, depth - 1 - z]);
    let texture = device.texture(&TextureDesc::new(volume.extent(), FORMAT).tight())?;
    device.copy(&volume, &texture)?;
    expect(device, "copy to a tight texture", (&texture).into(), &original)?;
    expect_samples(device, "sample a tight texture", (&texture).into())?;
    for desc in [SamplerDesc::linear(), SamplerDesc::linear().exact()] {
        volume.fill(0u8)?;
        device.warp(&texture, &device.sampler(&desc)?, &flip(depth), &mut volume)?;
        expect(device, "warp a tight texture", (&volume).into(), &flipped)?;
    }
    texture.fill(0u8)?;
    device.warp(&volume, &device.sampler(&SamplerDesc::nearest())?, &flip(depth), &texture)?;
    expect(device, "warp to a tight texture", (&texture).into(), &original)
}

fn work_through(device: &AnyDevice, size @ [width, height, depth]: [u32; 3]) -> Result<()> {
    let (extent, original) = (Extent::new(size, 3), |at| pattern(size, at));
    let mut volume = patterned(device, size)?;
    expect(device, "fill", (&volume).into(), &original)?;
    expect_samples(device, "sample a volume", (&volume).into())?;

    let chain = device.mip_chain(&TextureDesc::new(extent, FORMAT), Levels::Full)?;
    let texture = chain.level(0)?;
    device.copy(&volume, &texture)?;
    expect(device, "copy to a texture", (&texture).into(), &original)?;
    expect_samples(device, "sample a texture", (&texture).into())?;

    chain.generate(MipFilter::Box)?;
    let mean = |at: [u32; 3]| positions(at.map(|n| 2 * n), [2; 3]).map(|at| original(at) / 8).sum();
    expect(device, "mipmap", (&chain.level(1)?).into(), &mean)?;

    let flip = flip(depth);
    let flipped = |[x, y, z]: [u32; 3]| original([x, y, depth - 1 - z]);
    device.warp(&texture, &device.sampler(&SamplerDesc::linear())?, &flip, &mut volume)?;
    expect(device, "warp a texture to a volume", (&volume).into(), &flipped)?;
    texture.fill(0u8)?;
    device.warp(&volume, &device.sampler(&SamplerDesc::nearest())?, &flip, &texture)?;
    expect(device, "warp a volume to a texture", (&texture).into(), &original)?;
    device.copy(&texture, &mut volume)?;
    expect(device, "copy to a volume", (&volume).into(), &original)?;

    drop((chain, texture));
    let (mut shifted, part) = (device.volume(extent, FORMAT)?, Extent::d3(width - 1, height, depth));
    device.copy(volume.view().sub([1, 0, 0], part)?, shifted.view_mut().sub([0; 3], part)?)?;
    let moved = |[x, y, z]: [u32; 3]| if x + 1 < width { original([x + 1, y, z]) } else { 0 };
    expect(device, "copy between views", (&shifted).into(), &moved)
}
