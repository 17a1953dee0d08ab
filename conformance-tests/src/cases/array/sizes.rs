//! `array/size/`: arrays of no elements, of long axes and of more elements than 32 bits count.

use itertools::Itertools;
use texelle_core::*;

use super::warped;
use crate::case::Need;
use crate::failure::{Check, ensure, ensure_eq};
use crate::fixtures::*;
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let mut cases = vec![
        Case::new("array/size/empty", empty),
        Case::new("array/size/long-line", long_line),
        Case::new("array/size/many-entries", many_entries),
        Case::new("array/size/many-points", many_points),
        Case::new("array/size/vast-broadcast", vast_broadcast),
    ];
    let lacks = |device: &DeviceInfo| {
        let room = device.limits.bytes.min(if device.memory == 0 { u64::MAX } else { device.memory / 3 });
        (room < 5 << 30).then(|| "the device has no room for two arrays of 5 GiB".into())
    };
    cases.extend(
        (coverage == Coverage::Full).then(|| Case::new("array/vast", vast).needs(Need::Device(lacks))),
    );
    cases
}

/// With a length of 0 on any axis, each verb succeeds and writes nothing.
fn empty(trial: &mut Trial) -> Check {
    let (device, linear) = (trial.device.clone(), SamplerDesc::linear());
    for [batch, channels, width, height] in [[0, 3, 4, 5], [2, 0, 4, 5], [2, 3, 0, 5], [2, 3, 4, 0]] {
        let lengths = |scalar, channels| Numbers::zeros(scalar, batch, channels, Extent::d2(width, height));
        trial.scene = format!("{batch} × {width}×{height} × {channels}");
        let source = Stored::blank(trial, Layout::Sliced, lengths(Scalar::I16, channels))?;
        let points = Stored::blank(trial, Layout::Planar, lengths(Scalar::F32, 2))?;
        let mut target = Stored::blank(trial, Layout::Sliced, lengths(Scalar::U16, channels))?;
        device.sample(source.view()?, &linear, points.view()?, target.view_mut()?)?;
        device.warp(source.view()?, &linear, &Transform::IDENTITY, target.view_mut()?)?;
        device.warp(source.view()?, &linear, Map::field(points.view()?), target.view_mut()?)?;
        device.copy(source.view()?, target.view_mut()?)?;
        device.convert(source.view()?, target.view_mut()?)?;
        target.read(trial)?;
        let owned =
            device.array_from::<f32>(Axes::planar(batch, channels, Extent::d2(width, height)), &[])?;
        ensure_eq!(owned.to_vec::<f32>()?, Vec::<f32>::new());
    }
    Ok(())
}

/// The identity keeps a line whose centres an `f32` cannot hold, and a shift by half a texel blends all along it.
fn long_line(trial: &mut Trial) -> Check {
    let (device, line) = (trial.device.clone(), Extent::d1(10_000_019));
    let texels = trial.rng.bytes(line.width() as usize).into_iter().map(|byte| byte & !1).collect_vec();
    let differ = |got: &[u8], right: &[u8]| got.iter().zip(right).positions(|(a, b)| a != b).next();

    let (source, mut target) =
        (device.volume_from(line, Format::R8Uint, &texels)?, device.volume(line, Format::R8Uint)?);
    device.warp(&source, &SamplerDesc::linear().exact(), &Transform::IDENTITY, &mut target)?;
    ensure_eq!(differ(&target.to_vec()?, &texels), None);

    let (from, to) = (ArrayView::of_texels(&source)?, ArrayViewMut::of_texels(&mut target)?);
    let shift = Transform::translation([1.0 / f64::from(line.width()), 0.0, 0.0]);
    device.warp(from, &SamplerDesc::linear(), Map::from(&shift).coordinates(Coordinates::Signed), to)?;
    let means = texels.iter().tuple_windows().map(|(a, b)| a / 2 + b / 2).collect_vec();
    ensure_eq!(differ(&target.to_vec()?, &means), None);
    Ok(())
}

/// More entries than a GPU's grid has rows, each with a matrix of its own, from the host and from the device.
fn many_entries(trial: &mut Trial) -> Check {
    const BATCH: u32 = 70_001;
    let numbers = Numbers::zeros(Scalar::U8, BATCH, 1, Extent::d1(3)).random(&mut trial.rng, Content::Finite);
    let shifts = (0..BATCH).map(|_| trial.rng.below(3)).collect_vec();
    let picked = (0..).zip(&shifts).map(|(entry, &x)| numbers.get(entry, [x, 0, 0], 0));
    let right = Numbers { extent: Extent::d1(1), bits: picked.collect(), ..numbers };
    let on_host = shifts.iter().map(|&x| Transform::translation([x.into(), 0.0, 0.0])).collect_vec();
    let rows = shifts.iter().flat_map(|&x| [1.0, x as f32]).collect_vec();
    let on_device = trial.device.array_from(Axes::planar(BATCH, 1, Extent::d2(2, 1)), &rows)?;
    for map in [Map::from(&on_host), Map::matrices(on_device.view())] {
        let got = warped(trial, (Layout::Planar, &numbers), &SamplerDesc::linear(), map, &right)??;
        trial.expect_same("each entry's own texel", &got, &right)?;
    }
    Ok(())
}

/// A long list of scattered points in planar channels, which a GPU first lays side by side.
fn many_points(trial: &mut Trial) -> Check {
    const POINTS: u32 = 70_001;
    let (device, planes) = (trial.device.clone(), Axes::planar(2, 6, Extent::d2(8, 5)));
    // Each element holds its own offset, so a linear sample is the offset of its place.
    let source = device.array_from(planes, &(0..planes.count()).map(|i| i as f32).collect_vec())?;
    let places = (0..POINTS).map(|_| [28, 16].map(|n| trial.rng.below(n) as f32 / 4.0)).collect_vec();
    let points = device.array_from(Axes::interleaved(1, 2, Extent::d1(POINTS)), places.as_flattened())?;
    let mut target = device.array(Scalar::F32, Axes::planar(2, 6, Extent::d1(POINTS)))?;
    let points = Points::from(&points).coordinates(Coordinates::Indices);
    device.sample(&source, &SamplerDesc::linear(), points, &mut target)?;
    let right = (0..12).flat_map(|plane| places.iter().map(move |[x, y]| 40.0 * plane as f32 + 8.0 * y + x));
    ensure_eq!(target.to_vec::<f32>()?.into_iter().zip(right).position(|(got, right)| got != right), None);
    Ok(())
}

/// A few bytes can be repeated to any count of elements, and are sampled to the far end.
fn vast_broadcast(trial: &mut Trial) -> Check {
    const SIDE: u32 = 1 << 30;
    let device = &trial.device;
    let column = device.volume_from(Extent::d1(4), Format::R32Float, &[10f32, 20.0, 30.0, 40.0])?;
    let axes = Axes::planar(1, 1, Extent::d3(SIDE, 4, SIDE)).with_strides(0, 0, [0, 1, 0]);
    let (source, far) = (ArrayView::new(&column, Scalar::F32, axes)?, f64::from(SIDE));
    let mut target = device.array(Scalar::F32, Axes::planar(1, 1, Extent::d2(3, 2)))?;
    let corner = Transform::translation([far - 1.5, 1.5, far - 1.0]);
    device.warp(source, &SamplerDesc::linear().address(Address::ClampToBorder), &corner, &mut target)?;
    ensure_eq!(target.to_vec::<f32>()?, [25.0, 12.5, 0.0, 35.0, 17.5, 0.0]);
    Ok(())
}

/// A source and a target whose last elements lie more than 2³² from their first.
fn vast(trial: &mut Trial) -> Check {
    let (device, extent, patch) =
        (trial.device.clone(), Extent::d2(1 << 15, (1 << 15) + 8), Extent::d2(5, 3));
    let (axes, linear) = (Axes::planar(2, 2, extent), SamplerDesc::linear());
    let (mut source, mut target) = (device.array(Scalar::U8, axes)?, device.array(Scalar::U8, axes)?);
    let numbers = Numbers::zeros(Scalar::U8, 2, 2, patch).random(&mut trial.rng, Content::Finite);
    let (marks, corner) =
        (Stored::new(trial, Layout::Planar, numbers.clone())?, [extent.width() - 5, extent.height() - 3, 0]);
    device.copy(marks.view()?, source.view_mut().sub(corner, patch)?)?;
    let mut small = Stored::blank(trial, Layout::Planar, numbers.clone())?;

    let centres =
        positions(patch.to_array()).map(|[x, y, _]| [x + corner[0], y + corner[1]].map(|i| i as f32 + 0.5));
    device.sample(&source, &linear, &centres.collect_vec(), small.view_mut()?)?;
    trial.expect_same("samples of the far corner", &small.read(trial)?, &numbers)?;

    let left = [corner[0] - 7, corner[1], 0];
    device.warp(&source, &linear, &Transform::translation([7.0, 0.0, 0.0]), &mut target)?;
    device.copy(&target, &mut source)?;
    let mut small = Stored::blank(trial, Layout::Planar, numbers.clone())?;
    device.copy(source.view().sub(left, patch)?, small.view_mut()?)?;
    trial.expect_same(
        "the far corner, after a warp and a copy of everything",
        &small.read(trial)?,
        &numbers,
    )?;

    // An offset that wraps round at 2³² would put the last channel's marks in the first's top rows.
    let mut top = device.array(Scalar::U8, Axes::planar(2, 2, Extent::d2(extent.width(), 64)))?;
    device.copy(source.view().sub([0; 3], top.axes().extent)?, &mut top)?;
    ensure!(top.to_vec::<u8>()?.iter().all(|&byte| byte == 0), "marks have strayed to the top rows");
    Ok(())
}
