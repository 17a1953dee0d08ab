//! What a kernel is compiled for: all about its arguments that changes its instructions.

use std::borrow::Cow;

use texelle_core::backend::{Arg, Binding, Type};
use texelle_core::{Element, Encoding, Format, Rounding, SamplerDesc, Scalar, Shape, Source};

use super::sampling::Sampled;
pub(crate) use super::sampling::Sampling;
use crate::operations::resample::at_lod;
use crate::storage::format_of;
use crate::storage::layout::Layout;
use crate::storage::plan::{Filtering, Plan};
use crate::{Capabilities, HardwareSampler};

/// A variable or macro of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Declaration<'a> {
    pub name: Cow<'a, str>,
    pub variant: Variant,
}

impl Declaration<'_> {
    pub fn to_static(&self) -> Declaration<'static> {
        Declaration { name: self.name.to_string().into(), variant: self.variant }
    }
}

/// The kind of a variable or macro, and what it is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Variant {
    /// A macro for a number, by its type and its bits.
    Constant(Type, u32),
    /// A macro for any text.
    Macro(&'static str),
    Scalar(Type),
    /// The type of its items, and their count.
    SmallArray(Type, usize),
    Array {
        item: Type,
        written: bool,
    },
    Pointer {
        item: Type,
        written: bool,
    },
    Source(Texels, Sampling),
    Table(Texels, Sampling),
    Output(Texels),
    /// A strided array, with its sampler if it is a source.
    Strided(Elements, Option<Sampling>),
    Splat {
        shape: Shape,
        channels: u8,
        sampling: Sampling,
        /// Whether it adds to integer sums.
        bounded: bool,
    },
}

/// How texels are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Texels {
    pub shape: Shape,
    pub image_shape: Shape,
    /// `None` where the entries of a table differ.
    pub formats: Option<Formats>,
    pub in_image: bool,
    /// Whether that image is a mosaic.
    pub mosaic: bool,
    /// Whether the window leaves out some of its image, or starts among its object's levels.
    pub partial: bool,
    /// Divides a texel's address and size, in a buffer.
    pub alignment: u8,
    /// Whether the buffer is over 2³² times that, so that addresses are worked out in 64 bits.
    pub long_offsets: bool,
    /// Whether a run, which is 16 bytes of a row, can be moved in one access.
    pub aligned_runs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Formats {
    /// The texels' own, uncompressed.
    pub format: Format,
    /// The image's, uncompressed.
    pub stored: Format,
    /// Whether a load from the image gives values, which must be turned back into codes.
    pub reads_values: bool,
}

/// How the elements of a strided array are reached; `kernels/library/strided.h` explains the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Elements {
    pub scalar: Scalar,
    pub dimensions: u8,
    pub lanes: u8,
    pub ragged: bool,
    pub vector: u8,
    pub unit_axis: i8,
    pub long_offsets: bool,
    pub rounding: Rounding,
    pub written: bool,
}

impl Variant {
    /// Whether it takes any arithmetic in doubles.
    pub fn has_doubles(&self) -> bool {
        match self {
            Self::Source(_, sampling) | Self::Table(_, sampling) | Self::Strided(_, Some(sampling)) => {
                sampling.doubles || sampling.double_positions
            }
            _ => *self == Self::Macro("double"),
        }
    }

    /// The variant of a source, and its hardware sampler if it has one.
    pub fn source(
        capabilities: &Capabilities,
        from: &Layout<'_>,
        sampler: &SamplerDesc,
    ) -> (Self, Option<HardwareSampler>) {
        let (texels, sampling, hardware) = describe_source(capabilities, from, sampler);
        (Self::Source(texels, sampling), hardware)
    }

    pub fn output(capabilities: &Capabilities, to: &Layout<'_>) -> Self {
        // Stores add the origin whether there is one or not.
        Self::Output(Texels { partial: false, ..Texels::of(capabilities, to, to.plan) })
    }

    /// `tx_splat` is the adjoint of `tx_sample`, which samples at LOD 0, in floats.
    pub fn splat(capabilities: &Capabilities, to: &Source<'_>, sampler: &SamplerDesc, bounded: bool) -> Self {
        let (shape, channels) = (to.window().shape, format_of(to).channels() as u8);
        let sampled = Sampled { shape, levels: 1, frame: to.frame(), scalar: None };
        let sampling = Sampling::new(capabilities, &sampled, &at_lod(sampler.exact(), 0.0));
        Self::Splat { shape, channels, sampling, bounded }
    }

    /// The variant of a user's argument that is the same on every device: any but a source, output, splat
    /// target or table.
    pub fn fixed(binding: &Binding, arg: &Arg<'_>) -> Self {
        match (*binding, arg) {
            (Binding::Constant(number), Arg::Bytes(bytes)) => {
                Self::Constant(number, bytemuck::pod_read_unaligned(bytes))
            }
            (Binding::Scalar(value), _) => Self::Scalar(value),
            (Binding::SmallArray(item, count), _) => Self::SmallArray(item, count),
            (Binding::Array(item), _) => Self::Array { item, written: false },
            (Binding::ArrayMut(item), _) => Self::Array { item, written: true },
            _ => unreachable!("core has no other argument for {binding}"),
        }
    }

    /// For a kernel that moves no runs, so that it is not compiled once more for each alignment.
    pub fn without_runs(mut self) -> Self {
        if let Self::Source(texels, _) | Self::Output(texels) = &mut self {
            texels.aligned_runs = false;
        }
        self
    }
}

/// How a source's texels are reached and sampled, and by which hardware sampler if by any.
pub(crate) fn describe_source(
    capabilities: &Capabilities,
    from: &Layout<'_>,
    sampler: &SamplerDesc,
) -> (Texels, Sampling, Option<HardwareSampler>) {
    let mips = from.levels > 1;
    let unframed = from.frame.is_none_or(|frame| {
        (frame.first_level, frame.origin, frame.padded()) == (0, [0; 3], from.extent().to_array())
    });
    let plan = match from.plan {
        Some(plan) => Some(plan).filter(|_| from.whole_layers),
        None => fits_buffer_image(capabilities, from)
            .then(|| capabilities.plan_in_place(from.shape, from.format())),
    };
    let hardware = plan
        .filter(|_| unframed)
        .and_then(|plan| capabilities.filtering(plan, from.shape, mips || from.through_chain, sampler).ok());

    let sampled = Sampled {
        shape: from.shape,
        levels: from.levels,
        frame: from.frame,
        scalar: Scalar::of_format(from.format().decompressed()),
    };
    let mut sampling = Sampling::new(capabilities, &sampled, sampler);
    sampling.filtering = Some(hardware.map_or(Filtering::ByLoads, |(filtering, _)| filtering));
    sampling.gathers =
        sampling.suits_squares(from.shape) && from.plan.is_some_and(|plan| capabilities.gathers(plan));
    let texels = Texels::of(capabilities, from, from.plan.or(plan.filter(|_| hardware.is_some())));
    (texels, sampling, hardware.map(|(_, sampler)| sampler))
}

/// Whether a kernel can move 16 bytes of a window's row in one access.
pub(crate) fn has_aligned_runs(capabilities: &Capabilities, window: &Layout<'_>) -> bool {
    Texels::of(capabilities, window, window.plan).aligned_runs
}

/// The row pitch of the image that lies on a view. That of a single row is free to choose.
pub(crate) fn buffer_image_pitch(capabilities: &Capabilities, view: &Layout<'_>) -> u64 {
    let ([row, rows, _], bytes) = (view.element.span(view.size), view.element.bytes() as u64);
    let unit = capabilities.buffer_images.map_or(1, |terms| terms.pitch[0].max(terms.pitch[1] * bytes));
    if rows == 1 {
        row.next_multiple_of(unit)
    } else {
        view.linear.map_or(0, |(_, [row_pitch, _])| row_pitch)
    }
}

fn fits_buffer_image(capabilities: &Capabilities, view: &Layout<'_>) -> bool {
    let (Some(terms), Some((offset, _))) = (capabilities.buffer_images, view.linear) else { return false };
    let pitch = buffer_image_pitch(capabilities, view);
    let divides = |[bytes, texels]: [u64; 2], n: u64| {
        n.is_multiple_of(bytes) && n.is_multiple_of(texels * view.element.bytes() as u64)
    };
    divides(terms.base, offset)
        && divides(terms.pitch, pitch)
        && pitch <= terms.max_pitch
        && (!capabilities.pads_last_row || offset + pitch * u64::from(view.size[1]) <= view.buffer_bytes)
        && view.size[0] <= terms.size[0]
        && view.size[1] <= terms.size[1]
}

impl Texels {
    /// `plan` is the texture's, or that of an image on the volume.
    fn of(capabilities: &Capabilities, window: &Layout<'_>, plan: Option<Plan>) -> Self {
        let format = window.format().decompressed();
        let (image_shape, stored) = plan.and_then(|plan| plan.image).unwrap_or((window.shape, format));
        let (in_image, bytes) = (window.in_image(), format.bytes() as u64);
        let converts = !capabilities.raw_images && stored.encoding() == Encoding::Unorm;
        let formats = Formats {
            format,
            stored: stored.decompressed(),
            reads_values: in_image && (stored.is_compressed() || converts),
        };

        let rows_are_aligned = if in_image {
            let has_surface = capabilities.raw_images && window.writable && !stored.is_compressed();
            has_surface
                && stored.bytes() == format.bytes()
                && (u64::from(window.origin[0]) * bytes).is_multiple_of(16)
                && window.mosaic().is_none_or(|mosaic| mosaic.has_aligned_cells(format))
        } else {
            window.row_address_bits().is_multiple_of(16)
        };
        let alignment = if in_image { 0 } else { 1 << (window.row_address_bits() | bytes).trailing_zeros() };
        Self {
            shape: window.shape,
            image_shape,
            formats: Some(formats),
            in_image,
            mosaic: window.mosaic().is_some(),
            partial: in_image
                && (window.origin != [0; 3] || !window.whole_layers || window.is_level_in_chain()),
            alignment,
            long_offsets: !in_image && window.buffer_bytes > u64::from(alignment) << 32,
            aligned_runs: rows_are_aligned && bytes.is_power_of_two(),
        }
    }
}

/// The variant of a table, which is specialised in all that its entries have in common.
pub(crate) fn merge_entries(
    shape: Shape,
    in_image: bool,
    entries: impl IntoIterator<Item = (Texels, Sampling)>,
) -> Variant {
    let mut partial = false;
    let entries = entries.into_iter().inspect(|(texels, _)| partial |= texels.partial);
    let merged = entries
        .map(|(texels, sampling)| (texels.formats, sampling))
        .reduce(|(formats, a), (other, b)| (formats.filter(|_| formats == other), a.merged(b)));
    let (formats, sampling) = merged.unwrap_or((None, Sampling::NEAREST));
    let texels = Texels {
        shape,
        image_shape: shape,
        formats,
        in_image,
        mosaic: false,
        partial,
        alignment: 0,
        long_offsets: true,
        aligned_runs: false,
    };
    Variant::Table(texels, sampling)
}

/// How a table's entry lies once it is packed, at an offset into the table's buffer.
pub(crate) fn packed_entry<'a>(entry: &Layout<'a>, offset: u64) -> Layout<'a> {
    let plan = Plan::buffer(entry.format());
    let [row, rows, _] = Element::from(plan.held).span(entry.size);
    Layout { plan: Some(plan), linear: Some((offset, [row, row * rows])), through_chain: false, ..*entry }
}

/// Whether a kernel can index a table's entries where they lie. If not, it holds a copy of each in one buffer.
pub(crate) fn table_holds_images(capabilities: &Capabilities, entries: &[Layout<'_>]) -> bool {
    capabilities.image_objects
        && capabilities.has_images()
        && entries.iter().all(|entry| entry.in_image() && entry.mosaic().is_none())
}
