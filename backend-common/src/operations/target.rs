//! How threads share out a target and store to it, as `kernels/operations/target.h` takes it.

use std::array::from_fn;

use texelle_core::{Extent, Result, Rounding, Scalar, kernel_struct};

use super::{Builtin, Operations};
use crate::Driver;
use crate::compile::state::{bits_of, format_code};
use crate::launch::Launch;
use crate::storage::array::LocatedOperand;

kernel_struct! {
    /// What a thread needs to find its share of the target.
    struct Work {
        size: [i32; 3],
        channels: u32,
        first_batch: u32,
        /// The threads along z for each part of the channels of an entry.
        slices: u32,
        parts: u32,
        part_channels: u32,
    }
}

/// How a target's texels and channels are shared out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// The texels of each thread.
    pub span: [u32; 3],
    /// The best shape of a group, if the usual one is not.
    pub group: Option<[u32; 3]>,
    /// The rows that a quad lies on: four neighbouring threads, which share a pass through a texture unit.
    pub quad_rows: u32,
    /// The neighbouring threads that take turns at the channels of a texel, four at a time.
    pub sharers: u32,
    /// The most channels of a texel that they take between them. It is a multiple of four.
    pub part_channels: u32,
}

impl Tiling {
    /// A texel to a thread.
    pub const PLAIN: Self = Self { span: [1; 3], group: None, quad_rows: 1, sharers: 1, part_channels: 32 };
}

/// What becomes of a source's texel on its way to the target.
#[derive(Clone, Copy)]
pub(super) enum Passage {
    /// It is filtered or converted as a value, or as a derivative of these orders.
    Blended([u8; 3]),
    /// It is taken as it is, and keeps its bits if the target's type allows. So does this border.
    Picked([f64; 4]),
}

/// The two ends of a kernel that uses `target.h`.
pub(super) struct Ends<'a, D: Driver> {
    pub from: LocatedOperand<'a, D>,
    pub to: LocatedOperand<'a, D>,
    pub passage: Passage,
}

impl<D: Driver> Ends<'_, D> {
    /// Whether texels reach the target with no arithmetic.
    pub fn moves(&self) -> bool {
        let alike = match (self.from.scalar(), self.to.scalar()) {
            (Some(from), Some(to)) => from == to || from.is_integer() && to.is_integer(),
            _ => self.from.format() == self.to.format(),
        };
        alike && matches!(self.passage, Passage::Picked(_))
    }

    /// The border as the target's bits, with the channels that the source lacks set.
    fn fill(&self) -> [u64; 4] {
        let Passage::Picked(border) = self.passage else { return [0; 4] };
        let rounding =
            if let LocatedOperand::Array(to) = &self.to { to.rounding } else { Rounding::TiesToEven };
        let (scalar, channels) = (self.to.scalar().unwrap_or(Scalar::F32), self.from.channels() as usize);
        from_fn(|c| bits_of(scalar, if c < channels { border[c] } else { f64::from(c == 3) }, rounding))
    }

    fn declare<'l>(&'l self, launch: &mut Launch<'l, D>) {
        let code = |end: &LocatedOperand<'_, D>| end.scalar().map_or(-1, |scalar| scalar as i32);
        let orders = if let Passage::Blended(orders) = self.passage { orders } else { [0; 3] };
        // Any order past a filter's degree gives zero.
        let [x, y, z] = orders.map(|order| order.min(6));
        match &self.to {
            LocatedOperand::Texels(to) => launch.output("to", *to),
            LocatedOperand::Array(to) => launch.strided_mut("to", to),
        }
        .scalar("fill", self.fill())
        .define("TO_ARRAY", self.to.format().is_none())
        .define("TO_FORMAT", self.to.format().map_or(0, format_code))
        .define("TO_SCALAR", code(&self.to))
        .define("FROM_SCALAR", code(&self.from))
        .define("FROM_CHANNELS", self.from.channels().min(4))
        .define("Z_IS_ENTRY", self.to.format().is_some() && self.from.dimensions() < 3)
        .define("PICKS", matches!(self.passage, Passage::Picked(_)))
        .define("MOVES", self.moves())
        .define("ORDER_X", x)
        .define("ORDER_Y", y)
        .define("ORDER_Z", z);
    }
}

impl<D: Driver> Operations<'_, D> {
    /// Runs a kernel over all of a target. `declare` adds all that it takes besides `target.h`, the source first.
    pub(super) fn run_over<'l>(
        &'l self,
        kernel: &'static Builtin,
        ends: &'l Ends<'l, D>,
        tiling: Tiling,
        declare: impl Fn(&mut Launch<'l, D>),
    ) -> Result<()> {
        let (size, channels, batch) = (ends.to.size(), ends.to.channels(), ends.to.batch());
        let [across, down, slices] = from_fn(|axis| size[axis].div_ceil(tiling.span[axis]));
        // Threads are counted in an `int` on each axis.
        let fit = |threads: u32, factor: u32| if factor <= Extent::MAX_AXIS / threads { factor } else { 1 };
        let (quad_rows, sharers) = (fit(across, tiling.quad_rows), fit(across, tiling.sharers));
        let parts = fit(slices, channels.div_ceil(tiling.part_channels));
        let part_channels = if parts == 1 { channels } else { tiling.part_channels };
        let most_entries = Extent::MAX_AXIS / (slices * parts);

        for first_batch in (0..batch).step_by(most_entries as usize) {
            let work =
                Work { size: size.map(|n| n as i32), channels, first_batch, slices, parts, part_channels };
            let mut launch = self.launch(kernel);
            declare(&mut launch);
            ends.declare(&mut launch);
            launch
                .scalar("work", work)
                .define("QUAD_ROWS", quad_rows)
                .define("SHARERS", sharers)
                .define("MANY_CHANNELS", channels > 4)
                .define("PARTS", parts > 1)
                .define("SLABS", batch > 1 || parts > 1)
                .define("SLICES", slices > 1 || batch == 1 && parts == 1);
            match tiling.group {
                Some(group) => launch.prefer_group(group),
                None if ends.to.format().is_none() => launch.prefer_width(super::ALONG_ROWS),
                None => &mut launch,
            };
            let deep = slices * parts * most_entries.min(batch - first_batch);
            launch.run([across * quad_rows * sharers, down.div_ceil(quad_rows), deep])?;
        }
        Ok(())
    }
}
