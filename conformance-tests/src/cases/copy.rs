//! `copy/`: random writes, reads, fills and copies on every shape and format, against a host model.

use std::array::from_fn;

use itertools::{Itertools, iproduct};
use texelle_core::*;

use crate::failure::{Check, Failure};
use crate::fixtures::*;
use crate::subject::{Subject, SubjectTexture};
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    let pairs = iproduct!(Shape::ALL, Format::ALL);
    let mut cases = pairs
        .map(|(&shape, &format)| {
            Case::new(format!("copy/{}/{format}", shape.name()), move |trial| shuffle(trial, shape, format))
        })
        .collect_vec();
    cases.push(Case::new("copy/faces", faces_by_name));
    cases.push(Case::new("copy/new-storage-is-zero", new_storage_is_zero));
    // Large enough to go round a staging ring, and with rows that no chunk of one ends on.
    for (shape, format, size) in [
        (Shape::D2, Format::Rgba8Unorm, [4099, 2051, 1]),
        (Shape::D2Array, Format::Rgb8Unorm, [1021, 1021, 5]),
        (Shape::D3, Format::R32Float, [509, 331, 211]),
    ] {
        cases.push(Case::new(format!("copy/large/{}/{format}", shape.name()), move |trial| {
            large(trial, shape, format, size)
        }));
    }
    cases
}

/// A box within a grid that starts on a block, and ends on one or at the grid's edge.
pub(super) fn random_box(rng: &mut Rng, grid: &Grid) -> ([u32; 3], [u32; 3]) {
    let step = [grid.element.block(), grid.element.block(), 1];
    let ranges: [_; 3] = from_fn(|a| {
        let blocks = grid.size[a].div_ceil(step[a]);
        let first = rng.below(blocks);
        let (first, end) =
            if rng.one_in(3) { (0, blocks) } else { (first, first + 1 + rng.below(blocks - first)) };
        first * step[a]..(end * step[a]).min(grid.size[a])
    });
    (from_fn(|a| ranges[a].start), from_fn(|a| ranges[a].len() as u32))
}

/// Host memory with gaps between rows and slices, and where each row of `size` starts in it.
fn strided(rng: &mut Rng, element: Element, size: [u32; 3]) -> (Vec<u8>, [usize; 2], Vec<usize>) {
    let [row, rows, slices] = element.span(size).map(|n| n as usize);
    let row_pitch = row + rng.pick(&[0, 0, 1, 7, 16]);
    let slice_pitch = row_pitch * rows + rng.pick(&[0, 0, 5, row_pitch]);
    let starts = iproduct!(0..slices, 0..rows).map(|(z, y)| z * slice_pitch + y * row_pitch).collect_vec();
    (rng.bytes(starts[starts.len() - 1] + row), [row_pitch, slice_pitch], starts)
}

/// Writes noise from strided host memory, and returns it.
pub(super) fn write_noise(trial: &mut Trial, to: Target<'_>) -> Check<Grid> {
    let (element, size) = (to.window().element, to.window().size);
    let (host, [row_pitch, slice_pitch], starts) = strided(&mut trial.rng, element, size);
    trial.device.run(Operation::write(HostData::strided(&host, row_pitch, slice_pitch), to)?)?;
    let row = element.span(size)[0] as usize;
    Ok(Grid::new(element, size, starts.iter().flat_map(|&start| &host[start..][..row]).copied().collect()))
}

/// Reads into strided host memory, whose gaps must stay as they were.
pub(super) fn expect_strided_read(trial: &mut Trial, from: Source<'_>, right: &Grid) -> Check {
    let (mut host, [row_pitch, slice_pitch], starts) = strided(&mut trial.rng, right.element, right.size);
    let mut wanted = host.clone();
    for (start, row) in starts.into_iter().zip(right.bytes.chunks(right.element.span(right.size)[0] as usize))
    {
        wanted[start..][..row.len()].copy_from_slice(row);
    }
    trial.device.run(Operation::read(from, HostDataMut::strided(&mut host, row_pitch, slice_pitch))?)?;
    let line = |bytes: Vec<u8>| Grid::new(Element::Plain(1), [bytes.len() as u32, 1, 1], bytes);
    line(host).expect(&format!("host memory with pitches {row_pitch} and {slice_pitch}"), &line(wanted))
}

/// Fills with one random element, and returns the result.
pub(super) fn fill_noise(trial: &mut Trial, to: Target<'_>) -> Check<Grid> {
    fn fill<const N: usize>(device: &Subject, to: Target<'_>, element: &[u8]) -> Check {
        Ok(device.run(Operation::fill(to, &<[u8; N]>::try_from(element)?)?)?)
    }
    let mut filled = Grid::zeros(to.window().element, to.window().size);
    let mut element = trial.rng.bytes(filled.element.bytes());
    if trial.rng.one_in(3) {
        // One byte repeated is a driver's own fill.
        element = vec![element[0]; element.len()];
    }
    macro_rules! by_size {
        ($($n:literal)*) => {
            match element.len() {
                $($n => fill::<$n>(&trial.device, to, &element),)*
                bytes => Err(Failure::new(format!("the suite has no fill of {bytes} bytes"))),
            }
        };
    }
    by_size!(1 2 3 4 5 6 8 12 16 24 200)?;
    filled.bytes = element.repeat(filled.bytes.len() / element.len());
    Ok(filled)
}

/// Other storage that a box can be copied to or from, in any format that is stored alike.
fn partner(trial: &mut Trial, shape: Shape, like: &Grid) -> Check<(Placed, Grid)> {
    let alike = |other: &Format| {
        (other.bytes(), other.is_compressed()) == (like.element.bytes(), like.element.block() > 1)
    };
    let format = trial.rng.pick(&Format::ALL.iter().copied().filter(alike).collect_vec());
    let format = if trial.rng.one_in(2) { like.format() } else { format };
    let flat = if like.size[2] == 1 { Shape::D2 } else { Shape::D2Array };
    let shape =
        if shape.is_cube() || trial.rng.one_in(2) { trial.rng.pick(&[flat, Shape::D3]) } else { shape };
    let places = [Place::Texture, Place::Level, Place::Region, Place::Volume, Place::View];
    // A region of blocks could end in the middle of one, which no copy may.
    let fits =
        |place: &Place| place.holds(shape, format) && !(format.is_compressed() && *place == Place::Region);
    let place = trial.rng.pick(&places.into_iter().filter(fits).collect_vec());
    trial.scene += &format!(", with a {shape} {format} {place}");
    let noise = [Grid::noise(&mut trial.rng, format, like.size)];
    Ok((Placed::new(trial, place, shape, &noise)?, noise.into_iter().next().expect("one level")))
}

fn shuffle(trial: &mut Trial, shape: Shape, format: Format) -> Check {
    let device = trial.device.clone();
    for is_chain in [false, true] {
        let desc = texture_desc(shape, awkward_size(&mut trial.rng, shape), format);
        let levels: Vec<SubjectTexture> = if is_chain {
            let chain = device.mip_chain(&desc, Levels::Full)?;
            (0..chain.levels()).map(|level| chain.level(level)).try_collect()?
        } else {
            vec![device.texture(&desc)?]
        };
        let mut model = levels.iter().map(|level| Grid::zeros(format, level.info().grid(0))).collect_vec();
        for step in 0..12 {
            let level = trial.rng.below(levels.len() as u32) as usize;
            let (origin, size) = random_box(&mut trial.rng, &model[level]);
            let action = ["write", "fill", "copy in", "read", "copy out", "copy within"][step % 6];
            trial.scene = format!(
                "{action} {size:?} at {origin:?} of level {level} of {}×{} in {} level(s)",
                desc.extent,
                desc.layers,
                levels.len()
            );
            let (mut whole, held) = (Target::from(&levels[level]), model[level].part(origin, size));
            let part = whole.part(origin, size)?;
            match action {
                "write" => model[level].put(origin, &write_noise(trial, part)?),
                "fill" => model[level].put(origin, &fill_noise(trial, part)?),
                "read" => expect_strided_read(trial, *part, &held)?,
                "copy in" => {
                    let (other, texels) = partner(trial, shape, &held)?;
                    device.copy(other.source()?, part)?;
                    model[level].put(origin, &texels);
                }
                "copy out" => {
                    let (mut other, _) = partner(trial, shape, &held)?;
                    device.copy(*part, other.target()?)?;
                    other.read(trial)?.expect("the copy", &held)?;
                }
                // To the corner of the same level if that is clear, or else of a larger one.
                _ if (0..2).all(|a| size[a].is_multiple_of(held.element.block())) => {
                    let to =
                        if (0..3).any(|a| origin[a] >= size[a]) { Some(level) } else { level.checked_sub(1) };
                    if let Some(to) = to {
                        device.copy(*part, Target::from(&levels[to]).part([0; 3], size)?)?;
                        model[to].put([0; 3], &held);
                    }
                }
                _ => {}
            }
            for (level, (texture, right)) in levels.iter().zip(&model).enumerate() {
                Grid::read(&device, texture)?.expect(&format!("level {level}"), right)?;
            }
        }
    }
    Ok(())
}

fn faces_by_name(trial: &mut Trial) -> Check {
    let cubes = trial.device.texture(&TextureDesc::cube_array(3, 2, Format::Rg8Uint))?;
    let mut right = Vec::new();
    for (layer, (index, face)) in iproduct!(0..2u8, (0..).zip(Face::ALL)) {
        cubes.region(Region::ALL.layer(layer.into()).face(face))?.fill_color([
            layer.into(),
            f32::from(index),
            0.0,
            0.0,
        ])?;
        right.extend([layer, index].repeat(9));
    }
    Grid::read(&trial.device, &cubes)?.expect("faces", &Grid::new(Format::Rg8Uint, [3, 3, 12], right))
}

/// Storage is dirtied and dropped first, since fresh pages are zero whatever a backend does.
fn new_storage_is_zero(trial: &mut Trial) -> Check {
    let device = trial.device.clone();
    for (_, format) in iproduct!(0..3, [Format::Rgba8Unorm, Format::Rgb16Float, Format::Bc1RgbaUnorm]) {
        let desc = TextureDesc::d3(37, 21, 5, format);
        let (texture, chain) = (device.texture(&desc)?, device.mip_chain(&desc, Levels::Full)?);
        let (levels, mut volume) =
            ([chain.level(0)?, chain.level(2)?], device.volume(desc.extent, format.decompressed())?);
        for target in [Target::from(&texture), (&levels[0]).into(), (&levels[1]).into(), (&mut volume).into()]
        {
            trial.scene = format!("{:?}", *target);
            Grid::read(&device, *target)?
                .expect("new storage", &Grid::zeros(target.window().element, target.window().size))?;
            write_noise(trial, target)?;
        }
    }
    Ok(())
}

/// Host to texture to volume to host, and then back through a view.
fn large(trial: &mut Trial, shape: Shape, format: Format, size: [u32; 3]) -> Check {
    let (device, texels) = (trial.device.clone(), Grid::noise(&mut trial.rng, format, size));
    let texture = device.texture_from(&texture_desc(shape, size, format), &texels.bytes)?;
    let mut volume = device.volume(Extent::new(size, 3), format)?;
    device.copy(&texture, &mut volume)?;
    Grid::read(&device, &volume)?.expect("the volume", &texels)?;

    let inner = [size[0] - 2, size[1] - 1, size[2]];
    device.copy(volume.view().sub([2, 1, 0], None)?, Target::from(&texture).part([0; 3], inner)?)?;
    expect_strided_read(trial, Source::from(&texture).part([0; 3], inner)?, &texels.part([2, 1, 0], inner))
}
