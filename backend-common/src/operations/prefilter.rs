//! The B-spline prefilter: a pass along each axis, strip by strip, so that the passes meet in the cache
//! and the scratch memory stays small.

use texelle_core::backend::{Frame, exact};
use texelle_core::{Error, Filter, Result, SamplerDesc, Source};

use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::storage::format_of;
use crate::storage::layout::Located;

static PREFILTER: Builtin = builtin!("prefilter", body: "prefilter.c");

/// How a group's threads share a tile of one pass.
#[derive(Clone, Copy)]
struct Tile {
    width: u32,
    rows: u32,
    /// The coefficients that each thread makes, one under another.
    span: u32,
}

impl Tile {
    /// The local memory for its texels, with the taps on both sides along the pass's axis.
    fn bytes(self, axis: usize, channels: u32) -> u32 {
        let halo = 2 * exact::PREFILTER_REACH as u32;
        let (across, down) = if axis == 0 { (halo, 0) } else { (0, halo) };
        (self.width + across) * (self.rows * self.span + down) * channels * 4
    }
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn prefilter(&self, from: Source<'_>, sampler: SamplerDesc, to: Source<'_>) -> Result<()> {
        let (from, format, [width, height, depth]) =
            (self.gpu.locate(from)?, format_of(&to), to.window().size);
        let axes = from.shape.dimensions();
        let padding = Frame::spline(from.extent(), &sampler).padding.map(|n| n as i32);
        let fetch = SamplerDesc::new(Filter::Nearest)
            .exact()
            .address_per_axis(sampler.address)
            .border(sampler.border);
        if axes == 1 {
            return self.prefilter_pass(0, from, fetch, [-padding[0], 0, 0], self.gpu.locate(to)?);
        }

        // A strip is narrow along x, which no later pass looks along, and has all of y and z, or some layers.
        let (strip_bytes, line) =
            (self.tuning().prefilter_strip_bytes, u64::from(height) * format.bytes() as u64);
        let slices = if axes == 3 {
            depth
        } else {
            (strip_bytes / (line * u64::from(width))).clamp(1, depth.into()) as u32
        };
        let columns = ((strip_bytes / (line * u64::from(slices)) / 32 * 32).max(8)).min(width.into()) as u32;
        let half = (line * u64::from(slices) * u64::from(columns)).next_multiple_of(256);
        let scratch = self.gpu.scratch(half * (axes as u64 - 1))?;
        let strip = |index: u64, size| {
            let too_long = || Error::unsupported("prefilter", "a row is too long");
            scratch.tight_part(index * half, size, format.into()).cast(format).ok_or_else(too_long)
        };
        // A later pass reads the border as the passes before have filtered it.
        let filtered = |fetch: SamplerDesc| fetch.border(fetch.border_f32().map(exact::prefilter_constant));
        for z in (0..depth).step_by(slices as usize) {
            for x in (0..width).step_by(columns as usize) {
                let size @ [w, _, d] = [columns.min(width - x), height, slices.min(depth - z)];
                let source_depth = if axes == 3 { from.size[2] } else { d };
                let target = self.gpu.locate(to.part([x, 0, z], size)?)?;
                let along_x = strip(0, [w, from.size[1], source_depth])?;
                let along_y = if axes == 3 { strip(1, [w, height, source_depth])? } else { target };
                self.prefilter_pass(0, from, fetch, [x as i32 - padding[0], 0, z as i32], along_x)?;
                self.prefilter_pass(1, along_x, filtered(fetch), [0, -padding[1], 0], along_y)?;
                if axes == 3 {
                    self.prefilter_pass(2, along_y, filtered(filtered(fetch)), [0, 0, -padding[2]], target)?;
                }
            }
        }
        Ok(())
    }

    /// Filters along one axis. Texel 0 of the target is centred on `offset` of the source.
    fn prefilter_pass(
        &self,
        axis: usize,
        from: Located<'_, D>,
        fetch: SamplerDesc,
        offset: [i32; 3],
        to: Located<'_, D>,
    ) -> Result<()> {
        let (device, channels) = (self.gpu.capabilities(), to.format().channels() as u32);
        self.with_largest_group(self.usual_threads(), |threads| {
            let (width, span) = match (to.size[1], channels) {
                (1, _) if axis == 0 => (threads, 1),
                (_, 1) if device.gpu => (threads.min(32), 8),
                _ => (threads.min(32), 1 + u32::from(device.gpu)),
            };
            let mut tile = Tile { width, rows: threads / width, span };
            while tile.bytes(axis, channels) > self.tuning().local_bytes && tile.width > 1 {
                tile = match tile.span {
                    1 => Tile { width: tile.width / 2, rows: tile.rows * 2, span: 1 },
                    span => Tile { span: span / 2, ..tile },
                };
            }
            let (mut groups, down) = (to.size, if axis == 2 { 2 } else { 1 });
            groups[0] = groups[0].div_ceil(tile.width);
            groups[down] = groups[down].div_ceil(tile.rows * tile.span);
            self.launch(&PREFILTER)
                .sampled("from", from, &fetch)
                .output("to", to)
                .scalar("offset", offset)
                .define("AXIS", axis)
                .define("CHANNELS", channels)
                .define("WIDTH", tile.width)
                .define("ROWS", tile.rows)
                .define("SPAN", tile.span)
                .group([threads, 1, 1])
                .try_run([groups[0].saturating_mul(threads), groups[1], groups[2]])
        })
    }
}
