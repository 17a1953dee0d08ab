//! Answers worked out by hand, which owe nothing to the oracle. Each holds for a texture and for an array.

use std::f64::consts::FRAC_PI_2;

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::warped;
use crate::failure::{Check, ensure, ensure_eq};
use crate::fixtures::*;
use crate::trial::Trial;
use crate::{Case, Coverage};

const NEAREST: SamplerDesc = SamplerDesc::nearest().exact();
const LINEAR: SamplerDesc = SamplerDesc::linear().exact();
const LABEL: SamplerDesc = SamplerDesc::new(Filter::Label);

/// Checks one worked case with its source in this layout.
type Worked = fn(&mut Trial, Layout) -> Check;

pub fn cases(_: Coverage) -> Vec<Case> {
    let worked: [(&str, Worked); 8] = [
        ("array/worked/edges", edges),
        ("array/worked/quarter-turn", quarter_turn),
        ("array/worked/homography", homography),
        ("array/worked/wide-integers", wide_integers),
        ("array/worked/no-data", no_data),
        ("label/worked/votes", votes),
        ("label/worked/enlarged", enlarged_labels),
        ("alpha/worked/no-dark-fringe", no_dark_fringe),
    ];
    let in_both = |(name, check): (&str, Worked)| {
        Case::new(name, move |trial| {
            [Layout::Texture, Layout::Planar].into_iter().try_for_each(|layout| {
                trial.scene = format!("from a {layout} source");
                check(trial, layout)
            })
        })
    };
    let others = [
        Case::new("array/worked/wide-integers-with-mips", wide_integers_with_mips),
        Case::new("array/worked/no-data-with-mips", no_data_with_mips),
        Case::new("array/worked/wild-matrices", wild_matrices),
    ];
    worked.map(in_both).into_iter().chain(others).collect()
}

fn line(scalar: Scalar, values: &[f64]) -> Numbers {
    Numbers::image(scalar, Extent::d1(values.len() as u32)).holding(values)
}

/// Holds a warp that needs no doubles to its answer.
fn expect_warp<'a>(
    trial: &mut Trial,
    from: (Layout, &Numbers),
    sampler: &SamplerDesc,
    map: impl Into<Map<'a>>,
    right: &Numbers,
) -> Check {
    let map = map.into();
    let got = warped(trial, from, sampler, map, right)??;
    trial.expect_same(&format!("{sampler:?}\n{map:?}"), &got, right)
}

/// Each rule on [10, 20, 30, 40], at the indices −1.5, −0.5, … 4.5.
fn edges(trial: &mut Trial, layout: Layout) -> Check {
    let (linear, centres) = (LINEAR.border([7.0; 4]), LINEAR.address(Address::MirrorAtCentre));
    let answers = [
        (centres, [25.0, 15.0, 15.0, 25.0, 35.0, 35.0, 25.0]),
        (LINEAR.fill(7.0), [7.0, 10.0, 15.0, 25.0, 35.0, 7.0, 7.0]),
        (linear.outside(Outside::FillBeyondCentres), [7.0, 7.0, 15.0, 25.0, 35.0, 7.0, 7.0]),
        (centres.outside(Outside::Clamp), [10.0, 10.0, 15.0, 25.0, 35.0, 40.0, 40.0]),
        (linear.outside(Outside::Wrap), [25.0, 35.0, 15.0, 25.0, 35.0, 15.0, 25.0]),
        (linear.outside(Outside::Reflect), [15.0, 10.0, 15.0, 25.0, 35.0, 40.0, 35.0]),
        (centres.outside(Outside::Reflect), [25.0, 15.0, 15.0, 25.0, 35.0, 35.0, 25.0]),
        (NEAREST.address(Address::Repeat), [40.0, 10.0, 20.0, 30.0, 40.0, 10.0, 20.0]),
        (NEAREST.address(Address::Repeat).ties(Ties::Even), [30.0, 10.0, 10.0, 30.0, 30.0, 10.0, 10.0]),
    ];
    let (ramp, shift) =
        (line(Scalar::F32, &[10.0, 20.0, 30.0, 40.0]), Transform::translation([-1.5, 0.0, 0.0]));
    for (sampler, right) in answers {
        expect_warp(trial, (layout, &ramp), &sampler, &shift, &line(Scalar::F32, &right))?;
    }
    Ok(())
}

/// A position that is a centre or an edge in real arithmetic lets in no NaN from beside it, and no other texel.
fn quarter_turn(trial: &mut Trial, layout: Layout) -> Check {
    let value = |x: u32, y: u32| if (x + y).is_multiple_of(2) { f64::NAN } else { f64::from(x + 100 * y) };
    let image = |extent: Extent, value: &dyn Fn(u32, u32) -> f64| {
        let values = positions(extent.to_array()).map(|[x, y, _]| value(x, y)).collect_vec();
        Numbers::image(Scalar::F32, extent).holding(&values)
    };
    let square = Extent::d2(37, 37);
    let (source, turned) = (image(square, &value), image(square, &|x, y| value(36 - y, x)));
    let turn = Transform::rotation(square, FRAC_PI_2);
    expect_warp(trial, (layout, &source), &LINEAR, &turn, &turned)?;

    // Each row of a perspective map has its own w, and here every texel of the first lands on a centre.
    let tilted = Transform::projective_2d([[0.7, 0.0, 0.0], [0.0, 0.7, 0.0], [0.0, 0.2, 0.6]]).then(turn);
    let tilted = Transform::projective_3d(tilted.rows());
    expect_warp(trial, (layout, &source), &LINEAR, &tilted, &image(Extent::d2(37, 1), &|x, _| value(36, x)))?;

    // With one odd side, a turn takes centres to corners.
    let oblong = Extent::d2(37, 36);
    let right = image(oblong, &|x, y| value(36 - y, x.min(35)));
    expect_warp(
        trial,
        (layout, &image(oblong, &value)),
        &NEAREST,
        &Transform::rotation(oblong, FRAC_PI_2),
        &right,
    )
}

/// A matrix and its negation are one homography, and two cameras.
fn homography(trial: &mut Trial, layout: Layout) -> Check {
    let (ones, sampler) = (Numbers::image(Scalar::F32, Extent::d2(8, 8)).holding(&[1.0]), NEAREST.fill(-1.0));
    let floor = [[-4.0, -2.0, 20.0], [0.0, -6.0, 24.0], [0.0, -0.5, 1.0]];
    let seen = |[x, y, _]: [u32; 3]| {
        let [u, v, w] =
            floor.map(|row| row[0] * (f64::from(x) + 0.5) + row[1] * (f64::from(y) + 0.5) + row[2]);
        if w < 0.0 && [u / w, v / w].iter().all(|x| (0.0..8.0).contains(x)) { 1.0 } else { -1.0 }
    };
    let picture = ones.clone().holding(&positions([8, 8, 1]).map(seen).collect_vec());
    ensure!(picture.values().contains(&1.0), "the floor is not in the picture");
    let identity = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    for ((rows, right), sign) in iproduct!([(floor, &picture), (identity, &ones)], [1.0, -1.0]) {
        let matrix = Transform::projective_2d(rows.map(|row| row.map(|m| m * sign)));
        expect_warp(trial, (layout, &ones), &sampler, &matrix, right)?;
    }
    let behind = Transform::projective_3d(Transform::IDENTITY.rows().map(|row| row.map(|m| -m)));
    expect_warp(trial, (layout, &ones), &sampler, &behind, &ones.clone().holding(&[-1.0]))
}

/// Integers and borders that no `f32` holds are moved on any device, and blended on one that has doubles.
fn wide_integers(trial: &mut Trial, layout: Layout) -> Check {
    let (source, shift) = (line(Scalar::I32, &[123_456_789.0; 3]), Transform::translation([0.3, 0.0, 0.0]));
    let right = [123_456_789.0, 123_456_789.0, 123_456_789.0, 99_999_999.0];
    for scalar in [Scalar::I32, Scalar::U32] {
        let sampler = SamplerDesc::nearest().address(Address::ClampToBorder).border([99_999_999.0; 4]);
        expect_warp(trial, (layout, &source), &sampler, &shift, &line(scalar, &right))?;
    }
    let right = line(Scalar::I32, &right);
    let blended = warped(trial, (layout, &source), &LINEAR.fill(99_999_999.0), &shift, &right)?;
    trial
        .unless_refused(true, blended)?
        .map_or(Ok(()), |got| trial.expect_same("a linear warp", &got, &right))
}

fn wide_integers_with_mips(trial: &mut Trial) -> Check {
    let (device, extent) = (trial.device.clone(), Extent::d2(3, 3));
    let chain = device.mip_chain(&TextureDesc::d2(8, 8, Format::R32Sint), Levels::Full)?;
    chain.level(0)?.fill(123_456_789)?;
    chain.generate(MipFilter::Box)?;
    let shrink = Transform::resize(Extent::d2(8, 8), extent);
    for (sampler, blends) in [(SamplerDesc::nearest(), false), (LINEAR, true)] {
        let mut target = device.volume(extent, Format::R32Sint)?;
        if trial.unless_refused(blends, device.warp(&chain, &sampler, &shrink, &mut target))?.is_some() {
            ensure_eq!(target.to_vec::<i32>()?, [123_456_789; 9]);
        }
    }
    Ok(())
}

/// The least `f32`, which often marks missing data, and its neighbour, so that not all taps are equal.
fn plateau(extent: Extent) -> Numbers {
    Numbers::image(Scalar::F32, extent)
        .holding(&[f32::MIN, f32::MIN, f32::MIN.next_up(), f32::MIN, f32::MIN].map(f64::from))
}

fn expect_plateau(what: &str, got: impl IntoIterator<Item = f64>) -> Check {
    let near = f64::from(f32::MIN)..=f64::from(f32::MIN) * (1.0 - 8.0 * f64::from(f32::EPSILON));
    let stray = got.into_iter().find(|value| !near.contains(value));
    ensure!(stray.is_none(), "{what} of a plateau of {:e} gives {stray:?}", f32::MIN);
    Ok(())
}

fn no_data(trial: &mut Trial, layout: Layout) -> Check {
    let source = plateau(Extent::d2(12, 11));
    let turn = Transform::rotation(source.extent, 0.4);
    for sampler in [SamplerDesc::new(Filter::BSpline).exact(), SamplerDesc::new(Filter::CatmullRom)] {
        let got = warped(trial, (layout, &source), &sampler, &turn, &source)??;
        expect_plateau(&format!("{:?}", sampler.mag_filter), got.values())?;
    }
    Ok(())
}

fn no_data_with_mips(trial: &mut Trial) -> Check {
    let (device, extent) = (&trial.device, Extent::d2(23, 14));
    let chain = device.mip_chain(&TextureDesc::new(extent, Format::R32Float), Levels::Full)?;
    chain.level(0)?.write(&plateau(extent).to_grid().bytes)?;
    chain.generate(MipFilter::Box)?;
    for level in 1..chain.levels() {
        expect_plateau("a box filter", chain.level(level)?.to_vec::<f32>()?.into_iter().map(f64::from))?;
    }
    let points = (0..64u8).map(f32::from).map(|k| [0.3 * k, 0.2 * k, 0.2 * k, 0.0, 0.0, 1.3]).collect_vec();
    let samples =
        device.sample_to_vec(&chain, &LINEAR.anisotropy(4), Points::from(&points).with_gradients())?;
    expect_plateau("an anisotropic sample", samples.into_iter().map(|[red, ..]| red.into()))
}

/// Nobody checks the matrices on a device. One that is huge or no number harms no other entry.
fn wild_matrices(trial: &mut Trial) -> Check {
    let source = Numbers::zeros(Scalar::U8, 1, 1, Extent::d1(3)).holding(&[10.0, 20.0, 30.0]);
    let rows =
        [1e30f32, 0.0, -1e10, 0.0, 0.0, 3e20, 1.0, 0.0, f32::NAN, 0.0, f32::INFINITY, f32::NEG_INFINITY];
    let matrices = trial.device.array_from(Axes::planar(6, 1, Extent::d2(2, 1)), &rows)?;
    let lengths = Numbers::zeros(Scalar::U8, 6, 1, Extent::d1(2));
    let got = warped(trial, (Layout::Planar, &source), &LINEAR, Map::matrices(matrices.view()), &lengths)??;
    ensure_eq!(got.bits[..8], [30, 30, 10, 10, 30, 30, 10, 20]);
    Ok(())
}

/// Weights add up for each label, so the nearest texel can lose, and of two that tie the lower wins.
fn votes(trial: &mut Trial, layout: Layout) -> Check {
    let [low, high, negative] = [2_000_000_000.0, 2_000_000_001.0, -5.0];
    let answers = [
        ([high, low, low, low], [0.3, 0.3], low),
        ([high, low, low, low], [0.25, 0.25], high),
        ([low, high, high, negative], [0.4, 0.4], high),
        ([high, low, high, low], [0.5, 0.25], low),
        ([low, high, low, high], [0.5, 0.25], low),
        ([low, high, 0.0, negative], [0.5, 0.5], negative),
    ];
    for (labels, [x, y], right) in answers {
        let source = Numbers::image(Scalar::I32, Extent::d2(2, 2)).holding(&labels);
        let right = Numbers::image(Scalar::I32, Extent::d2(1, 1)).holding(&[right]);
        expect_warp(trial, (layout, &source), &LABEL, &Transform::translation([x, y, 0.0]), &right)?;
    }
    Ok(())
}

fn enlarged_labels(trial: &mut Trial, layout: Layout) -> Check {
    let (source, right) = (line(Scalar::U8, &[0.0, 17.0, 53.0]), [0.0, 17.0, 53.0].map(|label| [label; 4]));
    let enlarge = Transform::resize(source.extent, Extent::d1(12));
    expect_warp(trial, (layout, &source), &LABEL, &enlarge, &line(Scalar::U8, right.as_flattened()))
}

/// Opaque white beside transparent black fades, and stays white while any of it shows.
fn no_dark_fringe(trial: &mut Trial, layout: Layout) -> Check {
    let grey = |width, values: &[f64]| Numbers::zeros(Scalar::U8, 1, 2, Extent::d2(width, 1)).holding(values);
    let (source, right) =
        (grey(2, &[255.0, 255.0, 0.0, 0.0]), grey(4, &[255.0, 255.0, 255.0, 191.0, 255.0, 64.0, 0.0, 0.0]));
    let enlarge = Transform::resize(source.extent, right.extent);
    expect_warp(trial, (layout, &source), &LINEAR.straight_alpha(), &enlarge, &right)
}
