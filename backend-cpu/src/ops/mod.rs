//! The operations. This module borrows their memory, and the ones below it are given grids.

mod banded;
mod batches;
mod convert;
mod copy;
mod mips;
mod points;
mod prefilter;
mod separable;
#[cfg(test)]
mod tests;
mod warp;

use texelle_core::backend::{Host, Matrices, Op, Operand::Texels};
use texelle_core::{Error, Format, Result, Shape, Source};

pub use self::copy::decode_zero_blocks;
use self::warp::{Map, Warp};
use crate::codec::Codec;
use crate::grid::{Grid, GridMut, Layout};
use crate::memory::{Access, Form, units};
use crate::sampling::Image;

/// Runs an operation to its end.
///
/// # Safety
///
/// An `Operation` could hold `op`.
pub unsafe fn run(op: Op<'_>) -> Result<()> {
    let access = Access::lock(&op)?;
    let (name, target) = (op.name(), op.targets().next());
    let unknown = || Error::unsupported(name, "this version of the CPU backend does not know how");

    // SAFETY: these two are given only the operation's own windows. Validation keeps its sources apart
    // from its target, and each level and form of the target is borrowed once at a time.
    let read = |from: &Source<'_>, level, form| unsafe { access.read(from, level, form) };
    // SAFETY: as for `read`.
    let write = |to: &Source<'_>, level, form| unsafe { access.write(to, level, form) };

    let format = |source: &Source<'_>| source.window().element.format().ok_or_else(unknown);
    let texels =
        |from: &Source<'_>| Ok::<_, Error>((read(from, 0, Form::Texels)?, Codec::new(format(from)?)));
    let output = |to: &Source<'_>| Ok::<_, Error>((write(to, 0, Form::Texels)?, Codec::new(format(to)?)));
    let image = |from: &Source<'_>, sampler| {
        Image::new(from, format(from)?, sampler, |level| read(from, level, Form::Texels))
    };

    match op {
        Op::Write { from, to } => {
            copy::copy(Grid::new(from.bytes, host_layout(&from, &to)), write(&to, 0, Form::Stored)?)
        }
        Op::Read { from, to } => {
            let layout = host_layout(&to, &from);
            copy::copy(read(&from, 0, Form::Stored)?, GridMut::new(to.bytes, layout))
        }
        Op::Copy { from, to } => copy::copy(read(&from, 0, Form::Stored)?, write(&to, 0, Form::Stored)?),
        Op::Fill { to, element } => copy::fill(element, write(&to, 0, Form::Stored)?),
        Op::Convert { from, to } => convert::convert(texels(&from)?, output(&to)?),
        Op::Sample {
            from: Texels(from),
            sampler,
            points: Texels(points),
            lod,
            fetch,
            to: Texels(to),
            ..
        } => {
            points::sample(&image(&from, sampler)?, read(&points, 0, Form::Stored)?, lod, fetch, output(&to)?)
        }
        Op::Warp { from: Texels(from), sampler, mapping, to: Texels(to) } => {
            let Matrices::One(transform) = mapping.matrices else { return Err(unknown()) };
            let rows = mapping.matrix(&transform, Texels(from).extent(), to.window().size).rows;
            let rows @ [x, y, z, w] = rows.map(|row| row.map(|m| m as f32));
            let map = match mapping.field {
                None if w == [0.0, 0.0, 0.0, 1.0] => Map::Affine([x, y, z]),
                None => Map::Projective(rows),
                Some(Texels(field)) => texels(&field).map(|(grid, codec)| Map::Field(grid, codec))?,
                _ => return Err(unknown()),
            };
            let (origin, axes) = (mapping.origin.map(|n| n as usize), to.window().shape.dimensions());
            Warp { image: &image(&from, sampler)?, map, origin, axes }.run(output(&to)?)
        }
        Op::Generate { chain, filter, alpha_weighted } => {
            let (codec, layered) = (Codec::new(format(&chain)?), chain.window().shape != Shape::D3);
            (1..chain.window().levels).try_for_each(|level| {
                let from = read(&chain, level - 1, Form::Texels)?;
                let reduction = mips::Reduction { from, codec, layered, filter, alpha_weighted };
                reduction.run(write(&chain, level, Form::Texels)?)
            })
        }
        Op::Prefilter { from, sampler, to } => {
            prefilter::prefilter(texels(&from)?, from.window().shape, &sampler, output(&to)?.0)
        }
        // SAFETY: these are the operation's own.
        Op::Separable { from, plan, to } => unsafe { banded::run(&access, &from, &plan, &to) },
        _ => Err(unknown()),
    }?;

    match target.and_then(|to| Some((to, compressed_format(&to)?))) {
        Some((to, format)) => copy::decode(format, read(&to, 0, Form::Stored)?, write(&to, 0, Form::Texels)?),
        None => Ok(()),
    }
}

fn compressed_format(source: &Source<'_>) -> Option<Format> {
    source.window().element.format().filter(|format| format.is_compressed())
}

fn host_layout<B>(host: &Host<B>, device: &Source<'_>) -> Layout {
    let window = device.window();
    let strides = [window.element.bytes(), host.row_pitch, host.slice_pitch];
    Layout { size: units(window.element, window.size), strides }
}
