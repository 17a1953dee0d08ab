//! `copy`, `fill` and `convert`, each by the quickest route that keeps every bit.

use std::sync::LazyLock;

use texelle_core::backend::chunks;
use texelle_core::{Device, Element, Encoding, Extent, Format, Kernel, Result, Source, Target};

use super::{Builtins, LOADS, builder, built, source};
use crate::storage::{Alias, Part};
use crate::storage::{format_of, tight_part};
use crate::{Driver, Language, Memory, Place};

static COPY: LazyLock<Kernel> =
    LazyLock::new(|| built(builder("copy", &["WIDE"]).output("to").body(source!("copy.c"))));
static FILL: LazyLock<Kernel> = LazyLock::new(|| {
    built(Kernel::builder("fill").output("to").scalar::<[u32; 4]>("bytes").body(source!("fill.c")))
});
static CONVERT: LazyLock<Kernel> = LazyLock::new(|| {
    built(
        builder("convert", &["INTEGERS"])
            .output("to")
            .helpers(source!("transfer.h"))
            .body(source!("convert.c")),
    )
});

/// Below this, the driver's copy to or from an image is as quick as a kernel, and needs no compiling.
const KERNEL_FROM: u64 = 1 << 20;

/// The format of plain integers with texels of so many bytes.
fn bits_format(bytes: u64) -> Option<Format> {
    let bits = if bytes.is_multiple_of(4) {
        32
    } else if bytes.is_multiple_of(2) {
        16
    } else {
        8
    };
    Format::from_channels(usize::try_from(bytes * 8 / bits).ok()?, bits as u32, Encoding::Uint)
}

/// Texels in a buffer as plain integers.
fn as_bits<D: Driver>(part: &Part<'_, D>, name: u64) -> Alias<D> {
    let alias = bits_format(part.element.bytes() as u64).and_then(|format| part.alias(format, name));
    alias.unwrap_or_else(|| unreachable!("every texel has the size of some integer format"))
}

/// The scratch memory that a box passes through, in chunks if it is large.
fn scratch_bytes(size: [u32; 3], element: Element) -> u64 {
    element.span(size).iter().product::<u64>().clamp(64 << 10, 16 << 20).next_power_of_two()
}

/// The constant `INTEGERS` of `transfer.h`.
pub(super) fn integers(from: &Source<'_>, to: &Source<'_>) -> i32 {
    if format_of(from).is_integer() && format_of(to).is_integer() {
        format_of(from).encoding() as i32
    } else {
        -1
    }
}

fn is_linear<D: Driver>(part: &Part<'_, D>) -> bool {
    matches!(part.place, Place::Buffer { .. })
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    /// Whether kernels can be used on a part at all.
    fn can_compile_for(&self, part: &Part<'_, D>) -> bool {
        self.gpu.capabilities().compiler.is_some()
            && part.handle.storage.blocks.is_none()
            && part.element.block() == 1
    }

    /// Whether a kernel should reach a part in place. For an image that takes a variant of its own, so it
    /// must be large, and the kernel must keep its bits.
    fn suits_a_kernel(&self, part: &Part<'_, D>) -> bool {
        let capabilities = self.gpu.capabilities();
        let Memory::Image(_, desc) = part.handle.memory() else { return self.can_compile_for(part) };
        let keeps_bits = capabilities.lossless.contains(desc.format);
        self.can_compile_for(part)
            && keeps_bits
            && capabilities.gpu
            && part.span().iter().product::<u64>() >= KERNEL_FROM
    }

    pub fn copy(&self, from: Source<'_>, to: &mut Target<'_>) -> Result<()> {
        let (a, b) = (Part::<D>::of(&from)?, Part::<D>::of(to)?);
        let (span, buffers, images) =
            (a.span(), is_linear(&a) && is_linear(&b), !is_linear(&a) && !is_linear(&b));
        let on_host = a.handle.storage.blocks.is_some() || b.handle.storage.blocks.is_some();
        let alike =
            !on_host && if images { a.stored() == b.stored() } else { !a.is_widened() && !b.is_widened() };

        let one_run = buffers && a.place.is_tight(span) && b.place.is_tight(span);
        let same_image = images && from.info().allocation == to.info().allocation;
        if !one_run
            && !same_image
            && self.suits_a_kernel(&a)
            && self.suits_a_kernel(&b)
            && self.copy_in_place(from, &a, to, &b)?
        {
            return Ok(());
        }
        // NVIDIA's drivers copy the wrong texels between layers of one image.
        let one_call = alike && !same_image && self.gpu.is_one_call(a.place, b.place, span);
        if !buffers && !one_call && self.can_compile_for(&a) && self.can_compile_for(&b) {
            return self.copy_through_scratch(&a, &b);
        }
        if alike && !same_image {
            self.copy_by_driver(&a, &b)
        } else {
            self.when_running(|| self.gpu.copy_through_host(&from, to))
        }
    }

    /// Between parts of one size that store their elements alike.
    fn copy_by_driver(&self, a: &Part<'_, D>, b: &Part<'_, D>) -> Result<()> {
        // SAFETY: parts lie within their storage, and core has refused any overlap.
        self.when_running(|| unsafe {
            self.gpu.copy_by_driver(a.place, b.place, a.size, a.stored(), &[a.handle], &[b.handle])
        })
    }

    /// Says whether it could: a row may have too many units for a kernel to count.
    fn copy_in_place(
        &self,
        from: Source<'_>,
        a: &Part<'_, D>,
        to: &mut Target<'_>,
        b: &Part<'_, D>,
    ) -> Result<bool> {
        // Between buffers, the widest unit that divides every row will do, whatever the element.
        let (buffers, widest) = (
            is_linear(a) && is_linear(b),
            1 << (a.alignment() | b.alignment() | a.span()[0]).trailing_zeros(),
        );
        let Some(unit) = bits_format(if buffers { widest } else { a.element.bytes() as u64 }) else {
            return Ok(false);
        };
        let (from_alias, mut to_alias) = (a.alias(unit, 0), b.alias(unit, 1));
        if is_linear(a) != from_alias.is_some() || is_linear(b) != to_alias.is_some() {
            return Ok(false);
        }
        let from = from_alias.as_ref().map_or_else(|| from.part([0; 3], a.size), |alias| Ok(alias.into()))?;
        self.launch_copy(from, to_alias.as_mut().map_or_else(|| to.reborrow(), Target::from), !buffers)?;
        Ok(true)
    }

    /// The driver moves images to and from tight scratch memory, and a kernel on buffers changes pitches and
    /// widths. That keeps every bit, and takes few variants.
    fn copy_through_scratch(&self, a: &Part<'_, D>, b: &Part<'_, D>) -> Result<()> {
        let widest = if a.stored().bytes() > b.stored().bytes() { a.stored() } else { b.stored() };
        let half = scratch_bytes(a.size, widest);
        let scratch = self.gpu.scratch(2 * half)?;
        for (origin, size) in chunks(a.size, widest, half as usize) {
            let (a, b) = (a.sub(origin, size), b.sub(origin, size));
            let (out, back) =
                (tight_part(&scratch, 0, size, a.stored()), tight_part(&scratch, half, size, b.stored()));
            if !is_linear(&a) {
                self.copy_by_driver(&a, &out)?;
            }
            let from = as_bits(if is_linear(&a) { &a } else { &out }, 0);
            self.launch_copy(
                (&from).into(),
                (&mut as_bits(if is_linear(&b) { &b } else { &back }, 1)).into(),
                false,
            )?;
            if !is_linear(&b) {
                self.copy_by_driver(&back, &b)?;
            }
        }
        Ok(())
    }

    fn launch_copy(&self, from: Source<'_>, to: Target<'_>, try_runs: bool) -> Result<()> {
        let ([width, height, depth], bytes) = (to.window().size, to.window().element.bytes() as u32);
        // OpenCL writes an image texel by texel, and neighbouring threads should write neighbouring texels.
        let scatters = self.gpu.capabilities().language == Language::OpenCl && self.is_tiled(&to);
        let wide = try_runs && !scatters && self.gpu.capabilities().gpu && bytes.is_power_of_two();
        let launch = self
            .device
            .launch(&COPY)
            .sampled("from", from, LOADS)
            .output("to", to)
            .constant("WIDE", i32::from(wide));
        if !wide {
            return self.stream(launch, [width, height, depth]);
        }
        // A tiled image interleaves its rows, so a warp writes whole sectors only if it spans several.
        let threads = [width.div_ceil(16 / bytes), height, depth];
        self.go(launch.group(self.gpu.default_group(Extent::new(threads, 3), 8)), threads)
    }

    /// Copies a level's texels, decoded if compressed, into a buffer.
    pub fn pack(&self, from: Source<'_>, to: &Part<'_, D>) -> Result<()> {
        let part = Part::<D>::of(&from)?;
        if is_linear(&part) {
            self.launch_copy((&as_bits(&part, 0)).into(), (&mut as_bits(to, 1)).into(), false)
        } else if part.element.block() > 1
            && let Some(mut decoded) = to.alias(format_of(&from).decompressed(), 1)
        {
            self.convert(from, &mut (&mut decoded).into())
        } else if part.is_widened() {
            self.copy_through_scratch(&part, to)
        } else {
            self.copy_by_driver(&part, to)
        }
    }

    pub fn fill(&self, to: &mut Target<'_>, element: &[u8]) -> Result<()> {
        let part = Part::<D>::of(to)?;
        let size = element.len() as u64;
        let widest = 1 << (part.alignment() | part.span()[0]).trailing_zeros();
        let alias = bits_format(if 16 % size == 0 { size.max(widest) } else { size })
            .and_then(|unit| part.alias(unit, 0));
        if !self.can_compile_for(&part) || is_linear(&part) && alias.is_none() {
            return self.when_running(|| self.gpu.fill_window_from_host(to, element));
        }
        if let Some(mut alias) = alias {
            return self.launch_fill((&mut alias).into(), element);
        }
        if self.suits_a_kernel(&part) {
            return self.launch_fill(to.reborrow(), element);
        }
        let (stored, bytes) = (part.stored(), scratch_bytes(part.size, part.stored()));
        let widened: [u8; 16] = std::array::from_fn(|i| element.get(i).copied().unwrap_or(0));
        let scratch = self.gpu.scratch(bytes)?;
        let line = tight_part(&scratch, 0, [(bytes / 16) as u32, 1, 1], Element::Plain(16));
        self.launch_fill((&mut as_bits(&line, 0)).into(), &widened[..stored.bytes()])?;
        chunks(part.size, stored, bytes as usize).try_for_each(|(origin, size)| {
            self.copy_by_driver(&tight_part(&scratch, 0, size, stored), &part.sub(origin, size))
        })
    }

    /// Fills each of the target's texels with as many `element`s as it holds.
    fn launch_fill(&self, to: Target<'_>, element: &[u8]) -> Result<()> {
        let (threads, unit) = (to.window().size, to.window().element.bytes());
        let bytes: [u8; 16] = std::array::from_fn(|i| if i < unit { element[i % element.len()] } else { 0 });
        self.stream(
            self.device.launch(&FILL).output("to", to).scalar::<[u32; 4]>("bytes", bytemuck::cast(bytes)),
            threads,
        )
    }

    pub fn convert(&self, from: Source<'_>, to: &mut Target<'_>) -> Result<()> {
        let launch = self.device.launch(&CONVERT).constant("INTEGERS", integers(&from, to));
        self.stream(launch.sampled("from", from, LOADS).output("to", to.reborrow()), from.window().size)
    }
}
