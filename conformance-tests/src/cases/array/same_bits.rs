//! `array/same-bits/`: two ways to ask for one thing.

use itertools::Itertools;
use texelle_core::backend::{Fetch, Frame, Lod};
use texelle_core::*;

use super::places::{Habits, Kind, Places};
use super::warped;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::{Float, Image};
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    let specs = [
        (Kind::Derivative, Filters::Quintic, Scalar::F16, 1),
        (Kind::Affine, Filters::Linear, Scalar::U8, 2),
        (Kind::Affine, Filters::BSpline, Scalar::F32, 3),
    ];
    let case = |(kind, filters, scalar, dimensions): (Kind, Filters, Scalar, usize)| {
        let name = format!("array/same-bits/texture/{kind}/{filters}/{dimensions}d/{scalar}");
        Case::new(name, move |trial| as_a_texture(trial, kind, filters, scalar, dimensions))
    };
    let others = [
        Case::new("array/same-bits/other-channels", other_channels),
        Case::new("array/same-bits/host-points", host_points),
        Case::new("array/same-bits/tiles", tiles),
    ];
    specs.map(case).into_iter().chain(others).collect()
}

/// An array gives what a texture with its data gives.
fn as_a_texture(trial: &mut Trial, kind: Kind, filters: Filters, scalar: Scalar, dimensions: usize) -> Check {
    let habits = Habits::new(&mut trial.rng, kind, dimensions).in_singles();
    for round in 0..8 {
        let rng = &mut trial.rng;
        let numbers =
            Numbers::zeros(scalar, 1, 3, Extent::new([13, 9, 5], dimensions)).random(rng, Content::Wild);
        let lengths =
            Numbers::zeros(Scalar::F32, 1, 3, Extent::new(output_size(rng, dimensions), dimensions));
        let sampler = vary_edges(rng, filters.sampler(Precision::Exact).border([0.3, -7.0, 1e9, 0.0]), round);
        trial.scene = format!("{sampler:?}");
        let places = Places::new(trial, &habits, &numbers, &lengths, false)?;
        let mut through = |layout: Layout| {
            let source = Stored::new(trial, layout, numbers.clone())?;
            let mut target = Stored::blank(trial, layout, lengths.clone())?;
            places.run(trial, source.input()?, &sampler, target.output(Rounding::TiesToEven)?)??;
            target.read(trial)
        };
        let (array, texture) = (through(Layout::Sliced)?, through(Layout::Texture)?);
        trial.expect_same("an array, against a texture", &array, &texture)?;
    }
    Ok(())
}

/// An array takes the first channels of a texture of any format, and gives a texture (0, 0, 0, 1) for the rest.
fn other_channels(trial: &mut Trial) -> Check {
    let (device, sampler, extent) = (trial.device.clone(), SamplerDesc::linear().exact(), Extent::d2(19, 11));
    let (matrix, size) = (Transform::rotation(extent, 0.3), extent.to_array());
    let texels = [random_texels(&mut trial.rng, Format::Rg8Snorm, size, Content::Finite)];
    let texture = Placed::new(trial, Place::Texture, Shape::D2, &texels)?;
    let mut between_texels = Stored::blank(trial, Layout::View, Numbers::zeros(Scalar::F32, 1, 3, extent))?;
    let mut array = Stored::blank(trial, Layout::Planar, Numbers::zeros(Scalar::F32, 1, 3, extent))?;
    device.warp(texture.source()?, &sampler, &matrix, between_texels.output(Rounding::TiesToEven)?)?;
    device.warp(texture.source()?, &sampler, &matrix, array.view_mut()?)?;
    array.read(trial)?.to_grid().expect("a texture into an array", &between_texels.read(trial)?.to_grid())?;

    let mut into_texels = |source: &Stored| {
        let mut target = Placed::blank(trial, Place::Region, Shape::D2, Format::Bgra8UnormSrgb, size)?;
        device.warp(source.input()?, &sampler, &matrix, target.target()?)?;
        target.read(trial)
    };
    into_texels(&array)?.expect("an array into a texture", &into_texels(&between_texels)?)
}

/// Points from the host fill a target in order, or one entry of it, which all then share. A volume of them is shared.
fn host_points(trial: &mut Trial) -> Check {
    let (device, sampler, line) = (trial.device.clone(), SamplerDesc::linear(), Extent::d1(40));
    let numbers = Numbers::zeros(Scalar::F32, 2, 5, Extent::d2(6, 7)).random(&mut trial.rng, Content::Finite);
    let image = Image::of_numbers(&numbers, 0, 0, Float::Single, |_| 0.0);
    let floats = Scatter { rng: &mut trial.rng, image: &image, sampler: &sampler }
        .query(80, Lod::Fixed(0.0), Fetch::Value)
        .records;
    let floats = floats.into_iter().map(|x| if x.is_finite() { x } else { 0.0 }).collect_vec();
    let (source, volume) = (
        Stored::new(trial, Layout::Planar, numbers)?,
        device.volume_from(line, Format::Rg32Float, &floats[..80])?,
    );
    for (given, batch) in
        [(Points::from(&floats), 2), (Points::from(&floats[..80]), 1), (Points::from(&volume), 1)]
    {
        let array = device.array_from(Axes::interleaved(batch, 2, line), &floats[..80 * batch as usize])?;
        let mut at = |points: Points<'_>| {
            let mut target = Stored::blank(trial, Layout::Planar, Numbers::zeros(Scalar::F32, 2, 5, line))?;
            device.sample(source.view()?, &sampler, points, target.view_mut()?)?;
            target.read(trial)
        };
        let (got, right) = (at(given)?, at(Points::from(&array))?);
        trial.expect_same("points that are no array, against an array of them", &got, &right)?;
    }
    Ok(())
}

/// A tile of the output, made from tiles of the source and of a coarse field, has the bits that it has in the whole.
fn tiles(trial: &mut Trial) -> Check {
    let (extent, grid, tile) = (Extent::d2(61, 47), Extent::d2(12, 10), Extent::d2(19, 13));
    let numbers = Numbers::zeros(Scalar::F32, 2, 5, extent).random(&mut trial.rng, Content::Finite);
    let shifts = (0..240).map(|_| random_shift(&mut trial.rng, 1.0).into()).collect_vec();
    let field = Stored::new(trial, Layout::Planar, Numbers::zeros(Scalar::F32, 1, 2, grid).holding(&shifts))?;
    let source = Stored::new(trial, Layout::Planar, numbers.clone())?;
    let matrices = [12.3, 11.0].map(|x| Transform::affine_2d([[0.9, 0.1, x], [-0.1, 0.9, 7.7]]));
    let (to_field, at) = (Transform::resize(grid, extent), [41, 19, 0]);
    // The tile's output reaches past the source's right edge, and the tiles that it reads end there.
    let (frame, field_frame) = (Frame::new(extent).at([44, 12, 0]), Frame::new(grid).at([5, 1, 0]));
    let part = source.view()?.sub(frame.origin, Extent::d2(17, 28))?.in_frame(&frame);
    let field_part = field.view()?.sub(field_frame.origin, Extent::d2(7, 8))?.in_frame(&field_frame);
    let map = |field| Map::from(&matrices).with_field(field).coarse(Filter::BSpline, &to_field);

    let quartic = SamplerDesc::new(Filter::Quartic).border([5.0; 4]);
    for sampler in
        [quartic, quartic.fill(7.0), quartic.address(Address::ClampToBorder), quartic.outside(Outside::Clamp)]
    {
        trial.scene = format!("{sampler:?}");
        let whole = warped(trial, (Layout::Planar, &numbers), &sampler, map(field.view()?), &numbers)??;
        let mut target = Stored::blank(trial, Layout::Planar, Numbers::zeros(Scalar::F32, 2, 5, tile))?;
        trial.device.warp(part, &sampler, map(field_part).at(at), target.view_mut()?)?;
        let got = target.read(trial)?;
        let bits = got.indices().map(|(entry, [x, y, z], c)| whole.get(entry, [x + at[0], y + at[1], z], c));
        trial.expect_same("a tile, against the whole", &got, &Numbers { bits: bits.collect(), ..got })?;
    }
    Ok(())
}
