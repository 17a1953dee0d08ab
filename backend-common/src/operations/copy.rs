//! `copy`, `fill` and `convert`, each by the quickest route that keeps every bit.

use texelle_core::backend::chunks;
use texelle_core::{Element, Encoding, Format, Result, Source};

use super::{ALONG_ROWS, Builtin, Operations, builtin};
use crate::storage::layout::Located;
use crate::storage::{Part, format_of};
use crate::{Driver, Memory};

static COPY: Builtin = builtin!("copy", body: "copy.c");
static FILL: Builtin = builtin!("fill", body: "fill.c");
static CONVERT: Builtin = builtin!("convert", helpers: ["transfer.h"], body: "convert.c");

/// The format of plain integers with texels of so many bytes.
fn bits_format(bytes: u64) -> Option<Format> {
    let bits = 8 << (bytes | 4).trailing_zeros();
    Format::from_channels(usize::try_from(bytes * 8 / bits).ok()?, bits as u32, Encoding::Uint)
}

/// Texels in a buffer as plain integers.
fn as_bits<'a, D: Driver>(part: &Part<'a, D>) -> Located<'a, D> {
    let bits = bits_format(part.element.bytes() as u64).and_then(|format| part.cast(format));
    bits.unwrap_or_else(|| unreachable!("every texel has the size of some integer format"))
}

/// The scratch memory that a box passes through, in chunks if it is large.
pub(super) fn scratch_bytes(size: [u32; 3], element: Element) -> u64 {
    element.span(size).iter().product::<u64>().clamp(64 << 10, 16 << 20).next_power_of_two()
}

/// The macro `INTEGERS` of `transfer.h`: the source's encoding if both formats are integers.
fn integers(from: Format, to: Format) -> i32 {
    if from.is_integer() && to.is_integer() { from.encoding() as i32 } else { -1 }
}

impl<D: Driver> Operations<'_, D> {
    /// Whether kernels can be used on a part at all.
    fn can_compile_for(&self, part: &Part<'_, D>) -> bool {
        self.gpu.capabilities().compiler.is_some()
            && part.handle.storage.blocks.is_none()
            && part.element.block() == 1
    }

    /// Whether a kernel should reach a part in place. For an image that takes a variant of its own, so it
    /// must be large, and the kernel must keep its bits.
    fn suits_a_kernel(&self, part: &Part<'_, D>) -> bool {
        let Memory::Image(_, desc) = part.handle.memory() else { return self.can_compile_for(part) };
        self.can_compile_for(part)
            && self.gpu.capabilities().lossless.contains(desc.format)
            && part.span().iter().product::<u64>() >= self.tuning().copy_by_kernel_from_bytes
    }

    pub(super) fn copy(&self, from: Source<'_>, to: Source<'_>) -> Result<()> {
        let (a, b) = (Part::<D>::of(&from)?, Part::<D>::of(&to)?);
        let (span, buffers, images) =
            (a.span(), a.in_buffer() && b.in_buffer(), !a.in_buffer() && !b.in_buffer());
        let on_host = a.handle.storage.blocks.is_some() || b.handle.storage.blocks.is_some();
        let alike =
            !on_host && if images { a.stored() == b.stored() } else { !a.is_widened() && !b.is_widened() };

        let contiguous = buffers && a.place.is_tight(span) && b.place.is_tight(span);
        let same_image = images && from.info().allocation == to.info().allocation;
        if !contiguous && !same_image && self.suits_a_kernel(&a) && self.suits_a_kernel(&b) {
            // Between buffers, the widest unit that divides every row will do, whatever the element.
            let widest = 1 << (a.alignment() | b.alignment() | span[0]).trailing_zeros();
            if let Some(unit) = bits_format(if buffers { widest } else { a.element.bytes() as u64 })
                && let (Some(from), Some(to)) = (self.in_units(from, unit)?, self.in_units(to, unit)?)
            {
                return self.copy_by_kernel(from, to);
            }
        }
        // NVIDIA's drivers copy the wrong texels between layers of one image.
        let one_call = alike && !same_image && self.gpu.is_one_call(a.place, b.place, span);
        if !buffers && !one_call && self.can_compile_for(&a) && self.can_compile_for(&b) {
            return self.copy_through_scratch(&a, &b);
        }
        if alike && !same_image {
            self.copy_by_driver(&a, &b)
        } else {
            self.when_running(|| self.gpu.copy_through_host(&from, &to))
        }
    }

    /// An image as it is, or a buffer as texels of `unit`. `None` if a row has too many of those to count.
    fn in_units<'a>(&self, source: Source<'a>, unit: Format) -> Result<Option<Located<'a, D>>> {
        let part = Part::of(&source)?;
        if part.in_buffer() {
            return Ok(part.cast(unit));
        }
        // As a part, a cube is plain layers.
        self.gpu.locate(source.part([0; 3], part.size)?).map(Some)
    }

    /// Between parts of one size that store their elements alike.
    fn copy_by_driver(&self, a: &Part<'_, D>, b: &Part<'_, D>) -> Result<()> {
        // SAFETY: parts lie within their storage, and core has refused any overlap.
        self.when_running(|| unsafe {
            self.gpu.copy_by_driver(a.place, b.place, a.size, a.stored(), &[a.handle], &[b.handle])
        })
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
                (scratch.tight_part(0, size, a.stored()), scratch.tight_part(half, size, b.stored()));
            if !a.in_buffer() {
                self.copy_by_driver(&a, &out)?;
            }
            let (from, to) = (if a.in_buffer() { &a } else { &out }, if b.in_buffer() { &b } else { &back });
            self.copy_by_kernel(as_bits(from), as_bits(to))?;
            if !b.in_buffer() {
                self.copy_by_driver(&back, &b)?;
            }
        }
        Ok(())
    }

    fn copy_by_kernel(&self, from: Located<'_, D>, to: Located<'_, D>) -> Result<()> {
        let ([width, height, depth], bytes) = (to.size, to.element.bytes() as u32);
        // Where an image is written a texel at a time, neighbouring threads should write neighbouring texels.
        let has_runs = if to.in_image() { self.gpu.capabilities().raw_images } else { from.in_image() };
        let in_runs = has_runs && bytes.is_power_of_two();
        let mut launch = self.launch(&COPY);
        launch.loaded("from", from).output("to", to).define("IN_RUNS", in_runs);
        if in_runs {
            // An image interleaves its rows, so a warp of threads fills whole lines only if it spans several.
            launch.prefer_width(8).run([width.div_ceil(16 / bytes), height, depth])
        } else {
            launch.prefer_width(ALONG_ROWS).run(to.size)
        }
    }

    /// Copies a level's texels, decoded if compressed, into a buffer.
    pub fn pack(&self, from: Source<'_>, to: &Part<'_, D>) -> Result<()> {
        let part = Part::<D>::of(&from)?;
        if part.in_buffer() {
            self.copy_by_kernel(as_bits(&part), as_bits(to))
        } else if part.element.block() > 1
            && let Some(decoded) = to.cast(format_of(&from).decompressed())
        {
            self.convert(self.gpu.locate(from)?, decoded)
        } else {
            self.copy_part(&part, to)
        }
    }

    /// Between parts of one size and element, of which one is tight in a buffer.
    pub(super) fn copy_part(&self, a: &Part<'_, D>, b: &Part<'_, D>) -> Result<()> {
        if a.is_widened() || b.is_widened() {
            self.copy_through_scratch(a, b)
        } else {
            self.copy_by_driver(a, b)
        }
    }

    pub(super) fn fill(&self, to: Source<'_>, element: &[u8]) -> Result<()> {
        let part = Part::<D>::of(&to)?;
        let size = element.len() as u64;
        let widest = 1 << (part.alignment() | part.span()[0]).trailing_zeros();
        let units = bits_format(if 16 % size == 0 { size.max(widest) } else { size })
            .and_then(|unit| part.cast(unit));
        if !self.can_compile_for(&part) || part.in_buffer() && units.is_none() {
            return self.when_running(|| self.gpu.fill_window_from_host(&to, element));
        }
        if let Some(units) = units {
            return self.fill_by_kernel(units, element);
        }
        if self.suits_a_kernel(&part) {
            return self.fill_by_kernel(self.gpu.locate(to)?, element);
        }
        let (stored, bytes) = (part.stored(), scratch_bytes(part.size, part.stored()));
        let widened: [u8; 16] = std::array::from_fn(|i| element.get(i).copied().unwrap_or(0));
        let scratch = self.gpu.scratch(bytes)?;
        let line = scratch.tight_part(0, [(bytes / 16) as u32, 1, 1], Element::Plain(16));
        self.fill_by_kernel(as_bits(&line), &widened[..stored.bytes()])?;
        chunks(part.size, stored, bytes as usize).try_for_each(|(origin, size)| {
            self.copy_by_driver(&scratch.tight_part(0, size, stored), &part.sub(origin, size))
        })
    }

    /// Fills each of the target's texels with as many `element`s as it holds.
    fn fill_by_kernel(&self, to: Located<'_, D>, element: &[u8]) -> Result<()> {
        let unit = to.element.bytes();
        let bytes: [u8; 16] = std::array::from_fn(|i| if i < unit { element[i % element.len()] } else { 0 });
        let words: [u32; 4] = bytemuck::cast(bytes);
        self.launch(&FILL).output("to", to).scalar("bytes", words).prefer_width(ALONG_ROWS).run(to.size)
    }

    pub(super) fn convert(&self, from: Located<'_, D>, to: Located<'_, D>) -> Result<()> {
        self.launch(&CONVERT)
            .loaded("from", from)
            .output("to", to)
            .define("INTEGERS", integers(from.format(), to.format()))
            .prefer_width(ALONG_ROWS)
            .run(from.size)
    }
}
