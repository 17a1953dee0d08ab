//! `array/`, `label/` and `alpha/`: strided arrays, and the filters, edges and maps that came with them.

mod moves;
mod pairs;
mod places;
mod same_bits;
mod sizes;
mod worked;

use texelle_core::*;

use crate::failure::Check;
use crate::fixtures::{Layout, Numbers, Stored};
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let groups = [pairs::cases, moves::cases, same_bits::cases, sizes::cases, worked::cases];
    groups.into_iter().flat_map(|group| group(coverage)).collect()
}

/// Warps numbers that lie in a layout into a planar array with the lengths and type of `to`.
fn warped<'a>(
    trial: &mut Trial,
    (layout, from): (Layout, &Numbers),
    sampler: &SamplerDesc,
    map: impl Into<Map<'a>>,
    to: &Numbers,
) -> Check<Result<Numbers>> {
    let source = Stored::new(trial, layout, from.clone())?;
    let mut target = Stored::blank(trial, Layout::Planar, to.clone())?;
    let ran = trial.device.warp(source.input()?, sampler, map.into(), target.output(Rounding::TiesToEven)?);
    let got = target.read(trial)?;
    Ok(ran.map(|()| got))
}
