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

/// The kernels of `kernels/operations/separable/`.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Plain,
    Down(March),
    /// With so many threads in a group.
    Across(March, u32),
}

/// A thread of a quick kernel marches `down` y or z, and makes blocks of so many `rows` in each of its `columns`.
#[derive(Clone, Copy, Debug)]
pub struct March {
    pub down: usize,
    pub rows: u32,
    pub columns: u32,
}

impl Step {
    pub fn plain(axis: usize) -> Self {
        Self { axes: ArrayVec::from_iter([axis]), route: Route::Plain }
    }

    /// Whether it makes a pass down the axis that it marches along, in blocks.
    pub fn blends_down(&self) -> bool {
        match self.route {
            Route::Plain => false,
            Route::Down(march) => self.axes.last() == Some(&march.down),
            Route::Across(..) => self.axes.len() == 2,
        }
    }

    /// What the table of one of its axes must have.
    pub fn extra(&self, axis: usize) -> Extra {
        match self.route {
            Route::Across(march, threads) if axis == 0 => Extra::Tiles(threads * march.columns),
            Route::Down(march) | Route::Across(march, _) if axis == march.down && self.blends_down() => {
                Extra::Blocks(march.rows)
            }
            _ => Extra::Nothing,
        }
    }
}

/// Chooses the steps of a blend.
pub struct Planner<'a> {
    pub plan: &'a Separable,
    pub tuning: &'a Tuning,
    /// The bytes of all values that a thread blends at a texel.
    pub texel_bytes: u32,
    /// The most threads in a group.
    pub threads: u32,
}

impl Planner<'_> {
    /// The steps for a piece of this size. Each takes as many passes as a kernel can.
    pub fn steps(&self, size: [u32; 3]) -> ArrayVec<Step, 3> {
        let plan = self.plan;
        let passes: ArrayVec<usize, 3> = plan.passes().collect();
        let stages: ArrayVec<[u32; 3], 4> = plan.stages(size).collect();
        let work = plan.work(size) * f64::from(plan.entries) * f64::from(plan.channels);
        let (mut steps, mut done) = (ArrayVec::new(), 0);
        while done < passes.len() {
            let mut ends = (done + 1..=passes.len()).rev();
            let mut quick = ends.clone().filter(|_| work >= self.tuning.separable_from_taps as f64);
            let quick = quick.find_map(|end| {
                Some((end, self.quick_route(&passes[done..end], stages[done], stages[end])?))
            });
            // Nested sums repeat work, which costs less than a launch while they are short.
            let short = ends.find(|&end| self.taps(&passes[done..end]) <= 64).unwrap_or(done + 1);
            let (end, route) = quick.unwrap_or((short, Route::Plain));
            steps.push(Step { axes: passes[done..end].iter().copied().collect(), route });
            done = end;
        }
        steps
    }

    /// The taps of an output on some axes together.
    fn taps(&self, axes: &[usize]) -> u64 {
        axes.iter().fold(1, |product: u64, &axis| product.saturating_mul(self.plan.lines[axis].taps()))
    }

    fn has_few_taps(&self, axes: &[usize]) -> bool {
        axes.iter().all(|&axis| self.taps(&[axis]) <= FEW_TAPS) && self.taps(axes) <= FEW_TAPS * FEW_TAPS
    }

    /// A weight costs as much to load as a texel does, so a thread uses each for as many columns as its registers
    /// allow. Long blocks hold many zeros, unless each texel has weight in most of their rows.
    fn march(&self, down: usize, axes: &[usize], has_columns: bool) -> March {
        let line = &self.plan.lines[down];
        let dense = !axes.contains(&down) || line.taps() as f64 >= 8.0 * line.scale();
        let rows = if dense && self.texel_bytes <= 8 { 8 } else { 4 };
        March { down, rows, columns: if has_columns { (16 / self.texel_bytes).max(1) } else { 1 } }
    }

    /// The route for some passes, from a box of the size `before` to one of the size `after`.
    fn quick_route(&self, axes: &[usize], before: [u32; 3], after: [u32; 3]) -> Option<Route> {
        let ((&last, others), width) = (axes.split_last()?, before[0].max(after[0]));
        // Blocks and tiles hold the weights of steady rows too.
        if width < 16 || axes.iter().any(|&axis| u64::from(after[axis]) * self.taps(&[axis]) > 1 << 21) {
            return None;
        }
        let idle = [1, 2].into_iter().find(|axis| !axes.contains(axis) && after[*axis] >= 4);
        if last != 0 {
            let march = self.march(last, axes, others.is_empty() && width >= 64);
            return self.has_few_taps(others).then_some(Route::Down(march));
        } else if self.has_few_taps(axes) {
            let single = March { down: 2, rows: 1, columns: 1 };
            return Some(Route::Down(idle.map_or(single, |down| self.march(down, axes, false))));
        }
        let march = self.march(others.first().copied().or(idle).filter(|_| others.len() < 2)?, axes, true);
        // A tile's columns should be several times those that one output reads.
        let wanted = u64::from(width).min(512.max(4 * self.taps(&[0]))) as u32;
        let wanted =
            wanted.div_ceil(march.columns).next_power_of_two().clamp(self.threads.min(32), self.threads);
        let bytes = |threads: u32| march.rows * self.texel_bytes * (threads * march.columns * 33 / 32 + 1);
        let threads = (0..4)
            .map(|halvings| wanted >> halvings)
            .find(|&threads| bytes(threads) <= self.tuning.local_bytes)?;
        let fits = u64::from(before[0]).min(2 * self.taps(&[0])) <= u64::from(threads * march.columns);
        fits.then_some(Route::Across(march, threads))
    }
}
