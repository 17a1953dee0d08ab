//! `volume/`: nested views against a host model, resizing, casts, and sampling in place.

use std::array::from_fn;

use itertools::Itertools;
use texelle_core::backend::{Fetch, Lod};
use texelle_core::*;

use super::copy::{expect_strided_read, fill_noise, random_box, write_noise};
use crate::failure::{Check, ensure_eq};
use crate::fixtures::*;
use crate::subject::SubjectVolume;
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    let views = [1, 2, 3, 4, 5, 8, 12, 16, 24, 200].map(|bytes| {
        Case::new(format!("volume/views/{bytes}-byte"), move |trial| {
            (0..12).try_for_each(|_| shuffle(trial, Element::Plain(bytes)))
        })
    });
    let others = [
        Case::new("volume/thin-box", thin_box),
        Case::new("volume/resize", resize),
        Case::new("volume/cast", cast),
        Case::new("volume/sample/tight-rgb32float-rows", tight_rows),
        Case::new("volume/sample/base-offsets", base_offsets),
        Case::new("volume/sample/own-halves", own_halves),
    ];
    views.into_iter().chain(others).collect()
}

fn random_volume(trial: &mut Trial, element: Element, extent: Extent) -> Check<SubjectVolume> {
    let (desc, [row, rows, _]) = (VolumeDesc::new(extent, element), element.span(extent.to_array()));
    let row_pitch = row + u64::from(trial.rng.below(20));
    let desc = match trial.rng.below(3) {
        0 => desc,
        1 => desc.tight(),
        _ => desc.pitches(row_pitch, row_pitch * rows + trial.rng.pick(&[0, 3, row_pitch])),
    };
    Ok(trial.device.volume_with(&desc)?)
}

/// Up to three views, each within the last, and where the model says that the innermost is.
fn nest<'a>(rng: &mut Rng, mut view: ViewMut<'a>) -> Check<(ViewMut<'a>, [u32; 3])> {
    let (mut origin, parent) = ([0; 3], view.extent());
    for _ in 0..rng.below(4) {
        let (offset, size) =
            random_box(rng, &Grid::new(view.element(), view.extent().to_array(), Vec::new()));
        view = view.sub(offset, (!rng.one_in(3)).then_some(Extent::new(size, 3)))?;
        origin = from_fn(|a| origin[a] + offset[a]);
    }
    ensure_eq!((view.offset(), view.parent_extent()), (origin, parent));
    Ok((view, origin))
}

fn shuffle(trial: &mut Trial, element: Element) -> Check {
    let (device, dimensions) = (trial.device.clone(), trial.rng.pick(&[1, 2, 3, 3]));
    let extent = Extent::new(
        [trial.rng.pick(&[1, 5, 16, 67, 130]), 1 + trial.rng.below(9), 1 + trial.rng.below(6)],
        dimensions,
    );
    let (mut volume, mut model) =
        (random_volume(trial, element, extent)?, Grid::zeros(element, extent.to_array()));
    for step in 0..12 {
        let (mut view, origin) = nest(&mut trial.rng, volume.view_mut())?;
        let (size, action) =
            (view.extent().to_array(), ["write", "fill", "read", "copy in", "copy out", "split"][step % 6]);
        trial.scene = format!(
            "{action} {size:?} at {origin:?} of {extent}, with pitches {} and {}",
            view.row_pitch(),
            view.slice_pitch()
        );
        let held = model.part(origin, size);
        match action {
            "write" => model.put(origin, &write_noise(trial, view.into())?),
            "fill" => model.put(origin, &fill_noise(trial, view.into())?),
            "read" => expect_strided_read(trial, (&view).into(), &held)?,
            "copy in" => {
                let noise = [Grid::noise(&mut trial.rng, element, size)];
                device.copy(Placed::new(trial, Place::View, Shape::D3, &noise)?.source()?, view)?;
                model.put(origin, &noise[0]);
            }
            "copy out" => {
                let mut other = Placed::new(trial, Place::View, Shape::D3, &[Grid::zeros(element, size)])?;
                device.copy(&view, other.target()?)?;
                other.read(trial)?.expect("the copy", &held)?;
            }
            // Halves along x or y interleave in memory, though they share no element.
            _ => {
                let axis = trial.rng.pick(&Axis::ALL);
                let (mut half, mut there) = (size, origin);
                half[axis as usize] /= 2;
                there[axis as usize] += half[axis as usize];
                if half[axis as usize] > 0 {
                    let (low, high) = view.view_mut().split_at(axis, half[axis as usize])?;
                    device.copy(&low, high.sub([0; 3], Extent::new(half, 3))?)?;
                    model.put(there, &held.part([0; 3], half));
                }
            }
        }
        Grid::read(&device, &volume)?.expect("the volume", &model)?;
    }
    Ok(())
}

/// Many short rows, which a backend copies and fills with a kernel rather than through its driver.
fn thin_box(trial: &mut Trial) -> Check {
    let (device, thin) = (trial.device.clone(), Extent::d3(8, 150, 150));
    let mut model = Grid::noise(&mut trial.rng, Format::R32Float, [40, 152, 151]);
    let mut volume = device.volume_from(Extent::new(model.size, 3), Format::R32Float, &model.bytes)?;
    let (left, right) = volume.view_mut().split_at(Axis::X, 20)?;
    let mut left = left.sub([3, 1, 0], thin)?;
    device.copy(&left, right.sub([5, 2, 1], thin)?)?;
    model.put([25, 2, 1], &model.part([3, 1, 0], thin.to_array()));
    model.put([3, 1, 0], &fill_noise(trial, (&mut left).into())?);
    Grid::read(&device, &volume)?.expect("the volume", &model)
}

fn resize(trial: &mut Trial) -> Check {
    let mut model = Grid::noise(&mut trial.rng, Element::of::<f64>(), [9, 5, 4]);
    let mut volume = trial.device.volume_from(Extent::d3(9, 5, 4), model.element, &model.bytes)?;
    for size in [[70, 3, 5], [4, 8, 2], [9, 5, 4]] {
        trial.device.resize_volume(&mut volume, Extent::new(size, 3))?;
        let kept = model.part([0; 3], from_fn(|a| size[a].min(model.size[a])));
        model = Grid::zeros(model.element, size);
        model.put([0; 3], &kept);
        Grid::read(&trial.device, &volume)?.expect("the resized volume", &model)?;
    }
    Ok(())
}

/// A view is sampled and stored to in the format it was cast to, not in its volume's.
fn cast(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let mut words =
        device.volume_from(Extent::d1(2), Element::of::<u32>(), &[1f32.to_bits(), 3f32.to_bits()])?;
    let sampler = device.sampler(&SamplerDesc::linear().exact())?;
    ensure_eq!(
        device.sample_to_vec(words.view().cast(Format::R32Float)?, &sampler, &[1.0])?,
        [[2.0, 0.0, 0.0, 1.0]]
    );
    let bytes = device.volume_from(Extent::d1(2), Format::R8Uint, &[7u8, 9])?;
    device.convert(&bytes, words.view_mut().cast(Format::R32Float)?)?;
    ensure_eq!(words.to_vec::<u32>()?, [7f32.to_bits(), 9f32.to_bits()]);
    Ok(())
}

fn expect_in_place(trial: &mut Trial, view: View<'_>, texels: Grid, round: u32) -> Check {
    let image = trial.image(Source::from(view).window().shape, &[texels]);
    let sampler = vary_sampler(&mut trial.rng, SamplerDesc::linear(), round % ROUNDS);
    let query = Scatter { rng: &mut trial.rng, image: &image, sampler: &sampler }.query(
        48,
        Lod::Fixed(0.0),
        Fetch::Value,
    );
    trial.expect_samples(view.into(), &image, &sampler, &query)
}

fn tight_rows(trial: &mut Trial) -> Check {
    for width in 1..=65 {
        trial.scene = format!("width {width}");
        let texels = random_texels(&mut trial.rng, Format::Rgb32Float, [width, 3, 1], Content::Finite);
        let mut volume =
            trial.device.volume_with(&VolumeDesc::new(Extent::d2(width, 3), Format::Rgb32Float).tight())?;
        volume.write(&texels.bytes)?;
        expect_in_place(trial, volume.view(), texels, width)?;
    }
    Ok(())
}

/// Views that start on and off the alignments that texture units ask of linear memory.
fn base_offsets(trial: &mut Trial) -> Check {
    let texels = random_texels(&mut trial.rng, Format::R32Float, [256, 6, 1], Content::Finite);
    let volume = trial.device.volume_from(Extent::d2(256, 6), Format::R32Float, &texels.bytes)?;
    let starts = [0, 4, 32, 256, 512].into_iter().cartesian_product([Extent::d1(37), Extent::d2(37, 4)]);
    for ((bytes, extent), round) in starts.cartesian_product(0..ROUNDS) {
        trial.scene = format!("a {extent} view, {bytes} bytes into a row");
        let origin = [bytes / 4, round % 2, 0];
        expect_in_place(
            trial,
            volume.view().sub(origin, extent)?,
            texels.part(origin, extent.to_array()),
            round,
        )?;
    }
    Ok(())
}

/// One launch reads one half of a volume and writes the other, and the next sees what it wrote.
fn own_halves(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let mut volume = device.volume_from(Extent::d2(4, 1), Format::R32Float, &[1f32, 3.0, 0.0, 0.0])?;
    let (mut left, mut right) = volume.view_mut().split_at(Axis::X, 2)?;
    let (sampler, shift) =
        (device.sampler(&SamplerDesc::linear().exact())?, Transform::translation([0.5, 0.0, 0.0]));
    device.warp(&left, &sampler, &shift, &mut right)?;
    device.warp(&right, &sampler, &shift, &mut left)?;
    ensure_eq!(volume.to_vec::<f32>()?, [2.5, 3.0, 2.0, 3.0]);
    Ok(())
}
