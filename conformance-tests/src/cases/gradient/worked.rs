//! Gradients whose right values can be worked out by hand, and those that are refused.

use texelle_core::*;

use super::{expect, line};
use crate::cases::kernel::errors::expect_refusal;
use crate::failure::{Check, ensure_eq};
use crate::oracle::Interval;
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    vec![
        Case::new("gradient/worked/one-texel", one_texel),
        Case::new("gradient/worked/scale-of-each-entry", scale_of_each_entry),
        Case::new("gradient/worked/not-finite", not_finite),
        Case::new("gradient/worked/masked", masked),
        Case::new("gradient/worked/empty", empty),
        Case::new("gradient/worked/negated-homography", negated_homography),
        Case::new("gradient/worked/tiles", tiles),
        Case::new("gradient/error", refusals),
    ]
}

fn exactly(trial: &mut Trial, whose: &str, got: &[f32], right: &[f32]) -> Check {
    expect(trial, whose, &line(got), right.iter().map(|&value| Interval::of(value)))
}

/// The gradient by a batch of images of one channel, from points that all entries share. The points fill `at`.
fn splat(
    trial: &Trial,
    image: Extent,
    sampler: &SamplerDesc,
    (at, points): (Extent, &[f32]),
    upstream: &[f32],
) -> Check<Vec<f32>> {
    let (device, batch) = (&trial.device, upstream.len() as u32 / at.count() as u32);
    let axes = Axes::planar(batch, 1, image);
    let (source, mut gradient) = (device.array(Scalar::F32, axes)?, device.array(Scalar::F32, axes)?);
    let points = device.array_from(Axes::interleaved(1, image.dimensions() as u32, at), points)?;
    let upstream = device.array_from(Axes::planar(batch, 1, at), upstream)?;
    device
        .run(Operation::sample_backward(&source, sampler, &points, &upstream)?.to_source(&mut gradient)?)?;
    Ok(gradient.to_vec()?)
}

/// The most that an integer sum can be asked to hold: every point on one texel, with the greatest value of its binade.
fn one_texel(trial: &mut Trial) -> Check {
    const COUNT: usize = 1 << 16;
    let under_two = 2f32.next_down();
    for at in [Extent::d2(256, 256), Extent::d1(COUNT as u32)] {
        for value in [under_two, -under_two, f32::MAX / COUNT as f32, under_two / (1u128 << 99) as f32] {
            // All four taps clamp to the corner.
            let got = splat(
                trial,
                Extent::d2(2, 2),
                &SamplerDesc::linear(),
                (at, &[-5.0; 2 * COUNT]),
                &[value; COUNT],
            )?;
            exactly(trial, "source", &got, &[value * COUNT as f32, 0.0, 0.0, 0.0])?;
        }
    }
    // Floats would lose the small terms beside the large ones, which then cancel.
    let terms = [1e6, 0.25, -1e6, 0.5].repeat(1024);
    let got = splat(trial, Extent::d1(1), &SamplerDesc::nearest(), (Extent::d1(4096), &[0.5; 4096]), &terms)?;
    exactly(trial, "source", &got, &[768.0])
}

/// An entry with tiny values keeps its digits beside one with huge values.
fn scale_of_each_entry(trial: &mut Trial) -> Check {
    let upstream = [3e38, 1e-29, -7.0];
    let got = splat(trial, Extent::d1(2), &SamplerDesc::linear(), (Extent::d1(1), &[0.75]), &upstream)?;
    exactly(trial, "source", &got, upstream.map(|value| [0.75 * value, 0.25 * value]).as_flattened())
}

/// NaN and infinity reach the texels that they touch and no others, and leave the scale alone.
fn not_finite(trial: &mut Trial) -> Check {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let points = [1.0, 2.5, 4.0, 5.0, 6.75, 7.5, 0.5];
    let upstream = [nan, 1e-3, inf, -inf, 4e-3, 2e-3, 5e-3];
    let right = [nan, nan, 1e-3, inf, nan, -inf, 0.75 * 4e-3, 0.25 * 4e-3 + 2e-3];
    let got = splat(trial, Extent::d1(8), &SamplerDesc::linear(), (Extent::d1(7), &points), &upstream)?;
    exactly(trial, "source", &got, &right)?;
    // The same in rows of a picture.
    let points = [0.5, 1.5].map(|y| points.map(|x| [x, y]));
    let at = (Extent::d2(7, 2), points.as_flattened().as_flattened());
    let got = splat(trial, Extent::d2(8, 2), &SamplerDesc::linear(), at, &upstream.repeat(2))?;
    exactly(trial, "source", &got, &right.repeat(2))?;

    let got =
        splat(trial, Extent::d1(6), &SamplerDesc::new(Filter::CatmullRom), (Extent::d1(1), &[3.0]), &[inf])?;
    exactly(trial, "source", &got, &[0.0, -inf, inf, inf, -inf, 0.0])
}

/// A NaN in the source or the border reaches only the points that have an upstream value.
fn masked(trial: &mut Trial) -> Check {
    let (device, axes) = (trial.device.clone(), Axes::planar(1, 1, Extent::d1(4)));
    let source = device.array_from(axes, &[1.0, 3.0, f32::NAN, 0.0])?;
    let (points, upstream) =
        (device.array_from(axes, &[1f32, 2.0, 2.0, 0.25])?, device.array_from(axes, &[5f32, 0.0, 1.0, 0.0])?);
    let sampler = SamplerDesc::linear().address(Address::ClampToBorder).border([f32::NAN; 4]);
    let mut gradient = device.array(Scalar::F32, axes)?;
    device
        .run(Operation::sample_backward(&source, &sampler, &points, &upstream)?.to_points(&mut gradient)?)?;
    exactly(trial, "points", &gradient.to_vec()?, &[10.0, 0.0, f32::NAN, 0.0])
}

/// With no samples, a gradient is zero.
fn empty(trial: &mut Trial) -> Check {
    let (device, axes) = (&trial.device, Axes::planar(1, 1, Extent::d2(2, 1)));
    let (source, none) = (
        device.array(Scalar::F32, Axes::planar(1, 1, Extent::d1(2)))?,
        device.array(Scalar::F32, Axes::planar(1, 1, Extent::d1(0)))?,
    );
    for (accumulate, right) in [(true, [3f32, 4.0]), (false, [0.0; 2])] {
        let (mut to_source, mut to_matrix) =
            (device.array_from(*source.axes(), &[3f32, 4.0])?, device.array_from(axes, &[3f32, 4.0])?);
        let backward =
            Operation::warp_backward(&source, &SamplerDesc::linear(), &Transform::IDENTITY, &none)?;
        let backward = backward.to_source(&mut to_source)?.to_matrix(to_matrix.view_mut())?;
        device.run(if accumulate { backward.accumulate() } else { backward })?;
        ensure_eq!([to_source.to_vec::<f32>()?, to_matrix.to_vec()?], [right; 2]);
    }
    Ok(())
}

/// The gradient is by the matrix as it was given, though the warp takes a multiple of it.
fn negated_homography(trial: &mut Trial) -> Check {
    let device = trial.device.clone();
    let ramp = device.array_from(Axes::planar(1, 1, Extent::d2(2, 2)), &[0f32, 1.0, 2.0, 3.0])?;
    let upstream = device.array_from(Axes::planar(1, 1, Extent::d2(1, 1)), &[1f32])?;
    for factor in [1.0, -1.0, 4.0] {
        // The only centre, (½, ½), goes to (1, 1), where the slopes are 1 and 2.
        let rows = [[1.0, 0.0, 0.5], [0.0, 1.0, 0.5], [0.0, 0.0, 1.0]].map(|row| row.map(|m| factor * m));
        let mut gradient = device.array(Scalar::F32, Axes::planar(1, 1, Extent::d2(3, 3)))?;
        let backward = Operation::warp_backward(
            &ramp,
            &SamplerDesc::linear(),
            &Transform::projective_2d(rows),
            &upstream,
        )?;
        device.run(backward.to_matrix(gradient.view_mut())?)?;
        let right =
            [1.0, 2.0, -3.0].map(|slope| [0.5, 0.5, 1.0].map(|centre| slope * centre / factor as f32));
        exactly(trial, "matrix", &gradient.to_vec()?, right.as_flattened())?;
    }
    Ok(())
}

/// Each layer has a matrix of its own, and a tile has only some of the layers.
fn tiles(trial: &mut Trial) -> Check {
    let device = trial.device.clone();
    let layers = device
        .texture_from(&TextureDesc::d2_array(2, 1, 3, Format::R32Float), &[0f32, 1.0, 0.0, 2.0, 0.0, 4.0])?;
    let upstream = device.texture_from(&TextureDesc::d2_array(1, 1, 2, Format::R32Float), &[1f32, 10.0])?;
    let shifts = [0.0, -0.75, -0.5].map(|x| Transform::translation([x, 0.0, 0.0]));
    let (to_source, mut to_matrix) = (
        device.texture(&layers.desc())?,
        device.array_from(Axes::planar(3, 1, Extent::d2(3, 2)), &[9f32; 18])?,
    );
    let backward = Operation::warp_backward(
        &layers,
        &SamplerDesc::linear(),
        Map::from(&shifts).at([1, 0, 1]),
        &upstream,
    )?;
    device.run(backward.to_source(&to_source)?.to_matrix(to_matrix.view_mut())?)?;
    exactly(trial, "source", &to_source.to_vec()?, &[0.0, 0.0, 0.75, 0.25, 5.0, 5.0])?;
    let right = [0.0, 2.0, 40.0].map(|slope| [1.5 * slope, 0.5 * slope, slope, 0.0, 0.0, 0.0]);
    exactly(trial, "matrices", &to_matrix.to_vec()?, right.as_flattened())
}

fn refusals(trial: &mut Trial) -> Check {
    let (device, extent, linear) = (&trial.device, Extent::d2(4, 4), SamplerDesc::linear());
    let texture = |format| device.texture(&TextureDesc::new(extent, format));
    let (image, upstream, labels) =
        (texture(Format::Rg32Float)?, texture(Format::Rg32Float)?, texture(Format::Rg8Uint)?);
    let (cube, directions) = (
        device.texture(&TextureDesc::cube(4, Format::R32Float))?,
        device.volume(extent, Format::Rgb32Float)?,
    );
    expect_refusal(Operation::sample_backward(&cube, &linear, &directions, &upstream), "is a cube")?;
    let points = device.volume(extent, Format::Rg32Float)?;
    expect_refusal(
        Operation::sample_backward(&image, &linear, Points::from(&points).gather(0), &upstream),
        "Gather(0) has no backward",
    )?;
    let warp = |from, sampler: SamplerDesc| {
        Operation::warp_backward(from, &sampler, &Transform::IDENTITY, &upstream)
    };
    expect_refusal(warp(&labels, SamplerDesc::new(Filter::Label)), "labels, which have no gradient")?;
    expect_refusal(warp(&image, linear.straight_alpha()), "straight alpha")?;
    expect_refusal(
        Operation::warp_backward(&image, &linear, &Transform::IDENTITY, &labels),
        "upstream type",
    )?;

    let plain = || warp(&image, linear);
    expect_refusal(device.run(plain()?), "gradient count 0")?;
    expect_refusal(plain()?.to_source(&labels), "is not a float")?;
    expect_refusal(plain()?.to_source(&texture(Format::R32Float)?), "channel count 1")?;
    expect_refusal(
        plain()?.to_source(&device.texture(&TextureDesc::d2(4, 5, Format::Rg32Float))?),
        "gradient's size",
    )?;
    expect_refusal(plain()?.to_source(&upstream), "is also read")?;
    expect_refusal(plain()?.to_field(&texture(Format::Rg32Float)?), "needs a map that has one")?;
    let mut matrices = device.array(Scalar::F32, Axes::planar(2, 1, Extent::d2(3, 2)))?;
    expect_refusal(plain()?.to_matrix(matrices.view_mut()), "is not the 1 matrices")?;
    let both = texture(Format::Rg32Float)?;
    let backward = Operation::warp_backward(&image, &linear, Map::field(&points), &upstream)?;
    expect_refusal(backward.to_source(&both)?.to_field(&both), "is the target of another too")
}
