//! The B-spline prefilter: a pass along each axis, strip by strip, so that the passes meet in the cache
//! and the scratch memory stays small.

use std::sync::LazyLock;

use texelle_core::backend::{Frame, exact};
use texelle_core::{Device, Element, Error, Extent, Filter, Kernel, Result, SamplerDesc, Source, Target};

use super::{Builtins, builder, built, source};
use crate::Driver;
use crate::storage::{format_of, tight_part};

const CONSTANTS: [&str; 5] = ["AXIS", "CHANNELS", "WIDTH", "ROWS", "SPAN"];

static PREFILTER: LazyLock<Kernel> = LazyLock::new(|| {
    built(
        builder("prefilter", &CONSTANTS)
            .output("to")
            .scalar::<[i32; 3]>("offset")
            .body(source!("prefilter.c")),
    )
});

/// What a strip should take in each half of the scratch memory.
const STRIP_BYTES: u64 = 40 << 20;

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    pub fn prefilter(&self, from: Source<'_>, sampler: SamplerDesc, to: &mut Target<'_>) -> Result<()> {
        let (window, format, [width, height, depth]) = (*from.window(), format_of(to), to.window().size);
        let axes = window.shape.dimensions();
        let padding = Frame::spline(window.extent(), &sampler).padding.map(|n| n as i32);
        let fetch = SamplerDesc::new(Filter::Nearest)
            .exact()
            .address_per_axis(sampler.address)
            .border(sampler.border);
        if axes == 1 {
            return self.pass(0, from, fetch, [-padding[0], 0, 0], to.reborrow());
        }

        // A strip is narrow along x, which no later pass looks along, and has all of y and z, or some layers.
        let line = u64::from(height) * format.bytes() as u64;
        let slices = if axes == 3 {
            depth
        } else {
            (STRIP_BYTES / (line * u64::from(width))).clamp(1, depth.into()) as u32
        };
        let columns = ((STRIP_BYTES / (line * u64::from(slices)) / 32 * 32).max(8)).min(width.into()) as u32;
        let half = (line * u64::from(slices) * u64::from(columns)).next_multiple_of(256);
        let scratch = self.gpu.scratch(half * (axes as u64 - 1))?;
        let strip = |index: u64, size| {
            let too_long = || Error::unsupported("prefilter", "a row is too long");
            tight_part(&scratch, index * half, size, Element::Texel(format))
                .alias(format, index)
                .ok_or_else(too_long)
        };
        let again = |fetch: SamplerDesc| fetch.border(fetch.border_f32().map(exact::prefilter_constant));
        for z in (0..depth).step_by(slices as usize) {
            for x in (0..width).step_by(columns as usize) {
                let size @ [w, _, d] = [columns.min(width - x), height, slices.min(depth - z)];
                let source_depth = if axes == 3 { window.size[2] } else { d };
                let mut along_x = strip(0, [w, window.size[1], source_depth])?;
                self.pass(0, from, fetch, [x as i32 - padding[0], 0, z as i32], (&mut along_x).into())?;
                let target = to.part([x, 0, z], size)?;
                if axes == 2 {
                    self.pass(1, (&along_x).into(), again(fetch), [0, -padding[1], 0], target)?;
                } else {
                    let mut along_y = strip(1, [w, height, source_depth])?;
                    self.pass(
                        1,
                        (&along_x).into(),
                        again(fetch),
                        [0, -padding[1], 0],
                        (&mut along_y).into(),
                    )?;
                    self.pass(2, (&along_y).into(), again(again(fetch)), [0, 0, -padding[2]], target)?;
                }
            }
        }
        Ok(())
    }

    /// Filters along one axis. Texel 0 of the target is centred on `offset` of the source.
    fn pass(
        &self,
        axis: usize,
        from: Source<'_>,
        fetch: SamplerDesc,
        offset: [i32; 3],
        to: Target<'_>,
    ) -> Result<()> {
        let (mut groups, channels) = (to.window().size, format_of(&to).channels());
        let gpu = self.gpu.capabilities().gpu;
        let threads = self.gpu.default_group(Extent::d1(256), 256)[0];
        let (width, span) = match (groups[1], channels) {
            (1, _) if axis == 0 => (threads, 1),
            (_, 1) if gpu => (threads.min(32), 8),
            _ => (threads.min(32), 1 + u32::from(gpu)),
        };
        let (rows, down) = (threads / width, if axis == 2 { 2 } else { 1 });
        (groups[0], groups[down]) = (groups[0].div_ceil(width), groups[down].div_ceil(rows * span));
        let launch = self
            .device
            .launch(&PREFILTER)
            .sampled("from", from, &fetch)
            .output("to", to)
            .scalar("offset", offset);
        let constants = CONSTANTS.into_iter().zip([axis as u32, channels as u32, width, rows, span]);
        let launch = constants.fold(launch, |launch, (name, value)| launch.constant(name, value as i32));
        self.go(launch.group([threads, 1, 1]), [groups[0].saturating_mul(threads), groups[1], groups[2]])
    }
}
