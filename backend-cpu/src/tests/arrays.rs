//! Host arrays in any layout, beside textures with the same numbers.

use super::*;
use crate::CpuDevice;

/// A layout of one image: interleaved, planar, or with gaps and its rows upside down.
fn layout(kind: u8, channels: u32, extent: Extent) -> Axes {
    let tight = Axes::interleaved(1, channels, extent);
    let [x, y, z] = tight.strides;
    [tight, Axes::planar(1, channels, extent), tight.with_strides(0, 2, [2 * x, -2 * y, 3 * z])]
        [usize::from(kind)]
}

fn compare<T: Number>(
    format: Format,
    sampler: SamplerDesc,
    extent: Extent,
    [from, to]: [u8; 2],
    seed: u64,
) -> Result<()> {
    let (device, mut noise, channels) = (CpuDevice::new(), Noise(seed), format.channels() as u32);
    let (size, sampler) = (Extent::new([21, 6, 3], extent.dimensions()), device.sampler(&sampler)?);
    let transform = noise.transform(extent.to_array(), size.to_array(), 0.7);
    let texture = device.texture_from(
        &TextureDesc::new(extent, format),
        &noise.bytes(extent.count() as usize * format.bytes()),
    )?;
    let warped = device.texture(&TextureDesc::new(size, format))?;
    device.warp(&texture, &sampler, &transform, &warped)?;
    let wanted = warped.to_vec()?;

    let (from, to) = (layout(from, channels, extent), layout(to, channels, size));
    let [mut source, mut target] = [from, to].map(|axes| vec![T::zeroed(); axes.span().1 as usize]);
    device.copy(&texture, ArrayViewMut::from_slice(&mut source, from)?)?;
    device.warp(
        ArrayView::from_slice(&source, from)?,
        &sampler,
        &transform,
        ArrayViewMut::from_slice(&mut target, to)?,
    )?;
    device.convert(ArrayView::from_slice(&target, to)?, &warped)?;
    assert_same(format, &warped.to_vec::<u8>()?, &wanted, "array");
    Ok(())
}

/// Both gradients of a sample of two planar channels, as the bytes of `f32`s.
fn gradients(sampler: SamplerDesc, extent: Extent, seed: u64) -> Result<Vec<u8>> {
    let (device, mut noise, axes) = (CpuDevice::new(), Noise(seed), extent.dimensions());
    let (image, line) = (Axes::planar(1, 2, extent), Extent::new([150, 1, 1], axes));
    let (results, records) = (Axes::planar(1, 2, line), Axes::interleaved(1, axes as u32, line));
    let [texels, upstream] =
        [image, results].map(|axes| (0..axes.count()).map(|_| noise.within(2.0) as f32).collect::<Vec<_>>());
    // The first points are near the centre, so that some groups of lanes meet no edge.
    let coordinate = |index: usize| {
        let size = f64::from(extent.to_array()[index % axes]);
        (size / 2.0 + noise.within(size * index as f64 / records.count() as f64)) as f32
    };
    let points: Vec<_> = (0..records.count() as usize).map(coordinate).collect();
    let (mut by_texels, mut by_points) = (vec![0f32; texels.len()], vec![0f32; points.len()]);
    let backward = Operation::sample_backward(
        ArrayView::from_slice(&texels, image)?,
        &sampler,
        ArrayView::from_slice(&points, records)?,
        ArrayView::from_slice(&upstream, results)?,
    )?;
    let backward = backward.to_source(ArrayViewMut::from_slice(&mut by_texels, image)?)?;
    device.run(backward.to_points(ArrayViewMut::from_slice(&mut by_points, records)?)?)?;
    Ok(bytemuck::cast_slice(&[by_texels, by_points].concat()).to_vec())
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn gradients_are_the_same_by_all_routes(
        sampler in sampler(),
        (size, dimensions) in ([1..30u32, 1..12, 1..9], 1..=3usize),
        seed: u64,
    ) {
        same_by_all_routes(Format::R32Float, || gradients(sampler, Extent::new(size, dimensions), seed));
    }

    #[test]
    fn an_array_has_the_bits_of_a_texture(
        kind in 0..5,
        sampler in sampler(),
        (size, dimensions) in ([1..30u32, 1..12, 1..9], 1..=3usize),
        layouts in [0..3u8, 0..3u8],
        seed: u64,
    ) {
        let extent = Extent::new(size, dimensions);
        match kind {
            0 => compare::<u8>(Format::Rgb8Uint, sampler, extent, layouts, seed),
            1 => compare::<i16>(Format::R16Sint, sampler, extent, layouts, seed),
            2 => compare::<half::f16>(Format::Rg16Float, sampler, extent, layouts, seed),
            3 => compare::<i32>(Format::Rg32Sint, sampler, extent, layouts, seed),
            _ => compare::<f32>(Format::Rgba32Float, sampler, extent, layouts, seed),
        }.unwrap();
    }
}

/// Only the pages that are touched take any memory.
#[test]
#[cfg(target_pointer_width = "64")]
fn offsets_past_four_billion_elements() -> Result<()> {
    let (device, extent) = (CpuDevice::new(), Extent::d3(40, 6, 70));
    let (near, far) =
        (Axes::planar(1, 1, extent), Axes::planar(1, 1, extent).with_strides(0, 0, [1, 40, 1 << 26]));
    let (dense, mut sparse) = (Noise(1).bytes(extent.count() as usize), vec![0u8; far.span().1 as usize]);
    device.copy(ArrayView::from_slice(&dense, near)?, ArrayViewMut::from_slice(&mut sparse, far)?)?;
    // The first lies inside the last slices, and the second spreads over all of them and beyond.
    let within = Transform::affine_3d([[0.5, 0.1, 0.0, 2.0], [0.02, 0.3, 0.0, 1.6], [0.05, 0.0, 0.4, 64.7]]);
    let across = Transform::affine_3d([[1.0, 0.1, 0.0, 0.3], [0.02, 1.0, 0.0, 0.0], [2.5, 0.0, 1.0, -3.0]]);
    for (filter, transform) in [Filter::Nearest, Filter::Linear, Filter::BSpline]
        .into_iter()
        .flat_map(|f| [(f, within), (f, across)])
    {
        let warped = |data: &[u8], axes| {
            let (mut texels, sampler) = (vec![0u8; 32 * 4 * 2], device.sampler(&SamplerDesc::new(filter))?);
            let to = ArrayViewMut::from_slice(&mut texels, Axes::planar(1, 1, Extent::d3(32, 4, 2)))?;
            device.warp(ArrayView::from_slice(data, axes)?, &sampler, &transform, to).map(|()| texels)
        };
        assert_eq!(warped(&sparse, far)?, warped(&dense, near)?, "{filter:?}");
    }
    Ok(())
}
