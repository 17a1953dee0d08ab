//! Arrays in the host's memory, and what core refuses of arrays and maps.

use texelle::cpu::{CpuDevice, CpuVolume};
use texelle::ndarray_017::ndarray::{Array2, Array4, Axis as NdAxis, ShapeBuilder, array, s};
use texelle::ndarray_017::{view, view_mut};
use texelle::prelude::*;
use texelle::{
    Array, ArrayView, ArrayViewMut, Axes, Coordinates, Error, Map, Points, Result, Scalar, VolumeDesc,
};

use crate::common::{devices, refused};

const LINEAR: SamplerDesc = SamplerDesc::linear();
const IMAGE: Extent = Extent::d2(4, 3);

fn floats(device: &CpuDevice, batch: u32, channels: u32, extent: Extent) -> Array<CpuVolume> {
    device.array(Scalar::F32, Axes::planar(batch, channels, extent)).unwrap()
}

#[test]
fn slices_are_sampled_and_written_where_they_lie() -> Result<()> {
    let (source, mut target) = ([0i16, 100, 10, 200, 20, 300], [-1f64; 7]);
    let from = ArrayView::from_slice(&source, Axes::interleaved(1, 2, Extent::d1(3)))?;
    let backwards_with_gaps = Axes::planar(1, 2, Extent::d1(2)).with_strides(0, 4, [-2, 0, 0]);
    CpuDevice::new().sample(
        from,
        &LINEAR,
        &[1.0, 2.25],
        ArrayViewMut::from_slice(&mut target, backwards_with_gaps)?,
    )?;
    assert_eq!(target, [17.5, -1.0, 5.0, -1.0, 275.0, -1.0, 150.0]);
    Ok(())
}

#[test]
fn ndarray_views_may_be_transposed_reversed_sliced_and_broadcast() -> Result<()> {
    let source =
        Array4::from_shape_fn((2, 3, 4, 10).f(), |(n, c, y, x)| (1000 * n + 100 * c + 10 * y + x) as i64);
    let (source, mut target) =
        (source.slice(s![.., ..;-1, .., ..;2]), Array4::<i64>::from_elem((2, 5, 8, 3), -1));
    let mut part = target.slice_mut(s![.., .., ..;2, ..]).permuted_axes([0, 3, 1, 2]);
    let transpose = array![[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]];
    let matrices = transpose.broadcast((2, 1, 2, 3)).unwrap();
    CpuDevice::new().warp(view(&source)?, &LINEAR, Map::matrices(view(&matrices)?), view_mut(&mut part)?)?;
    assert_eq!(part, source.permuted_axes([0, 1, 3, 2]));
    assert!(target.slice(s![.., .., 1..;2, ..]).iter().all(|&gap| gap == -1));

    let image = Array2::<u8>::zeros((3, 4));
    refused(view(&image), "axis count 2");
    assert_eq!(view(&image.view().insert_axis(NdAxis(0)).insert_axis(NdAxis(0)))?.axes().extent, IMAGE);
    Ok(())
}

#[test]
fn only_the_cpu_backend_reaches_the_host_and_only_its_owner_an_array() -> Result<()> {
    let (axes, foreign) = (Axes::planar(1, 1, IMAGE), floats(&CpuDevice::new(), 1, 1, IMAGE));
    for device in devices().into_iter().filter(|device| !device.info().host_arrays) {
        let mut target = device.array(Scalar::F32, axes)?;
        let error = device.copy(ArrayView::from_slice(&[0f32; 12], axes)?, &mut target).unwrap_err();
        assert!(
            matches!(error, Error::Unsupported { .. }) && error.to_string().contains("array_from"),
            "{error}"
        );
        refused(device.copy(&foreign, &mut target), "another context");
    }
    let device = CpuDevice::new();
    device.copy(ArrayView::from_slice(&[0f32; 12], axes)?, &mut floats(&device, 1, 1, IMAGE))
}

#[test]
fn a_view_lies_within_its_memory_and_a_target_does_not_overlap_itself() -> Result<()> {
    let (device, axes) = (CpuDevice::new(), Axes::planar(1, 1, IMAGE));
    let mut volume = device.volume(Extent::d1(12), Format::R32Float)?;
    refused(ArrayView::new(&volume, Scalar::F64, axes), "is over the 6 elements of f64");
    refused(ArrayView::new(&volume, Scalar::F32, axes.with_strides(0, 0, [1, -5, 0])), "span 14");
    refused(
        ArrayView::new(&volume, Scalar::U8, axes.with_strides(0, 0, [i64::MIN, i64::MAX, 0])),
        "than any memory",
    );
    refused(ArrayView::new(&volume, Scalar::U8, Axes::planar(u32::MAX, 0, IMAGE)), "batch 4294967295");
    refused(ArrayViewMut::new(&mut volume, Scalar::F32, axes.with_strides(0, 0, [1, 3, 0])), "overlap");
    refused(device.array(Scalar::F32, axes.with_strides(0, 0, [0, 1, 0])), "overlap");
    refused(ArrayView::new(&volume, Scalar::F32, axes)?.sub([1, 0, 0], IMAGE), "x range 1..5");
    refused(ArrayView::new(&volume, Scalar::F32, axes)?.sub([u32::MAX, 0, 0], IMAGE), "x range");
    refused(ArrayView::new(&volume, Scalar::F32, axes)?.entries(1..2), "entry range");

    let padded = device.volume_with(&VolumeDesc::new(IMAGE, Format::R16Uint).pitches(11, 33))?;
    refused(ArrayView::new(&padded, Scalar::U16, axes), "gaps between its rows");
    refused(ArrayView::of_texels(&padded), "are not multiples of the 2 bytes");
    refused(ArrayView::of_texels(&device.volume(IMAGE, Format::R8Unorm)?), "integers or floats");
    Ok(())
}

#[test]
fn an_array_takes_and_gives_only_its_own_type_and_length() -> Result<()> {
    let device = CpuDevice::new();
    let mut array = floats(&device, 1, 1, IMAGE);
    refused(array.write(&[0f32; 11]), "length 11");
    refused(array.write(&[0u32; 12]), "type u32");
    refused(array.to_vec::<f64>(), "type f64");
    Ok(())
}

#[test]
fn the_two_ends_have_the_same_channels_and_entries() -> Result<()> {
    let device = CpuDevice::new();
    let zeros = |batch, channels, extent| floats(&device, batch, channels, extent);
    let warp = |from: &Array<_>, mut to: Array<_>| device.warp(from, &LINEAR, &Transform::IDENTITY, &mut to);
    refused(warp(&zeros(1, 3, IMAGE), zeros(1, 2, IMAGE)), "channel count 3 is not the target's 2");
    refused(warp(&zeros(2, 1, IMAGE), zeros(3, 1, IMAGE)), "batch 2 is neither 1 nor the target's 3");
    refused(warp(&zeros(1, 1, Extent::d2(0, 3)), zeros(1, 1, IMAGE)), "is empty, and the target is not");
    let mut texels = device.volume(IMAGE, Format::Rgba32Float)?;
    refused(device.warp(&zeros(1, 5, IMAGE), &LINEAR, &Transform::IDENTITY, &mut texels), "channel count 5");
    refused(device.copy(&zeros(1, 3, IMAGE), &mut texels), "use `convert`");
    refused(device.convert(&zeros(2, 4, IMAGE), &mut texels), "source size");
    refused(device.copy(&zeros(1, 1, Extent::d2(3, 4)), &mut zeros(1, 1, IMAGE)), "source size");
    refused(device.sample_to_vec(&zeros(2, 1, IMAGE), &LINEAR, &[[0.0; 2]]), "batch 2");
    Ok(())
}

#[test]
fn points_suit_the_source_and_cover_the_target() -> Result<()> {
    let device = CpuDevice::new();
    let zeros = |batch, channels, extent| floats(&device, batch, channels, extent);
    let (source, points) = (zeros(1, 1, IMAGE), zeros(1, 2, IMAGE));
    let sample = |points: Points<'_>| device.sample(&source, &LINEAR, points, &mut zeros(3, 1, IMAGE));
    sample((&points).into())?;
    refused(sample((&zeros(1, 3, IMAGE)).into()), "is not the 2 numbers");
    refused(sample((&zeros(2, 2, IMAGE)).into()), "batch 2");
    refused(sample((&zeros(1, 2, Extent::d1(12))).into()), "points' size");
    refused(sample((&device.array(Scalar::I32, *points.axes())?).into()), "i32 is not a float");
    refused(sample((&[[0.0; 2]; 24]).into()), "point count 24");
    refused(sample(Points::from(&points).derivatives([0, 0, 1])), "no such axis");
    refused(sample(Points::from(&points).gather(0)), "needs a texture");
    refused(sample(Points::from(&zeros(1, 3, IMAGE)).with_lods()), "need mip levels");
    Ok(())
}

#[test]
fn a_map_suits_both_ends() -> Result<()> {
    let device = CpuDevice::new();
    let zeros = |batch, channels, extent| floats(&device, batch, channels, extent);
    let (source, field, identity) = (zeros(1, 1, IMAGE), zeros(3, 2, IMAGE), Transform::IDENTITY);
    let warp = |map: Map<'_>| device.warp(&source, &LINEAR, map, &mut zeros(3, 1, IMAGE));
    warp(Map::matrices(zeros(3, 1, Extent::d2(3, 2)).view()).with_field(&field))?;

    refused(warp((&[identity; 2]).into()), "matrix count 2");
    refused(warp((&[identity; 0]).into()), "matrix count 0");
    refused(warp((&[identity, identity, Transform::scale([f64::NAN; 3])]).into()), "not finite");
    refused(warp(Map::matrices(zeros(3, 1, Extent::d2(2, 3)).view())), "is not one channel of 3×2");
    refused(warp(Map::matrices(zeros(4, 1, Extent::d2(3, 2)).view())), "matrix count 4");
    refused(
        warp(Map::matrices(device.array(Scalar::I32, Axes::planar(1, 1, Extent::d2(3, 2)))?.view())),
        "not a float",
    );

    refused(warp(Map::field(&zeros(3, 1, IMAGE))), "fewer channels");
    refused(warp(Map::field(&zeros(2, 2, IMAGE))), "field batch 2");
    refused(warp(Map::field(&zeros(3, 2, Extent::d2(2, 2)))), "field size");
    refused(warp(Map::field(&field).scaled(f64::INFINITY)), "field scale");
    refused(warp(Map::from(&identity).scaled(2.0)), "with no field");
    refused(warp(Map::field(&field).coarse(Filter::Nearest, &identity)), "does not blend");
    refused(warp(Map::field(&zeros(1, 2, Extent::d2(0, 2))).coarse(Filter::Linear, &identity)), "is empty");
    let tilt = Transform::projective_2d([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.1, 0.0, 1.0]]);
    refused(warp(Map::field(&field).coarse(Filter::Linear, &tilt)), "is not affine");

    refused(warp(Map::from(&identity).coordinates(Coordinates::Signed).at([1, 0, 0])), "texels or indices");
    refused(warp(Map::from(&identity).at([u32::MAX, 0, 0])), "warp a tile");
    Ok(())
}

#[test]
fn a_sampler_suits_what_it_samples() -> Result<()> {
    let (device, label) = (CpuDevice::new(), SamplerDesc::new(Filter::Label));
    let sample = |scalar, channels, sampler: SamplerDesc, orders| {
        let source = device.array(scalar, Axes::planar(1, channels, IMAGE))?;
        device.sample_to_vec(&source, &sampler, Points::from(&[[0.0; 2]]).derivatives(orders))
    };
    refused(sample(Scalar::F32, 1, label, [0; 3]), "f32 is not an integer");
    refused(sample(Scalar::U8, 1, label, [1, 0, 0]), "no meaning for labels");
    refused(sample(Scalar::U8, 1, label.min_filter(Filter::Linear), [0; 3]), "cannot be blended");
    refused(sample(Scalar::U8, 3, LINEAR.straight_alpha(), [0; 3]), "channel count 3");
    refused(sample(Scalar::U8, 4, LINEAR.straight_alpha(), [1, 0, 0]), "multiplied by its alpha");
    refused(sample(Scalar::U8, 1, SamplerDesc::new(Filter::Lanczos), [0; 3]), "only for `resize`");
    refused(sample(Scalar::U8, 1, SamplerDesc::new(Filter::keys(f32::NAN)), [0; 3]), "Keys's parameter");
    refused(Filter::b_spline(6), "order 6");
    assert_eq!(sample(Scalar::U8, 1, SamplerDesc::new(Filter::Quintic), [255, 255, 0])?, [[0.0; 4]]);
    Ok(())
}
