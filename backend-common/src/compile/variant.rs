//! What a kernel is compiled for: all about its arguments that changes its instructions.

use texelle_core::backend::{Arg, Binding};
use texelle_core::{Address, Encoding, Filter, Format, LevelFilter, SamplerDesc, Shape, Source};

use crate::storage::covers_layers;
use crate::storage::format_of;
use crate::storage::mosaic::Mosaic;
use crate::storage::plan::{Filtering, Plan};
use crate::{Capabilities, HardwareSampler, Language};

/// What one binding is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Variant {
    /// Arrays and scalars are always the same.
    Fixed,
    /// The bits of a constant.
    Constant(u32),
    Source(Texels, Sampling),
    Table(Texels, Sampling),
    Output(Texels),
    /// Dimensions and channels.
    Splat(u8, u8),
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
    /// Whether the buffer is over 2³² times that.
    pub far: bool,
    /// Whether 16 bytes can move at once.
    pub runs: bool,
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

/// How a source is sampled. An `Option` is `None` where the entries of a table differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sampling {
    pub filtering: Option<Filtering>,
    /// Magnification, minification, and whether levels are blended.
    pub filters: Option<(Filter, Filter, bool)>,
    /// The most taps along an axis.
    pub taps: u8,
    /// Whether they are loaded in squares of four.
    pub gathers: bool,
    pub mips: bool,
    pub framed: bool,
    pub wraps: bool,
    pub borders: bool,
    pub anisotropic: bool,
}

/// Where a source lies, apart from its window.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// The texture's plan; `None` for a volume.
    pub plan: Option<Plan>,
    /// The window's first byte and its pitches, in a buffer.
    pub linear: Option<(u64, [u64; 2])>,
    /// Bytes in that buffer from its start.
    pub buffer_bytes: u64,
    /// Whether its texture objects span a whole chain, though the window has one level of it.
    pub in_chain: bool,
}

impl Site {
    /// Where a source of any device would lie on one with these capabilities.
    pub fn planned(capabilities: &Capabilities, source: &Source<'_>) -> Self {
        let info = source.info();
        let plan = capabilities.plan_for(info);
        let linear = plan.is_none_or(|plan| plan.image.is_none()).then(|| (source.start(), source.pitches()));
        Self { plan, linear, buffer_bytes: info.bytes(), in_chain: false }
    }

    pub fn mosaic(&self) -> Option<Mosaic> {
        self.plan?.mosaic
    }
}

impl Variant {
    /// The variant of any argument but a table, and its hardware sampler if it has one.
    pub fn of(
        capabilities: &Capabilities,
        binding: &Binding,
        arg: &Arg<'_>,
        site: Option<Site>,
    ) -> (Self, Option<HardwareSampler>) {
        let variant = match (binding, arg, site) {
            (Binding::Sampled, Arg::Sampled(source, sampler), Some(site)) => {
                let (texels, sampling, hardware) = describe_source(capabilities, source, sampler, site);
                return (Self::Source(texels, sampling), hardware);
            }
            (Binding::Output, Arg::Window(target), Some(site)) => {
                // Stores add the origin whether there is one or not.
                Self::Output(Texels { partial: false, ..Texels::of(capabilities, target, site, site.plan) })
            }
            (Binding::Splat, Arg::Sampled(target, _), _) => {
                Self::Splat(target.window().shape.dimensions() as u8, format_of(target).channels() as u8)
            }
            (Binding::Constant(_), Arg::Bytes(bytes), _) => {
                Self::Constant(bytemuck::pod_read_unaligned(bytes))
            }
            _ => Self::Fixed,
        };
        (variant, None)
    }

    /// Forgets whether runs are quick, for a kernel that moves none.
    pub fn without_runs(mut self) -> Self {
        if let Self::Source(texels, _) | Self::Output(texels) = &mut self {
            texels.runs = false;
        }
        self
    }
}

pub(crate) fn describe_source(
    capabilities: &Capabilities,
    source: &Source<'_>,
    sampler: &SamplerDesc,
    site: Site,
) -> (Texels, Sampling, Option<HardwareSampler>) {
    let (window, mips) = (source.window(), source.window().levels > 1);
    let unframed = source.frame().is_none_or(|frame| {
        (frame.first_level, frame.origin, frame.padded()) == (0, [0; 3], window.extent().to_array())
    });
    let plan = match site.plan {
        Some(plan) => Some(plan).filter(|_| covers_layers(source)),
        None => fits_buffer_image(capabilities, source, site)
            .then(|| capabilities.plan_in_place(window.shape, format_of(source))),
    };
    let hardware = plan
        .filter(|_| unframed)
        .and_then(|plan| capabilities.filtering(plan, window.shape, mips || site.in_chain, sampler).ok());

    let modes = if window.shape.is_cube() { &[] } else { &sampler.address[..window.shape.dimensions()] };
    // On a CPU a compile costs more than these branches ever will.
    let any_of = |wanted: &[Address]| !capabilities.gpu || modes.iter().any(|mode| wanted.contains(mode));
    let taps = |filter| match filter {
        Filter::Nearest => 1,
        Filter::Linear => 2,
        _ => 4,
    };
    let (framed, wraps) = (source.frame().is_some(), any_of(&[Address::Repeat, Address::MirrorRepeat]));
    // A square holds two taps along an axis only if the second is the first, or the texel after it.
    let in_squares = !framed && !wraps && window.shape.dimensions() > 1;
    let blends = ![sampler.mag_filter, sampler.min_filter].contains(&Filter::Nearest);
    let sampling = Sampling {
        filtering: Some(hardware.map_or(Filtering::ByLoads, |(filtering, _)| filtering)),
        filters: Some((
            sampler.mag_filter,
            sampler.min_filter,
            mips && sampler.level_filter == LevelFilter::Linear,
        )),
        taps: u8::max(taps(sampler.mag_filter), taps(sampler.min_filter)),
        gathers: in_squares && blends && site.plan.is_some_and(|plan| capabilities.gathers(plan)),
        mips,
        framed,
        wraps,
        borders: any_of(&[Address::ClampToBorder]),
        anisotropic: sampler.anisotropy > 1,
    };
    let texels = Texels::of(capabilities, source, site, site.plan.or(plan.filter(|_| hardware.is_some())));
    (texels, sampling, hardware.map(|(_, sampler)| sampler))
}

/// Whether a kernel moves 16 bytes of a window's row at once.
pub(crate) fn has_quick_runs(capabilities: &Capabilities, source: &Source<'_>, site: Site) -> bool {
    Texels::of(capabilities, source, site, site.plan).runs
}

/// The row pitch of the image that lies on a view. That of a single row is free to choose.
pub(crate) fn buffer_image_pitch(capabilities: &Capabilities, source: &Source<'_>) -> u64 {
    let ([row, rows, _], bytes) = (source.window().span(), source.window().element.bytes() as u64);
    let unit = capabilities.buffer_images.map_or(1, |terms| terms.pitch[0].max(terms.pitch[1] * bytes));
    if rows == 1 { row.next_multiple_of(unit) } else { source.pitches()[0] }
}

fn fits_buffer_image(capabilities: &Capabilities, source: &Source<'_>, site: Site) -> bool {
    let (Some(terms), Some((offset, _))) = (capabilities.buffer_images, site.linear) else { return false };
    let (window, pitch) = (source.window(), buffer_image_pitch(capabilities, source));
    let divides = |[bytes, texels]: [u64; 2], n: u64| {
        n.is_multiple_of(bytes) && n.is_multiple_of(texels * window.element.bytes() as u64)
    };
    // CUDA never looks past the last texel; OpenCL wants the last row's padding too.
    let whole_rows = capabilities.language == Language::Cuda
        || offset + pitch * u64::from(window.size[1]) <= site.buffer_bytes;
    divides(terms.base, offset)
        && divides(terms.pitch, pitch)
        && pitch <= terms.max_pitch
        && whole_rows
        && window.size[0] <= terms.size[0]
        && window.size[1] <= terms.size[1]
}

impl Texels {
    /// `plan` is the texture's, or that of an image on the volume.
    fn of(capabilities: &Capabilities, source: &Source<'_>, site: Site, plan: Option<Plan>) -> Self {
        let (window, format) = (source.window(), format_of(source).decompressed());
        let (image_shape, stored) = plan.and_then(|plan| plan.image).unwrap_or((window.shape, format));
        let (in_image, bytes) = (site.linear.is_none(), format.bytes() as u64);
        let converts = capabilities.language == Language::OpenCl && stored.encoding() == Encoding::Unorm;
        let formats = Formats {
            format,
            stored: stored.decompressed(),
            reads_values: in_image && (stored.is_compressed() || converts),
        };

        let (offset, [row_pitch, slice_pitch]) = site.linear.unwrap_or_default();
        let pitch_if = |used: bool, pitch: u64| if used { pitch } else { 0 };
        let pitches = pitch_if(window.size[1] > 1, row_pitch) | pitch_if(window.size[2] > 1, slice_pitch);
        let runs = if in_image {
            let surface =
                capabilities.language == Language::Cuda && source.info().writable && !stored.is_compressed();
            surface
                && stored.bytes() == format.bytes()
                && (u64::from(window.origin[0]) * bytes).is_multiple_of(16)
                && site.mosaic().is_none_or(|mosaic| mosaic.aligns_runs(format))
        } else {
            (offset | pitches).is_multiple_of(16)
        };
        let alignment = if in_image { 0 } else { 1 << (offset | pitches | bytes).trailing_zeros() };
        Self {
            shape: window.shape,
            image_shape,
            formats: Some(formats),
            in_image,
            mosaic: site.mosaic().is_some(),
            partial: in_image && (window.origin != [0; 3] || !covers_layers(source) || site.in_chain),
            alignment,
            far: !in_image && site.buffer_bytes > u64::from(alignment) << 32,
            runs: runs && bytes.is_power_of_two(),
        }
    }
}

/// The variant of a table, which is as special as its entries allow.
pub(crate) fn merge_entries(
    shape: Shape,
    in_image: bool,
    entries: impl IntoIterator<Item = (Texels, Sampling)>,
) -> Variant {
    fn common<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<T> {
        if a == b { a } else { None }
    }
    let mut partial = false;
    let entries = entries.into_iter().inspect(|(texels, _)| partial |= texels.partial);
    let merged = entries.into_iter().map(|(texels, sampling)| (texels.formats, sampling)).reduce(
        |(formats, a), (other, b)| {
            let sampling = Sampling {
                filtering: common(a.filtering, b.filtering),
                filters: common(a.filters, b.filters),
                taps: a.taps.max(b.taps),
                gathers: false,
                mips: a.mips || b.mips,
                framed: false,
                wraps: a.wraps || b.wraps,
                borders: a.borders || b.borders,
                anisotropic: a.anisotropic || b.anisotropic,
            };
            (common(formats, other), sampling)
        },
    );
    let (filtering, filters) = (Some(Filtering::ByLoads), Some((Filter::Nearest, Filter::Nearest, false)));
    let empty = Sampling {
        filtering,
        filters,
        taps: 1,
        gathers: false,
        mips: false,
        framed: false,
        wraps: false,
        borders: false,
        anisotropic: false,
    };
    let (formats, sampling) = merged.unwrap_or((None, empty));
    let texels = Texels {
        shape,
        image_shape: shape,
        formats,
        in_image,
        mosaic: false,
        partial,
        alignment: 0,
        far: true,
        runs: false,
    };
    Variant::Table(texels, sampling)
}

/// How a table's entry is sampled in its image, or else once it is packed into a buffer.
pub(crate) fn describe_entry(
    capabilities: &Capabilities,
    in_image: bool,
    source: &Source<'_>,
    sampler: &SamplerDesc,
    mut site: Site,
) -> (Texels, Sampling, Option<HardwareSampler>) {
    if !in_image {
        let plan = Plan::buffer(format_of(source));
        site = Site { plan: Some(plan), linear: Some((0, [0; 2])), buffer_bytes: 0, in_chain: false };
    }
    describe_source(capabilities, source, sampler, site)
}

/// Whether a kernel can index a table's entries where they lie. If not, it holds a copy of each in one buffer.
pub(crate) fn table_holds_images(
    capabilities: &Capabilities,
    mut entries: impl Iterator<Item = Site>,
) -> bool {
    capabilities.language == Language::Cuda
        && capabilities.has_images()
        && entries.all(|site| site.linear.is_none() && site.mosaic().is_none())
}
