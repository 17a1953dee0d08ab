//! Which kernels make the passes of a blend. Passes that share a kernel leave nothing in memory between them.

use arrayvec::ArrayVec;
use texelle_core::backend::Separable;

use super::tables::Extra;
use crate::tuning::Tuning;

/// A thread keeps the weights of a pass in registers if there are at most so many, and at most their square in all.
pub const FEW_TAPS: u64 = 4;

/// One kernel, and the axes of its passes in order.
#[derive(Clone, Debug)]
pub struct Step {
    pub axes: ArrayVec<usize, 3>,
    pub route: Route,
}

/// The kernels of `kernels/operations/separable/`. Two of them march `down` y or z, in blocks of so many `rows`.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Plain,
    Down { down: usize, rows: u32 },
    Across { down: usize, rows: u32, threads: u32, columns: u32 },
}

impl Step {
    pub fn plain(axis: usize) -> Self {
        Self { axes: ArrayVec::from_iter([axis]), route: Route::Plain }
    }

    /// Whether it makes a pass down the axis that it marches along, in blocks.
    pub fn blends_down(&self) -> bool {
        match self.route {
            Route::Plain => false,
            Route::Down { down, .. } => self.axes.last() == Some(&down),
            Route::Across { .. } => self.axes.len() == 2,
        }
    }

    /// What the table of one of its axes must have.
    pub fn extra(&self, axis: usize) -> Extra {
        match self.route {
            Route::Across { threads, columns, .. } if axis == 0 => Extra::Tiles(threads * columns),
            Route::Down { down, rows } | Route::Across { down, rows, .. }
                if axis == down && self.blends_down() =>
            {
                Extra::Blocks(rows)
            }
            _ => Extra::Nothing,
        }
    }
}

/// The steps for a piece of `size`, where a thread blends so many `values`, and a group has at most `threads`.
pub fn steps(
    plan: &Separable,
    size: [u32; 3],
    values: u32,
    threads: u32,
    tuning: &Tuning,
) -> ArrayVec<Step, 3> {
    let passes: ArrayVec<usize, 3> = plan.passes().collect();
    let stages: ArrayVec<[u32; 3], 4> = plan.stages(size).collect();
    let taps = |axis: usize| plan.lines[axis].taps();
    let product =
        |axes: &[usize]| axes.iter().fold(1u64, |product, &axis| product.saturating_mul(taps(axis)));
    let few = |axes: &[usize]| {
        axes.iter().all(|&axis| taps(axis) <= FEW_TAPS) && product(axes) <= FEW_TAPS * FEW_TAPS
    };
    let work = plan.work(size) * f64::from(plan.entries) * f64::from(plan.channels);
    let rows = if values == 1 { 8 } else { 4 };

    // The quick route for some passes, from a box of the size `before` to one of the size `after`.
    let route = |axes: &[usize], before: [u32; 3], after: [u32; 3]| {
        let (&last, others) = axes.split_last()?;
        // Blocks and tiles hold the weights of steady rows too.
        let held = axes.iter().all(|&axis| u64::from(size[axis]) * taps(axis) <= 1 << 21);
        let idle =
            [1, 2].into_iter().filter(|axis| !axes.contains(axis)).find(|&axis| after[axis] >= rows / 2);
        if work < tuning.separable_from_taps as f64 || !held || before[0].max(after[0]) < 16 {
            None
        } else if last != 0 {
            few(others).then_some(Route::Down { down: last, rows })
        } else if few(axes) {
            Some(idle.map_or(Route::Down { down: 2, rows: 1 }, |down| Route::Down { down, rows }))
        } else {
            let (down, columns) = (others.first().copied().or(idle).filter(|_| others.len() < 2)?, 8 / rows);
            let bytes = |threads: u32| {
                rows * values * (threads * columns * 33 / 32 + 1) * if plan.double { 8 } else { 4 }
            };
            let wanted = (before[0].max(after[0]).div_ceil(columns).next_power_of_two())
                .clamp(32.min(threads), threads);
            let threads = (0..4)
                .map(|halvings| wanted >> halvings)
                .find(|&threads| bytes(threads) <= tuning.local_bytes)?;
            let fits = u64::from(before[0]).min(2 * taps(0)) <= u64::from(threads * columns);
            fits.then_some(Route::Across { down, rows, threads, columns })
        }
    };

    let (mut steps, mut done) = (ArrayVec::new(), 0);
    while done < passes.len() {
        let mut ends = (done + 1..=passes.len()).rev();
        let quick =
            ends.clone().find_map(|end| Some((end, route(&passes[done..end], stages[done], stages[end])?)));
        // Nested sums repeat work, which costs less than a launch while they are short.
        let short = ends.find(|&end| product(&passes[done..end]) <= 64).unwrap_or(done + 1);
        let (end, route) = quick.unwrap_or((short, Route::Plain));
        steps.push(Step { axes: passes[done..end].iter().copied().collect(), route });
        done = end;
    }
    steps
}
