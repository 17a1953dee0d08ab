//! The B-spline prefilter: a pass along each axis, strip by strip, so that the passes meet in the cache
//! and the scratch memory stays small.

use std::sync::LazyLock;

use texelle_core::backend::{Frame, exact};
use texelle_core::{Device, Element, Error, Filter, Kernel, Result, SamplerDesc, Source, Target};

use super::{Builtins, With, builder, built, source};
use crate::Driver;
use crate::gpu::{format_of, tight_part};

static PREFILTER: LazyLock<Kernel> = LazyLock::new(|| {
    built(
        builder("prefilter", &["AXIS", "SPAN"])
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
        let padding = Frame::spline(window.extent(), sampler.address).padding.map(|n| n as i32);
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
        let again = |fetch: SamplerDesc| fetch.border(fetch.border.map(exact::prefilter_constant));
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
        // A thread holds its span and 28 more texels in registers.
        let span = match (self.gpu.capabilities().gpu, axis, format_of(&to).channels()) {
            (false, ..) => 1,
            (true, 1.., 1) => 16,
            (true, ..) => 8,
        };
        let mut threads = to.window().size;
        threads[axis] = threads[axis].div_ceil(span);
        let launch = self
            .device
            .launch(&PREFILTER)
            .sampled("from", from, &With(fetch))
            .output("to", to)
            .scalar("offset", offset);
        self.stream(launch.constant("AXIS", axis as i32).constant("SPAN", span as i32), threads)
    }
}
