//! `array/copy/` and `array/convert/`: between layouts, types and texels.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use crate::cover::Traits;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::scalar::{self, Allowance};
use crate::oracle::{self, Interval};
use crate::trial::Trial;
use crate::{Case, Coverage};

/// Where conversions go wrong: ties, the ends of each type, and what no `f32` holds.
const AWKWARD: [f64; 22] = [
    0.5,
    1.5,
    2.5,
    -0.5,
    -2.5,
    0.499_999_999_999,
    -0.0,
    127.5,
    -128.5,
    255.5,
    32767.5,
    65519.9,
    65520.0,
    16_777_217.0,
    2_147_483_647.5,
    4_294_967_296.0,
    9_223_372_036_854_775_808.0,
    -1e19,
    1e39,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let copies =
        coverage.choose(Scalar::ALL, |scalar| Traits { paired: [], single: [Some(scalar.bytes() as u16)] });
    let pairs = iproduct!(Scalar::ALL, Scalar::ALL).filter(|(from, to)| from != to);
    let pairs = coverage.choose(pairs, |&(from, to)| {
        let kind = |scalar: Scalar| u16::from(scalar.is_integer()) + 2 * u16::from(scalar.bytes() == 8);
        Traits { paired: [], single: [from as u16, to as u16, 4 * kind(from) + kind(to)].map(Some) }
    });
    let copy = |scalar| Case::new(format!("array/copy/{scalar}"), move |trial| copy(trial, scalar));
    let convert =
        |(from, to)| Case::new(format!("array/convert/{from}/{to}"), move |trial| convert(trial, from, to));
    let others =
        [Case::new("array/copy/texel-as-bytes", texel_as_bytes), Case::new("array/convert/formats", formats)];
    copies.into_iter().map(copy).chain(pairs.into_iter().map(convert)).chain(others).collect()
}

/// Lengths that both layouts hold.
fn random_lengths(rng: &mut Rng, scalar: Scalar, layouts: [Layout; 2], dimensions: usize) -> Numbers {
    let batch = if layouts.iter().all(|layout| layout.has_batch(dimensions)) { 1 + rng.below(3) } else { 1 };
    let channels = if layouts.iter().any(|layout| layout.is_texels()) { 3 } else { rng.pick(&[1, 3, 4, 9]) };
    Numbers::zeros(scalar, batch, channels, Extent::new(output_size(rng, dimensions), dimensions))
}

/// Every bit arrives, between each two layouts of which one is an array.
fn copy(trial: &mut Trial, scalar: Scalar) -> Check {
    let layouts = iproduct!(Layout::ALL, Layout::ALL).filter(|&(from, to)| {
        to != Layout::Broadcast
            && !(from.is_texels() && to.is_texels())
            && from.holds(scalar)
            && to.holds(scalar)
    });
    for ((from, to), dimensions) in layouts.zip((1..=3).cycle()) {
        let lengths = random_lengths(&mut trial.rng, scalar, [from, to], dimensions);
        trial.scene =
            format!("{} × {} × {}, from {from} to {to}", lengths.batch, lengths.extent, lengths.channels);
        let (source, mut target) =
            (Stored::blank(trial, from, lengths.clone())?, Stored::blank(trial, to, lengths)?);
        trial.device.copy(source.input()?, target.output(Rounding::TiesToEven)?)?;
        let allowed = source.numbers.bits.iter().map(|&bits| Allowance::OneOf(vec![bits])).collect_vec();
        trial.expect_numbers(&target.read(trial)?, &allowed, &|_, _, _| "a copy".into())?;
    }
    Ok(())
}

fn convert(trial: &mut Trial, from: Scalar, to: Scalar) -> Check {
    let mut rounds = vec![[Layout::Planar; 2], [Layout::Interleaved, Layout::Planar], [Layout::Reversed; 2]];
    rounds.push([Layout::Broadcast, Layout::Sliced]);
    let with_texels =
        trial.rng.pick(&[[Layout::Texture, Layout::Sliced], [Layout::Reversed, Layout::Texture]]);
    rounds.extend((with_texels[0].holds(from) && with_texels[1].holds(to)).then_some(with_texels));
    for (round, layouts) in rounds.into_iter().enumerate() {
        let rng = &mut trial.rng;
        let mut numbers = random_lengths(rng, from, layouts, 1 + round % 3).random(rng, Content::Wild);
        for bits in &mut numbers.bits {
            *bits = if rng.one_in(3) {
                scalar::element(from, rng.pick(&AWKWARD), Rounding::TiesToEven)
            } else {
                *bits
            };
        }
        let rounding = if round % 2 == 1 { Rounding::TiesAway } else { Rounding::TiesToEven };
        trial.scene = format!("round {round}: {layouts:?}, {rounding:?}");
        let mut target = Stored::blank(trial, layouts[1], Numbers { scalar: to, ..numbers.clone() })?;
        let source = Stored::new(trial, layouts[0], numbers)?;
        let ran = trial.device.convert(source.input()?, target.output(rounding)?);
        if trial.unless_refused([from, to].contains(&Scalar::F64), ran)?.is_some() {
            let allowed =
                |&bits: &u64| Allowance::of_elements(from, to, [scalar::converted(from, bits, to, rounding)]);
            trial.expect_numbers(
                &target.read(trial)?,
                &source.numbers.bits.iter().map(allowed).collect_vec(),
                &|entry, at, channel| {
                    format!("it was {}", scalar::Shown(from, source.numbers.get(entry, at, channel)))
                },
            )?;
        }
    }
    Ok(())
}

/// A copy lays the bytes of a texel of any format over an array's channels, and back.
fn texel_as_bytes(trial: &mut Trial) -> Check {
    let (format, size) = (Format::Rgb10a2Unorm, [7, 5, 3]);
    let texels = [Grid::noise(&mut trial.rng, format, size)];
    let source = Placed::new(trial, Place::Region, Shape::D2Array, &texels)?;
    let mut array =
        Stored::blank(trial, Layout::Reversed, Numbers::zeros(Scalar::U8, 3, 4, Extent::d2(7, 5)))?;
    trial.device.copy(source.source()?, array.view_mut()?)?;
    array.read(trial)?.to_grid().expect("the array", &texels[0])?;
    let mut target = Placed::blank(trial, Place::View, Shape::D3, format, size)?;
    trial.device.copy(array.view()?, target.target()?)?;
    target.read(trial)?.expect("the volume", &texels[0])
}

/// Formats that no array has are loaded and stored as between textures, and channels are dropped or filled in.
fn formats(trial: &mut Trial) -> Check {
    let size = [9, 6, 1];
    let texels = [random_texels(&mut trial.rng, Format::Bgra8UnormSrgb, size, Content::Finite)];
    let (image, source) =
        (trial.image(Shape::D2, &texels), Placed::new(trial, Place::Texture, Shape::D2, &texels)?);
    let mut array =
        Stored::blank(trial, Layout::Sliced, Numbers::zeros(Scalar::F32, 1, 2, Extent::new(size, 2)))?;
    trial.device.convert(source.source()?, array.view_mut()?)?;
    let loaded = image.levels[0].texels.iter().flat_map(|texel| texel.allowed().into_iter().take(2));
    let (got, allowed) = (array.read(trial)?, loaded.map(Allowance::Within).collect_vec());
    trial.expect_numbers(&got, &allowed, &|_, _, _| "a load of sRGB".into())?;

    let mut target = Placed::blank(trial, Place::Region, Shape::D2, Format::Rgba16Unorm, size)?;
    trial.device.convert(array.view()?, target.target()?)?;
    let stored =
        |two: &[f64]| oracle::store(Format::Rgba16Unorm, [two[0], two[1], 0.0, 1.0].map(Interval::of));
    let allowed = got.values().chunks(2).map(stored).collect_vec();
    trial.expect(&target.read(trial)?, &allowed, Precision::Exact, &|_| "a store of two channels".into())
}
