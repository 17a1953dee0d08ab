//! The operations. This module borrows their memory, and the ones below it are given grids.

mod backward;
mod banded;
mod convert;
mod copy;
mod mips;
mod points;
mod rearrange;
mod separable;
mod warp;

use texelle_core::backend::Operand::{Array, Texels};
use texelle_core::backend::{Fetch, Host, Op, Operand};
use texelle_core::{Coordinates, Error, Format, Precision, Result, Shape, Source};

pub use self::copy::decode_zero_blocks;
use self::points::Points;
use self::rearrange::rearrange;
use self::warp::Warp;
use crate::codec::Codec;
use crate::grid::{Grid, GridMut, Layout};
use crate::memory::{Access, Form, units};
use crate::positions::{Map, entry_axis};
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
    // SAFETY: as for `read`.
    let level_of = |from: &Operand<'_>, level| unsafe { access.elements(from, level) };
    let elements = |from: &Operand<'_>| level_of(from, 0);
    // SAFETY: as for `read`.
    let elements_mut = |to: &Operand<'_>| unsafe { access.elements_mut(to) };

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
        Op::Convert { from, to } if !Codec::new(format(&from)?).is_wide_integer() => {
            convert::convert(texels(&from)?, output(&to)?)
        }
        Op::Convert { from, to } => rearrange::<f32>(elements(&Texels(from))?, elements_mut(&Texels(*to))?),
        Op::Rearrange { from, to, keeps_bits } => {
            let (mut source, mut target) = (elements(&from)?, elements_mut(&to)?);
            match (from, to) {
                (Array(_), Texels(_)) if from.shape().dimensions() < 3 => {
                    source = source.with_z_and_batch_swapped()
                }
                (Texels(_), Array(_)) if to.shape().dimensions() < 3 => {
                    target = target.with_z_and_batch_swapped()
                }
                _ => {}
            }
            if let ((Array(array), _) | (_, Array(array)), true) = ((from, to), keeps_bits) {
                (source, target) = (source.as_numbers(array.scalar), target.into_numbers(array.scalar));
            }
            if op.needs_doubles() {
                rearrange::<f64>(source, target)
            } else {
                rearrange::<f32>(source, target)
            }
        }
        Op::Sample { from, sampler, points, coordinates, lod, fetch, to } => {
            let image = &Image::new(&from, (sampler, coordinates), fetch, |level| level_of(&from, level))?;
            let points =
                Points { image, records: elements(&points)?, lod, entry_axis: entry_axis(&from, &to) };
            match (sampler.precision, op.has_double_positions()) {
                (Precision::Double, _) => points.sample::<f64, f64>(elements_mut(&to)?),
                (_, true) => points.sample::<f64, f32>(elements_mut(&to)?),
                _ => points.sample::<f32, f32>(elements_mut(&to)?),
            }
        }
        Op::Warp { from, sampler, mapping, to } => {
            let image = &Image::new(&from, (sampler, Coordinates::Texels), Fetch::Value, |level| {
                level_of(&from, level)
            })?;
            let warp =
                Warp { image, map: &Map::new(mapping, &from, &to, elements)?, axes: to.shape().dimensions() };
            match (sampler.precision, op.has_double_positions()) {
                (Precision::Double, _) => warp.run::<f64, f64>(elements_mut(&to)?),
                (_, true) => warp.run::<f64, f32>(elements_mut(&to)?),
                _ => warp.run_single(elements_mut(&to)?),
            }
        }
        // SAFETY: the operation is valid, and these are its locks.
        Op::Backward(adjoint) => unsafe { backward::run(&adjoint, &access) },
        Op::Generate { chain, filter, alpha_weighted } => {
            let (codec, layered) = (Codec::new(format(&chain)?), chain.window().shape != Shape::D3);
            (1..chain.window().levels).try_for_each(|level| {
                let from = read(&chain, level - 1, Form::Texels)?;
                let reduction = mips::Reduction { from, codec, layered, filter, alpha_weighted };
                reduction.run(write(&chain, level, Form::Texels)?)
            })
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
