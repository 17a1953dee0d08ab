//! `copy`, `fill` and `convert`, each by the quickest route that keeps every bit.

use std::sync::LazyLock;

use texelle_core::{Device, Encoding, Format, Kernel, Result, Source, Target};

use super::{Builtins, LOADS, builder, built, source};
use crate::gpu::format_of;
use crate::storage::Part;
use crate::{Driver, Memory, Place};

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

/// The constant `INTEGERS` of `transfer.h`.
pub(super) fn integers(from: &Source<'_>, to: &Source<'_>) -> i32 {
    if format_of(from).is_integer() && format_of(to).is_integer() {
        format_of(from).encoding() as i32
    } else {
        -1
    }
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    /// Whether a kernel can move this part's elements with no change.
    fn kernel_keeps_bits(&self, part: &Part<'_, D>) -> bool {
        let capabilities = self.gpu.capabilities();
        let image_keeps_bits = |format: Format| {
            !format.is_compressed()
                && (format.encoding() != Encoding::Float || capabilities.float_images_keep_bits)
        };
        capabilities.compiler.is_some()
            && part.handle.storage.blocks.is_none()
            && !matches!(part.handle.memory(), Memory::Image(_, desc) if !image_keeps_bits(desc.format))
    }

    pub fn copy(&self, from: Source<'_>, to: &mut Target<'_>) -> Result<()> {
        let (a, b) = (Part::<D>::of(&from)?, Part::<D>::of(to)?);
        let (span, images) =
            (a.span(), [&a, &b].iter().filter(|part| matches!(part.place, Place::Image { .. })).count());
        let on_host = a.handle.storage.blocks.is_some() || b.handle.storage.blocks.is_some();
        let by_driver = !on_host
            && if images == 2 { a.stored() == b.stored() } else { !a.is_widened() && !b.is_widened() };
        let same_image = images == 2 && from.info().allocation == to.info().allocation;
        let by_kernel = !same_image && self.kernel_keeps_bits(&a) && self.kernel_keeps_bits(&b);

        let driver_is_quick = match images {
            0 => a.place.is_tight(span) && b.place.is_tight(span),
            _ => {
                self.gpu.is_one_call(a.place, b.place, span)
                    && (span.iter().product::<u64>() < KERNEL_FROM || !self.gpu.capabilities().gpu)
            }
        };
        if by_kernel && !(by_driver && driver_is_quick) && self.copy_by_kernel(from, &a, to, &b)? {
            return Ok(());
        }
        self.when_running(|| match by_driver {
            // SAFETY: core has checked the windows, and both ends store elements alike.
            true => unsafe {
                self.gpu.copy_by_driver(a.place, b.place, a.size, a.stored(), &[a.handle], &[b.handle])
            },
            false => self.gpu.copy_through_host(&from, to),
        })
    }

    /// Says whether it could: a row may have too many units for a kernel to count.
    fn copy_by_kernel(
        &self,
        from: Source<'_>,
        a: &Part<'_, D>,
        to: &mut Target<'_>,
        b: &Part<'_, D>,
    ) -> Result<bool> {
        let linear = |part: &Part<'_, D>| matches!(part.place, Place::Buffer { .. });
        // Between buffers, the widest unit that divides every row will do, whatever the element.
        let widest = 1 << (a.alignment() | b.alignment() | a.span()[0]).trailing_zeros();
        let Some(unit) = bits_format(if linear(a) && linear(b) { widest } else { a.element.bytes() as u64 })
        else {
            return Ok(false);
        };
        let (from_alias, mut to_alias) = (a.alias(unit, 0), b.alias(unit, 1));
        if linear(a) != from_alias.is_some() || linear(b) != to_alias.is_some() {
            return Ok(false);
        }
        let from = from_alias.as_ref().map_or_else(|| from.part([0; 3], a.size), |alias| Ok(alias.into()))?;
        self.launch_copy(
            from,
            to_alias.as_mut().map_or_else(|| to.reborrow(), Target::from),
            !(linear(a) && linear(b)),
        )?;
        Ok(true)
    }

    fn launch_copy(&self, from: Source<'_>, to: Target<'_>, try_runs: bool) -> Result<()> {
        let ([width, height, depth], bytes) = (to.window().size, to.window().element.bytes() as u32);
        let wide = try_runs && self.gpu.capabilities().gpu && bytes.is_power_of_two();
        let launch = self
            .device
            .launch(&COPY)
            .sampled("from", from, LOADS)
            .output("to", to)
            .constant("WIDE", i32::from(wide));
        self.stream(launch, [if wide { width.div_ceil(16 / bytes) } else { width }, height, depth])
    }

    /// Copies a level's texels, decoded if compressed, into a buffer.
    pub fn pack(&self, from: Source<'_>, to: &Part<'_, D>) -> Result<()> {
        let alias = bits_format(to.element.bytes() as u64).and_then(|format| to.alias(format, 0));
        let mut alias =
            alias.unwrap_or_else(|| unreachable!("every texel has the size of some integer format"));
        self.launch_copy(from, (&mut alias).into(), false)
    }

    pub fn fill(&self, to: &mut Target<'_>, element: &[u8]) -> Result<()> {
        let part = Part::<D>::of(to)?;
        let size = element.len() as u64;
        let widest = 1 << (part.alignment() | part.span()[0]).trailing_zeros();
        let mut alias = bits_format(if 16 % size == 0 { size.max(widest) } else { size })
            .and_then(|unit| part.alias(unit, 0));
        if !self.kernel_keeps_bits(&part) || alias.is_none() && matches!(part.place, Place::Buffer { .. }) {
            return self.when_running(|| self.gpu.fill_window_from_host(to, element));
        }
        let to = alias.as_mut().map_or_else(|| to.reborrow(), Target::from);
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
