//! Resizing, the prefilter and their backward passes: a banded matrix for each axis, applied tile by tile.

mod blend;
mod ends;
mod pick;
mod sums;
mod transpose;

use std::array;
use std::ops::Range;
use std::sync::OnceLock;

use texelle_core::Result;
use texelle_core::backend::{Band, Method, Operand, Separable};

use crate::elements::{Elements, ElementsMut};
use crate::lanes::Float;
use crate::memory::Access;
use crate::threads::thread_count;

/// One tile of the target, and the rows of the matrices that make it.
#[derive(Clone, Copy)]
struct Tile<'a> {
    plan: &'a Separable,
    from: Elements<'a>,
    bands: [&'a Band; 3],
    /// Where the reach of each starts in the source.
    starts: [usize; 3],
}

impl Tile<'_> {
    /// The source's index of a texel of an axis's reach.
    #[inline]
    fn source_index(&self, axis: usize, index: usize) -> usize {
        let columns = self.plan.lines[axis].columns() as usize;
        let index = self.starts[axis] + index;
        (if index < columns { index } else { index - columns }).min(self.from.size()[axis] - 1)
    }
}

/// # Safety
///
/// The arguments are those of the operation that `access` has locked.
pub unsafe fn run(access: &Access<'_>, from: &Operand<'_>, plan: &Separable, to: &Operand<'_>) -> Result<()> {
    let layered = |operand: &Operand<'_>| matches!(operand, Operand::Texels(_)) && plan.entries > 1;
    // SAFETY: validation keeps the source apart from the target.
    let target = unsafe { access.elements_mut(to)? };
    let mut target = if layered(to) { target.with_z_and_batch_swapped() } else { target };
    // SAFETY: as for the target. The source is not empty unless the target is.
    let source = unsafe { access.elements(from, 0)? };
    let source = if layered(from) { source.with_z_and_batch_swapped() } else { source };
    plan.pieces().try_for_each(|piece| {
        let start = [piece[0].start, piece[1].start, piece[2].start, 0].map(|n| n as usize);
        let size = [piece[0].len(), piece[1].len(), piece[2].len(), plan.entries as usize];
        let to = target.part(start, size);
        if plan.double {
            run_piece::<f64>(source, plan, piece, to)
        } else {
            run_piece::<f32>(source, plan, piece, to)
        }
    })
}

fn run_piece<R: Float>(
    from: Elements<'_>,
    plan: &Separable,
    piece: [Range<u32>; 3],
    mut to: ElementsMut<'_>,
) -> Result<()> {
    let size = piece.clone().map(|range| range.len() as u32);
    let work = |size| plan.work(size) * f64::from(plan.channels);
    // Tiles are small enough for every thread to have a few, but not so small that starting one counts.
    let share = (work(size) * f64::from(plan.entries) / (4 * thread_count()) as f64).max(4e6);
    let fits = |size| {
        let moves = matches!(plan.method, Method::Move | Method::Vote);
        (moves || blend::fits::<R>(&from, plan, size)) && (thread_count() == 1 || work(size) <= share)
    };
    let shape @ [x, y, z] = plan.cut(size, [32, 16, 1], fits);
    let entries = (4e6 / work(shape)).clamp(1.0, plan.entries.into()) as usize;
    let cost = work(shape) / (f64::from(x) * f64::from(y) * f64::from(z));

    // The first tile to need a band makes it.
    let bands: [Vec<OnceLock<Band>>; 3] =
        array::from_fn(|axis| (0..size[axis].div_ceil(shape[axis])).map(|_| OnceLock::new()).collect());
    to.for_tiles([x as usize, y as usize, z as usize, entries], cost.ceil() as usize, &|to| {
        let bands: [&Band; 3] = array::from_fn(|axis| {
            let start = to.start()[axis] as u32;
            let rows = plan.rows(axis, start..start + to.size()[axis] as u32);
            bands[axis][((start - piece[axis].start) / shape[axis]) as usize]
                .get_or_init(|| plan.lines[axis].band(rows))
        });
        let starts = array::from_fn(|axis| plan.stored(axis, bands[axis].reach) as usize);
        let tile = Tile { plan, from, bands, starts };
        match plan.method {
            Method::Blend | Method::Sum => blend::blend::<R>(tile, to),
            Method::Move | Method::Vote => {
                pick::pick::<R>(tile, to);
                Ok(())
            }
        }
    })
}
