//! `copy/store/` and `copy/convert/`: rounding into each format, and from one format to another.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use crate::cover::Traits;
use crate::failure::Check;
use crate::fixtures::*;
use crate::trial::Trial;
use crate::{Case, Coverage, oracle};

const TARGETS: [Place; 5] = [Place::Texture, Place::Level, Place::Region, Place::Volume, Place::View];

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let stores = iproduct!(storable_formats(), TARGETS);
    let stores = coverage.choose(stores, |&(format, place)| Traits {
        paired: [format_class(format), place as u8],
        single: [Some(format as u16)],
    });
    let stores = stores.into_iter().map(|(format, place)| {
        Case::new(format!("copy/store/{format}/{place}"), move |trial| store(trial, format, place))
    });

    let pairs = iproduct!(Format::ALL.iter().copied(), storable_formats()).filter(|(from, to)| from != to);
    let pairs = coverage.choose(pairs, |&(from, to)| {
        let is_signed = |format: Format| u16::from(format.encoding() == Encoding::Sint);
        let narrows = from.is_integer() && to.is_integer() && from.bits() == 32;
        let integers = narrows.then(|| 4 * is_signed(from) + 2 * is_signed(to) + u16::from(to.bits() == 32));
        Traits {
            paired: [],
            single: [Some(format_class(from).into()), Some(format_class(to).into()), integers],
        }
    });
    let pairs = pairs.into_iter().map(|(from, to)| {
        Case::new(format!("copy/convert/{from}/{to}"), move |trial| convert(trial, from, to))
    });
    stores.chain(pairs).collect()
}

/// Values on a code, halfway between two, just off halfway, out of range, and not numbers.
fn hard_value(rng: &mut Rng, format: Format, channel: usize) -> f32 {
    let unit = oracle::unit(format, channel) as f32;
    let halfway = match format.encoding() {
        Encoding::Float => {
            let below = rng.below(0x7bff) as u16;
            (f16::from_bits(below).to_f32() + f16::from_bits(below + 1).to_f32()) / 2.0
        }
        Encoding::Srgb if channel < 3 => rng.pick(backend::exact::srgb_thresholds()),
        _ if format.is_integer() => rng.below(1 << format.bits().min(22)) as f32 + 0.5,
        _ => (rng.below(unit as u32) as f32 + 0.5) / unit,
    };
    let magnitude = match rng.below(8) {
        0 | 1 => halfway,
        2 => rng.pick(&[halfway.next_up(), halfway.next_down()]),
        3 => rng.pick(&[
            0.0,
            0.5,
            1.0,
            1.5,
            2.5,
            300.0,
            65519.0,
            65520.0,
            2_147_483_648.0,
            4_294_967_296.0,
            1e30,
        ]),
        4 if rng.one_in(2) => rng.pick(&[f32::NAN, f32::INFINITY]),
        _ => halfway * rng.uniform(0.5..1.1),
    };
    if rng.one_in(4) { -magnitude } else { magnitude }
}

fn store(trial: &mut Trial, format: Format, place: Place) -> Check {
    let shapes = Shape::ALL.iter().copied().filter(|&shape| place.holds(shape, format)).collect_vec();
    let shape = trial.rng.pick(&shapes);
    let mut stored = 0;
    while stored < 1000 {
        let size = awkward_size(&mut trial.rng, shape);
        stored += size.iter().product::<u32>();
        let values =
            (0..4 * size.iter().product::<u32>() as usize).map(|i| hard_value(&mut trial.rng, format, i % 4));
        let values = Grid::new(Format::Rgba32Float, size, values.flat_map(f32::to_le_bytes).collect());
        expect_conversion(trial, shape, (values, Place::Texture), (format, place))?;
    }
    Ok(())
}

fn convert(trial: &mut Trial, from: Format, to: Format) -> Check {
    let shape = trial.rng.pick(Shape::ALL);
    let mut place = |format| {
        trial.rng.pick(&TARGETS.into_iter().filter(|place| place.holds(shape, format)).collect_vec())
    };
    let (source, target) = (place(from), place(to));
    for _ in 0..4 {
        let texels = random_levels(&mut trial.rng, shape, from, false, Content::Wild).remove(0);
        expect_conversion(trial, shape, (texels, source), (to, target))?;
    }
    Ok(())
}

fn expect_conversion(
    trial: &mut Trial,
    shape: Shape,
    (texels, from): (Grid, Place),
    (format, to): (Format, Place),
) -> Check {
    let (size, given, levels) = (texels.size, texels.format(), [texels]);
    trial.scene = format!("{size:?} texels of a {shape} {from}, to a {to}");
    let (image, source) = (trial.image(shape, &levels), Placed::new(trial, from, shape, &levels)?);
    let mut target = Placed::blank(trial, to, shape, format, size)?;
    trial.device.convert(source.source()?, target.target()?)?;

    let loaded = &image.levels[0].texels;
    let allowed =
        loaded.iter().map(|texel| oracle::convert(given, format, texel.value, texel.allowed())).collect_vec();
    trial.expect(&target.read(trial)?, &allowed, Precision::Exact, &|i| {
        format!("the source holds {:?}", loaded[i].value)
    })
}
