//! ⟨Ax, y⟩ = ⟨x, Aᵀy⟩, with the device's own forward pass as A: for mip chains, splines and packed formats.
//!
//! The other cases hold that forward pass to the oracle.

use std::array::from_fn;

use itertools::{Itertools, iproduct};
use texelle_core::backend::Lod;
use texelle_core::*;

use super::{expect, line};
use crate::failure::{Check, ensure};
use crate::fixtures::*;
use crate::oracle::Interval;
use crate::subject::{SubjectChain, SubjectVolume};
use crate::trial::{Query, Trial};
use crate::{Case, Coverage};

const POINTS: u32 = 150;

pub fn cases(_: Coverage) -> Vec<Case> {
    use Filters::*;
    let chains = [
        (Shape::D1, Quintic, Lod::PerPoint),
        (Shape::D1Array, Nearest, Lod::Gradients),
        (Shape::D2, Linear, Lod::Gradients),
        (Shape::D2, Mixed, Lod::PerPoint),
        (Shape::D2Array, Keys, Lod::Fixed(1.25)),
        (Shape::D3, Linear, Lod::PerPoint),
    ];
    let chains = chains.into_iter().map(|(shape, filters, lod)| {
        let name = format!("gradient/adjoint/chain/{}/{filters}", shape.name());
        Case::new(name, move |trial| chain_at_points(trial, shape, filters, lod))
    });
    let warps = iproduct!([Shape::D2, Shape::D3], ["affine", "projective", "field"]).map(|(shape, map)| {
        let name = format!("gradient/adjoint/chain/{}/{map}", shape.name());
        Case::new(name, move |trial| chain_in_warp(trial, shape, map))
    });
    let splines = [(1, Quintic), (2, BSpline), (3, Quadratic)].map(|(dimensions, filters)| {
        let name = format!("gradient/adjoint/spline/{dimensions}d/{filters}");
        Case::new(name, move |trial| spline(trial, dimensions, filters))
    });
    let formats = [Format::Rg8Unorm, Format::Bgra8UnormSrgb, Format::Rgb10a2Unorm].map(|format| {
        Case::new(format!("gradient/adjoint/format/{}", format.to_string().to_lowercase()), move |trial| {
            packed(trial, format)
        })
    });
    chains.chain(warps).chain(splines).chain(formats).collect()
}

fn noise(trial: &mut Trial, count: u64) -> Vec<f32> {
    (0..count).map(|_| trial.rng.uniform(-1.0..1.0)).collect()
}

/// A volume of random floats, and those floats.
fn random_volume(trial: &mut Trial, extent: Extent, format: Format) -> Check<(SubjectVolume, Vec<f32>)> {
    let values = noise(trial, extent.count() * format.channels() as u64);
    Ok((trial.device.volume_from(extent, format, &values)?, values))
}

/// A chain of box means whose first level is these texels.
fn box_chain(
    trial: &Trial,
    shape: Shape,
    size: [u32; 3],
    format: Format,
    texels: &[f32],
) -> Check<SubjectChain> {
    let chain = trial.device.mip_chain(&texture_desc(shape, size, format), Levels::Full)?;
    chain.level(0)?.write(texels)?;
    chain.generate(MipFilter::Box)?;
    Ok(chain)
}

/// Records in and around a source, with LODs and gradients that reach all its levels.
fn records(trial: &mut Trial, shape: Shape, size: [u32; 3], lod: Lod) -> Vec<f32> {
    let (axes, rng) = (shape.dimensions(), &mut trial.rng);
    let number = |index: usize| match index % lod.record_length(shape) {
        axis if axis < axes => rng.uniform(-2.0..size[axis] as f32 + 2.0),
        layer if layer == axes && shape.is_array() => rng.below(size[2]) as f32,
        _ if lod == Lod::PerPoint => rng.uniform(-1.0..4.5),
        _ => rng.uniform(-1.0..1.0) * rng.pick(&[0.5, 2.0, 9.0]),
    };
    (0..POINTS as usize * lod.record_length(shape)).map(number).collect()
}

/// Fails unless the two products agree. No value of `x` is over `most`, and no sample's weights add up to over `gain`.
fn expect_adjoint(
    trial: &mut Trial,
    [ax, y]: [&[f32]; 2],
    [x, aty]: [&[f32]; 2],
    most: f64,
    gain: f64,
) -> Check {
    let product =
        |a: &[f32], b: &[f32]| a.iter().zip_eq(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let (forward, backward) = (product(ax, y), product(x, aty));
    // Between a texel and a result, each pass rounds fewer than 32 times, by half an epsilon.
    let bound =
        32.0 * f64::from(f32::EPSILON) * most * gain * y.iter().map(|&y| f64::from(y.abs())).sum::<f64>();
    ensure!(
        (forward - backward).abs() <= bound,
        "⟨Ax, y⟩ is {forward} and ⟨x, Aᵀy⟩ {backward}, over {bound} apart"
    );
    ensure!(ax.iter().any(|&value| value != 0.0), "no sample met the source");
    let total = Interval::of(0.0).widen(gain * y.len() as f64);
    expect(trial, "source", &line(aty), aty.iter().map(|_| total))
}

/// The source's gradient at some points by the identity, and theirs by the forward pass's derivatives.
fn at_points(
    trial: &mut Trial,
    source: Source<'_>,
    texels: &[f32],
    sampler: &SamplerDesc,
    query: &Query,
) -> Check {
    let (device, window, extent) = (trial.device.clone(), *source.window(), Extent::d1(POINTS));
    let (channels, record) =
        (texels.len() / Extent::new(window.size, 3).count() as usize, query.lod.record_length(window.shape));
    let format = Format::from_channels(channels, 32, Encoding::Float).expect("a format of floats");
    let points = device.volume_from(extent, Element::Plain(4 * record as u32), &query.records)?;
    let (upstream, y) = random_volume(trial, extent, format)?;
    let (mut to_source, _) = random_volume(trial, Extent::new(window.size, 3), format)?;
    let mut to_points = device.volume_from(extent, points.element(), &query.records)?;
    let backward = Operation::sample_backward(source, sampler, query.ask(&points), &upstream)?;
    device.run(backward.to_source(&mut to_source)?.to_points(&mut to_points)?)?;

    let forward = |points: Points<'_>| {
        let mut results = device.volume(extent, format)?;
        device.sample(source, sampler, points, &mut results)?;
        results.to_vec::<f32>()
    };
    let (orders, axes) = (query.fetch.orders(), window.shape.dimensions());
    let most = texels.iter().fold(0.0, |most, &texel| f64::from(texel.abs()).max(most));
    let gain =
        |orders: [u8; 3]| (0..axes).map(|axis| f64::from(3 << (2 * orders[axis])) / 2.0).product::<f64>();
    expect_adjoint(
        trial,
        [&forward(query.ask(&points))?, &y],
        [texels, &to_source.to_vec()?],
        most,
        gain(orders),
    )?;

    let mut right = vec![Interval::of(0.0); query.records.len()];
    for axis in 0..axes {
        let orders = from_fn(|other| orders[other] + u8::from(other == axis));
        // No forward pass takes derivatives along gradients; a ramp tests those.
        let slopes = (query.lod != Lod::Gradients)
            .then(|| forward(query.ask(&points).derivatives(orders)))
            .transpose()?;
        for (index, &y) in y.iter().enumerate() {
            let slope = slopes
                .as_ref()
                .map_or(Interval::of(0.0).widen(most * gain(orders)), |all| Interval::of(all[index]));
            let sum = &mut right[index / channels * record + axis];
            *sum = *sum + slope.widen(8.0 * f64::from(f32::EPSILON) * most * gain(orders)) * Interval::of(y);
        }
    }
    expect(trial, "points", &line(&to_points.to_vec()?), right)
}

fn chain_at_points(trial: &mut Trial, shape: Shape, filters: Filters, lod: Lod) -> Check {
    for round in [0, 5] {
        let rng = &mut trial.rng;
        let mut size = from_fn(|axis| if axis < shape.dimensions() { rng.pick(&[7, 12, 21]) } else { 1 });
        size[2] = if shape.is_array() { 3 } else { size[2] };
        let sampler = vary_edges(rng, filters.sampler(Precision::Exact), round).anisotropy(1 + round);
        let orders = if round > 0 && lod != Lod::Gradients { [1, 0, 0] } else { [0; 3] };
        trial.scene = format!("{size:?} {orders:?} {sampler:?}");
        let texels = noise(trial, 2 * Extent::new(size, 3).count());
        let chain = box_chain(trial, shape, size, Format::Rg32Float, &texels)?;
        let query = Query { records: records(trial, shape, size, lod), lod, fetch: fetch_of(orders) };
        at_points(trial, (&chain).into(), &texels, &sampler, &query)?;
    }
    Ok(())
}

fn fetch_of(orders: [u8; 3]) -> backend::Fetch {
    if orders == [0; 3] { backend::Fetch::Value } else { backend::Fetch::Derivative(orders) }
}

fn chain_in_warp(trial: &mut Trial, shape: Shape, kind: &str) -> Check {
    let (device, axes, format) = (trial.device.clone(), shape.dimensions(), Format::R32Float);
    let (from, to) = if axes == 2 { ([64, 32, 1], [9, 11, 1]) } else { ([32, 16, 32], [5, 7, 6]) };
    let (sampler, extent) = (SamplerDesc::linear().exact().anisotropy(4), Extent::new(to, axes));
    // It shrinks the middle of the source, more along x than along y.
    let mut rows = Transform::scale([2.7, 1.0, 1.5]).rows();
    (rows[0][1], rows[3][0]) = (0.3, if kind == "projective" { 0.01 } else { 0.0 });
    let middle = |size: [u32; 3], sign: f64| Transform::translation(size.map(|n| sign * f64::from(n) / 2.0));
    let transform = middle(to, -1.0).then(Transform::projective_3d(rows)).then(middle(from, 1.0));
    let shifts = noise(trial, 4 * extent.count()).iter().map(|shift| shift / 4.0).collect_vec();
    let mut to_field = device.volume_from(extent, Format::Rgba32Float, &shifts)?;
    let field = device.volume_from(extent, Format::Rgba32Float, &shifts)?;
    let map = if kind == "field" { Map::from(&transform).with_field(&field) } else { Map::from(&transform) };
    let (upstream, y) = random_volume(trial, extent, format)?;

    let texels = noise(trial, Extent::new(from, 3).count());
    let chain = box_chain(trial, shape, from, format, &texels)?;
    let (mut results, to_source) = (device.volume(extent, format)?, device.texture(&chain.level(0)?.desc())?);
    device.warp(&chain, &sampler, map, &mut results)?;
    device.run(Operation::warp_backward(&chain, &sampler, map, &upstream)?.to_source(&to_source)?)?;
    expect_adjoint(trial, [&results.to_vec()?, &y], [&texels, &to_source.to_vec()?], 1.0, 1.0)?;

    // Every level of a ramp has its slope, so all probes agree on the gradient of a position.
    const SLOPES: [f64; 3] = [0.5, -0.25, 1.0];
    let height =
        |texel: [u32; 3]| (0..axes).map(|axis| SLOPES[axis] * f64::from(texel[axis])).sum::<f64>() as f32;
    let ramp = box_chain(trial, shape, from, format, &positions(from).map(height).collect_vec())?;
    let backward = Operation::warp_backward(&ramp, &sampler, map, &upstream)?;
    // A slope is a difference of taps of up to 48, which have each been rounded a few times.
    let slope = |axis: usize| Interval::of(SLOPES[axis]).widen(8.0 * 48.0 * f64::from(f32::EPSILON));
    if kind == "field" {
        device.run(backward.to_field(&mut to_field)?)?;
        let right = iproduct!(&y, 0..4)
            .map(|(&y, c)| if c < axes { slope(c) * Interval::of(y) } else { Interval::of(0.0) });
        return expect(trial, "field", &line(&to_field.to_vec()?), right);
    }
    let mut to_matrix =
        device.array(Scalar::F32, Axes::planar(1, 1, Extent::d2(axes as u32 + 1, axes as u32)))?;
    device.run(backward.to_matrix(to_matrix.view_mut())?)?;
    let right = iproduct!(0..axes, 0..=axes).map(|(row, column)| {
        positions(to).zip(&y).fold(Interval::of(0.0), |sum, (texel, &y)| {
            let centre = [texel[0], texel[1], texel[2]].map(|i| f64::from(i) + 0.5);
            let w = transform.rows()[3][0] * centre[0] + transform.rows()[3][3];
            sum + slope(row)
                * Interval::of(f64::from(y) * if column < axes { centre[column] } else { 1.0 } / w)
        })
    });
    expect(trial, "matrix", &line(&to_matrix.to_vec()?), right)
}

/// The gradient of a spline is by its coefficients, with their padding. An axis of one texel has none.
fn spline(trial: &mut Trial, dimensions: usize, filters: Filters) -> Check {
    let shape = [Shape::D1, Shape::D2, Shape::D3][dimensions - 1];
    for (address, size) in [(Address::ClampToBorder, [6, 1, 3]), (Address::MirrorAtCentre, [9, 4, 2])] {
        let (extent, sampler) =
            (Extent::new(size, dimensions), filters.sampler(Precision::Exact).address(address));
        trial.scene = format!("{extent} {address:?}");
        let (image, _) = random_volume(trial, extent, Format::R32Float)?;
        let spline = trial.device.prefilter(&image, &sampler)?;
        let query = Query::values(records(trial, shape, extent.to_array(), Lod::Fixed(0.0)));
        at_points(trial, (&spline).into(), &spline.coefficients().to_vec()?, &sampler, &query)?;
    }
    Ok(())
}

/// The gradient of a texture is by the values that its codes stand for.
fn packed(trial: &mut Trial, format: Format) -> Check {
    let (device, size) = (trial.device.clone(), [7, 5, 1]);
    let codes = random_texels(&mut trial.rng, format, size, Content::Finite);
    let texture = device.texture_from(&texture_desc(Shape::D2, size, format), &codes.bytes)?;
    let floats = Format::from_channels(format.channels(), 32, Encoding::Float).expect("a format of floats");
    let mut values = device.volume(texture.extent(), floats)?;
    device.convert(&texture, &mut values)?;
    let query = Query::values(records(trial, Shape::D2, size, Lod::Fixed(0.0)));
    let sampler = SamplerDesc::linear().exact().address(Address::ClampToBorder);
    at_points(trial, (&texture).into(), &values.to_vec()?, &sampler, &query)
}
