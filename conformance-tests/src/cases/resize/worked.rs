//! `resize/worked/`: results that can be checked by hand, and what is refused.

use itertools::Itertools;
use texelle_core::backend::Frame;
use texelle_core::*;

use crate::failure::{Check, ensure, ensure_eq};
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    let case = |name: &str, body: fn(&mut Trial) -> Check| Case::new(format!("resize/worked/{name}"), body);
    vec![
        case("stripes", stripes),
        case("kept-axis", kept_axis),
        case("nearest", nearest),
        case("nan-beside-a-centre", nan_beside_a_centre),
        case("labels", labels),
        case("alpha", alpha),
        case("linear-light", linear_light),
        case("no-data-plateau", no_data_plateau),
        case("ends-are-inside", ends_are_inside),
        case("from-a-spline", from_a_spline),
        case("alpha-in-a-spline", alpha_in_a_spline),
        case("cube", cube),
        case("long-axis", long_axis),
        case("mean-of-a-million", mean_of_a_million).needs(super::DOUBLES),
        case("wide-integers", wide_integers).needs(super::DOUBLES),
        case("antialiased-warp", antialiased_warp),
        case("empty", empty),
        case("refusals", refusals),
    ]
}

const LINEAR: SamplerDesc = SamplerDesc::linear();

fn resized<T: Number>(
    trial: &Trial,
    data: &[T],
    sampler: SamplerDesc,
    how: Resize,
    [from, to]: [Extent; 2],
) -> Check<Vec<T>> {
    let from = trial.device.array_from(Axes::planar(1, 1, from), data)?;
    let mut to = trial.device.array(T::SCALAR, Axes::planar(1, 1, to))?;
    trial.device.resize_with(&from, &sampler, &how, &mut to)?;
    Ok(to.to_vec()?)
}

fn stretched<T: Number>(trial: &Trial, line: &[T], filter: Filter, outputs: u32) -> Check<Vec<T>> {
    let extents = [line.len() as u32, outputs].map(Extent::d1);
    resized(trial, line, SamplerDesc::new(filter).exact(), Resize::new(), extents)
}

fn texels(
    trial: &Trial,
    format: Format,
    line: &[[u8; 4]],
    sampler: SamplerDesc,
    outputs: u32,
) -> Check<Vec<[u8; 4]>> {
    let from = trial.device.texture_from(&TextureDesc::d2(line.len() as u32, 1, format), line)?;
    let to = trial.device.texture(&TextureDesc::d2(outputs, 1, format))?;
    trial.device.resize(&from, &sampler, &to)?;
    Ok(to.to_vec()?)
}

fn stripes(trial: &mut Trial) -> Check {
    let stripes = [0u8, 255, 0].repeat(6);
    // At the ends the filter loses a tap of weight 1 in 9, which lay on black.
    ensure_eq!(stretched(trial, &stripes, Filter::Linear, 6)?, [96, 85, 85, 85, 85, 96]);
    ensure_eq!(stretched(trial, &stripes, Filter::Box, 6)?, [85; 6]);
    ensure_eq!(
        resized(trial, &stripes, LINEAR, Resize::new().antialias(false), [18, 6].map(Extent::d1))?,
        [255; 6]
    );
    Ok(())
}

fn kept_axis(trial: &mut Trial) -> Check {
    let slices =
        |side: usize| [0u8, 100, 0, 100].into_iter().flat_map(|value| vec![value; side * side]).collect_vec();
    for filter in [Filter::Linear, Filter::Quintic, Filter::Lanczos] {
        let extents = [Extent::d3(16, 16, 4), Extent::d3(4, 4, 4)];
        ensure_eq!(resized(trial, &slices(16), SamplerDesc::new(filter), Resize::new(), extents)?, slices(4));
    }
    Ok(())
}

fn nearest(trial: &mut Trial) -> Check {
    for (n, m) in [(14, 23), (23, 14), (49, 3), (2, 4097), (30_001, 20_002)] {
        let ramp = (0..n as i32).collect_vec();
        let right = (0..m).map(|i| ((2 * u64::from(i) + 1) * n / (2 * u64::from(m))) as i32).collect_vec();
        ensure!(stretched(trial, &ramp, Filter::Nearest, m)? == right, "from {n} to {m}");
    }
    Ok(())
}

fn nan_beside_a_centre(trial: &mut Trial) -> Check {
    let line = [f32::NAN, 1.0, f32::NAN, 3.0, f32::NAN, 5.0, f32::NAN];
    for filter in [Filter::Linear, Filter::CatmullRom, Filter::Lanczos, Filter::BSpline] {
        let got = stretched(trial, &line, filter, 13)?;
        ensure!(got[6] == 3.0 && got[5].is_nan(), "{filter:?} gives {got:?}");
    }
    Ok(())
}

fn labels(trial: &mut Trial) -> Check {
    ensure_eq!(stretched(trial, &[0u8, 53, 17], Filter::Label, 9)?, [0, 0, 0, 53, 53, 53, 17, 17, 17]);
    ensure_eq!(
        stretched(trial, &[u64::MAX, u64::MAX - 1], Filter::Label, 3)?,
        [u64::MAX, u64::MAX - 1, u64::MAX - 1]
    );
    // At (2/3, 3/4) between the centres, the last texel has half of the weight, which ties with all the others.
    for (corner, right) in [(1, 1), (9, 5)] {
        let extents = [Extent::d2(2, 2), Extent::d2(6, 4)];
        let got =
            resized(trial, &[5i8, 5, 5, corner], SamplerDesc::new(Filter::Label), Resize::new(), extents)?;
        ensure_eq!(got[2 * 6 + 3], right);
    }
    Ok(())
}

fn alpha(trial: &mut Trial) -> Check {
    let (white, clear) = ([255; 4], [0, 0, 70, 0]);
    let got = texels(trial, Format::Rgba8UnormSrgb, &[white, clear], LINEAR.straight_alpha(), 4)?;
    // Where nothing is opaque, the colour is the plain one.
    ensure_eq!(got, [white, [255, 255, 255, 191], [255, 255, 255, 64], clear]);
    Ok(())
}

fn linear_light(trial: &mut Trial) -> Check {
    ensure_eq!(
        texels(trial, Format::Rgba8UnormSrgb, &[[0, 0, 0, 20], [255, 255, 255, 40]], LINEAR, 1)?,
        [[188, 188, 188, 30]]
    );
    Ok(())
}

fn no_data_plateau(trial: &mut Trial) -> Check {
    let (plateau, from) = ([f32::MIN; 40 * 30], Extent::d2(40, 30));
    let is_level = |values: &[f32]| values.iter().all(|value| (value / f32::MIN - 1.0).abs() < 2e-6);
    for (filter, to) in
        [Filter::Box, Filter::CatmullRom, Filter::Quintic].into_iter().cartesian_product([[33, 7], [70, 41]])
    {
        let got = resized(
            trial,
            &plateau,
            SamplerDesc::new(filter),
            Resize::new(),
            [from, Extent::d2(to[0], to[1])],
        )?;
        ensure!(is_level(&got), "{filter:?} to {to:?} gives {got:?}");
    }
    let plateau = trial.device.array_from(Axes::planar(1, 1, from), &plateau)?;
    let spline = trial.device.prefilter(&plateau, &SamplerDesc::new(Filter::BSpline))?;
    ensure!(is_level(&spline.coefficients().to_vec()?), "the prefilter overflows");
    Ok(())
}

fn ends_are_inside(trial: &mut Trial) -> Check {
    let constant = SamplerDesc::new(Filter::BSpline)
        .address(Address::MirrorAtCentre)
        .outside(Outside::FillBeyondCentres);
    for outputs in 2..40 {
        let extents @ [from, to] = [8, outputs].map(Extent::d1);
        let got = resized(
            trial,
            &[100u8; 8],
            constant,
            Resize::aligning_corners(from, to).antialias(false),
            extents,
        )?;
        ensure_eq!(got, vec![100; outputs as usize]);
    }
    // And the border is the border itself, though another axis blends.
    let (how, extents) =
        (Resize::new().scale([1.0, 0.7, 1.0]).offset([-2.0, 0.3, 0.0]), [Extent::d2(3, 9); 2]);
    let got = resized(trial, &[1f32; 27], constant.border([-1000.1f32; 4]), how, extents)?;
    ensure!(got.chunks(3).all(|row| row[..2] == [-1000.1; 2]), "the border is {got:?}");
    Ok(())
}

fn from_a_spline(trial: &mut Trial) -> Check {
    let (from, to, how) = (Extent::d3(9, 7, 1), Extent::d3(20, 5, 3), Resize::new().antialias(false));
    let data = (0..63).map(|_| trial.rng.uniform(0.0..1.0)).collect_vec();
    let image = trial.device.array_from(Axes::planar(1, 1, from), &data)?;
    for address in [Address::ClampToEdge, Address::ClampToBorder, Address::MirrorAtCentre] {
        let sampler = SamplerDesc::new(Filter::Quartic).address(address).border([0.5; 4]);
        let mut got = trial.device.array(Scalar::F32, Axes::planar(1, 1, to))?;
        trial.device.resize_with(&trial.device.prefilter(&image, &sampler)?, &sampler, &how, &mut got)?;
        let right = resized(trial, &data, sampler, how, [from, to])?;
        let worst =
            got.to_vec::<f32>()?.iter().zip(right).fold(0.0, |worst, (a, b)| (a - b).abs().max(worst));
        ensure!(worst < 1e-5, "with {address:?}, a spline resizes {worst} away from its image");
    }
    Ok(())
}

fn alpha_in_a_spline(trial: &mut Trial) -> Check {
    // Grey 0.75 where alpha is not 0, and grey 9 where it is.
    let (texels, axes) =
        ([0.75f32, 1.0, 0.75, 0.5, 9.0, 0.0, 0.75, 1.0], |n| Axes::interleaved(1, 2, Extent::d1(n)));
    let sampler = SamplerDesc::new(Filter::BSpline).exact().straight_alpha();
    let spline = trial.device.prefilter(&trial.device.array_from(axes(4), &texels)?, &sampler)?;
    let mut resized = trial.device.array(Scalar::F32, axes(3))?;
    trial.device.resize(&spline, &sampler, &mut resized)?;
    let sampled = trial.device.sample_to_vec(&spline, &sampler, &[0.5f32, 1.75, 3.25])?;
    let greys = resized
        .to_vec::<f32>()?
        .into_iter()
        .step_by(2)
        .chain(sampled.iter().map(|texel| texel[0]))
        .collect_vec();
    ensure!(greys.iter().all(|grey| (grey - 0.75).abs() < 1e-5), "the greys are {greys:?}");
    Ok(())
}

fn cube(trial: &mut Trial) -> Check {
    let faces = |side: u32| (1..=6u8).flat_map(|face| vec![40 * face; (side * side) as usize]).collect_vec();
    let from = trial.device.texture_from(&TextureDesc::cube(5, Format::R8Unorm), &faces(5))?;
    let to = trial.device.texture(&TextureDesc::cube(3, Format::R8Unorm))?;
    trial.device.resize(&from, &LINEAR, &to)?;
    ensure_eq!(to.to_vec::<u8>()?, faces(3));
    Ok(())
}

/// Longer than the weights that are made at once.
fn long_axis(trial: &mut Trial) -> Check {
    const LENGTH: u32 = 1_500_000;
    let line = (0..LENGTH).map(|i| (i % 251) as f32).collect_vec();
    let got =
        resized(trial, &line, LINEAR, Resize::new().antialias(false), [LENGTH, 2 * LENGTH].map(Extent::d1))?;
    let blends = |(a, b): (&f32, &f32)| [0.75 * a + 0.25 * b, 0.25 * a + 0.75 * b];
    ensure!(
        line.iter().tuple_windows().flat_map(blends).eq(got[1..got.len() - 1].iter().copied()),
        "enlarging"
    );

    // Each texel has two outputs' worth of weight.
    let (ones, axes) = (vec![1f32; got.len()], |length| Axes::planar(1, 1, Extent::d1(length)));
    let (upstream, mut sums) =
        (trial.device.array_from(axes(2 * LENGTH), &ones)?, trial.device.array(Scalar::F32, axes(LENGTH))?);
    trial.device.run(Operation::resize_backward(&upstream, &LINEAR, &Resize::new(), &mut sums)?)?;
    ensure!(sums.to_vec::<f32>()?.iter().all(|&sum| sum == 2.0), "its backward pass");

    // The prefilter of a line that repeats is its own transpose.
    let (cubic, from) = (
        SamplerDesc::new(Filter::BSpline).address(Address::Repeat),
        trial.device.array_from(axes(LENGTH), &line)?,
    );
    let got = trial.device.prefilter(&from, &cubic)?.coefficients().to_vec::<f32>()?;
    let smoothed = got.iter().tuple_windows().map(|(a, b, c)| (a + 4.0 * b + c) / 6.0);
    ensure!(smoothed.zip(&line[1..]).all(|(got, right)| (got - right).abs() < 1e-3), "prefiltering");
    trial.device.run(Operation::prefilter_backward(&from, &cubic, &Prefilter::new(), &mut sums)?)?;
    ensure!(sums.to_vec::<f32>()? == got, "the prefilter's backward pass");
    Ok(())
}

fn mean_of_a_million(trial: &mut Trial) -> Check {
    ensure_eq!(stretched(trial, &vec![60_001u16; 1_000_003], Filter::Box, 1)?, [60_001]);
    Ok(())
}

fn wide_integers(trial: &mut Trial) -> Check {
    ensure_eq!(stretched(trial, &[123_456_789i32; 9], Filter::BSpline, 14)?, [123_456_789; 14]);
    // An axis that is only shifted by whole texels is moved, with no `f64` between.
    let (line, how) = ([i64::MAX - 1, i64::MIN + 1, 7], Resize::new().offset([1.0, 0.0, 0.0]));
    let got = resized(
        trial,
        &line,
        SamplerDesc::new(Filter::Quintic).exact().fill(99_999_999.0),
        how,
        [Extent::d1(3); 2],
    )?;
    ensure_eq!(got, [i64::MIN + 1, 7, 99_999_999]);
    Ok(())
}

fn antialiased_warp(trial: &mut Trial) -> Check {
    // Stripes along x, in slices of two levels. The warp shrinks x three times, and swaps it with y.
    let (from, to) = (Extent::d3(36, 4, 2), Extent::d3(4, 12, 2));
    let data = [255u8, 30].into_iter().flat_map(|level| [0, level, 0].repeat(48)).collect_vec();
    let from = trial.device.texture_from(&TextureDesc::new(from, Format::R8Unorm), &data)?;
    let to = trial.device.texture(&TextureDesc::new(to, Format::R8Unorm))?;
    let turn = Transform::affine_2d([[0.0, 3.0, 0.0], [1.0, 0.0, 0.0]]);
    trial.device.warp_antialiased(&from, &LINEAR.exact(), &turn, &to)?;
    let got = to.to_vec::<u8>()?;
    ensure_eq!((&got[4..44], &got[52..92]), (&[85; 40][..], &[10; 40][..]));
    Ok(())
}

fn empty(trial: &mut Trial) -> Check {
    let array = |length| trial.device.array(Scalar::F32, Axes::planar(1, 1, Extent::d1(length)));
    trial.device.resize(&array(5)?, &LINEAR, &mut array(0)?)?;
    trial.device.resize(&array(0)?, &LINEAR, &mut array(0)?)?;
    trial.device.prefilter(&array(0)?, &SamplerDesc::new(Filter::BSpline))?;
    // No output, no gradient.
    let mut gradient = trial.device.array_from(Axes::planar(1, 1, Extent::d1(3)), &[7f32; 3])?;
    trial.device.run(Operation::resize_backward(&array(0)?, &LINEAR, &Resize::new(), &mut gradient)?)?;
    ensure_eq!(gradient.to_vec::<f32>()?, [0.0; 3]);
    Ok(())
}

fn refusals(trial: &mut Trial) -> Check {
    let array =
        |scalar, batch, length| trial.device.array(scalar, Axes::planar(batch, 2, Extent::d1(length)));
    let (from, mut to, plain) = (array(Scalar::F32, 1, 8)?, array(Scalar::F32, 1, 4)?, Resize::new());
    let (label, frame) = (SamplerDesc::new(Filter::Label), Frame::new(Extent::d1(64)));
    let refused = |operation: Result<Operation<'_>>, cause: &str| {
        let message = operation.err().map(|error| error.to_string()).unwrap_or_default();
        ensure!(message.contains(cause), "no {cause:?} in the error {message:?}");
        Check::Ok(())
    };
    refused(Operation::resize(&from, &label, &plain, &mut to), "not an integer")?;
    refused(Operation::resize(&from, &LINEAR, &plain.scale([f64::NAN; 3]), &mut to), "scale")?;
    refused(Operation::resize(&from, &LINEAR, &plain.offset([1e300; 3]), &mut to), "offset")?;
    refused(
        Operation::resize(&from, &LINEAR, &plain.tile([3, 0, 0], Extent::d1(6)), &mut to),
        "whole output",
    )?;
    refused(Operation::resize(from.view().in_frame(&frame), &LINEAR, &plain, &mut to), "lacks texels")?;
    refused(Operation::resize(&array(Scalar::F32, 3, 8)?, &LINEAR, &plain, &mut to), "entries")?;
    refused(Operation::resize(&array(Scalar::F32, 1, 0)?, &LINEAR, &plain, &mut to), "is empty")?;
    refused(Operation::resize(&from, &LINEAR, &plain, &mut to)?.accumulate(), "backward")?;
    refused(Operation::resize_backward(&from, &label, &plain, &mut to), "Label")?;
    refused(Operation::resize_backward(&from, &LINEAR.straight_alpha(), &plain, &mut to), "straight_alpha")?;
    refused(Operation::resize_backward(&from, &LINEAR, &plain, &mut array(Scalar::U8, 1, 4)?), "floats")?;
    refused(Operation::prefilter_into(&from, &LINEAR, &Prefilter::new(), &mut to), "coefficients' size")
}
