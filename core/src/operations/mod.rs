//! Validation of operations, once for all backends.

pub(crate) mod frame;
pub(crate) mod host;
mod op;
pub(crate) mod points;
pub(crate) mod transform;
pub(crate) mod window;

use std::fmt::Display;
use std::sync::Arc;

use bytemuck::Pod;

pub use op::{Host, Op};

use crate::backend::Backend;
use crate::error::require;
use crate::operations::frame::Frame;
use crate::operations::host::HostLayout;
use crate::operations::points::{Fetch, Lod, Records};
use crate::operations::transform::Mapping;
use crate::{
    DeviceInfo, Element, Error, Extent, Format, HostData, HostDataMut, Map, MipChain, MipFilter, MipOptions,
    Points, Result, Sampler, SamplerDesc, Source, Spline, Target, Texture,
};

/// An operation whose arguments have been checked, to [run](crate::Device::run) or to
/// [compile ahead](crate::Device::prepare) of its first use.
///
/// Each constructor takes the arguments of the [`Device`](crate::Device) or resource method of its name.
#[derive(Debug)]
pub struct Operation<'a>(pub(crate) Op<'a>);

impl<'a> Operation<'a> {
    /// Copies host data to the device.
    pub fn write(from: impl Into<HostData<'a>>, to: impl Into<Target<'a>>) -> Result<Self> {
        let (HostData { bytes, layout }, to) = (from.into(), to.into());
        check_blocks("write", &to)?;
        let [row_pitch, slice_pitch] = layout.check("write", bytes.len(), to.window())?;
        Self::checked(Op::Write { from: Host { bytes, row_pitch, slice_pitch, pinned: false }, to })
    }

    /// Copies from the device to the host, and waits for that.
    pub fn read(from: impl Into<Source<'a>>, to: impl Into<HostDataMut<'a>>) -> Result<Self> {
        let (from, HostDataMut { bytes, layout }) = (from.into().first_level(), to.into());
        check_blocks("read", &from)?;
        let [row_pitch, slice_pitch] = layout.check("read", bytes.len(), from.window())?;
        Self::checked(Op::Read { from, to: Host { bytes, row_pitch, slice_pitch, pinned: false } })
    }

    /// See [`Device::copy`](crate::Device::copy).
    pub fn copy(from: impl Into<Source<'a>>, to: impl Into<Target<'a>>) -> Result<Self> {
        let (from, to) = (from.into().first_level(), to.into());
        check_copy(&from, &to)?;
        Self::checked(Op::Copy { from, to })
    }

    /// Sets every element to the bytes of `element`.
    pub fn fill<T: Pod>(to: impl Into<Target<'a>>, element: &'a T) -> Result<Self> {
        let to = to.into();
        if size_of::<T>() == to.window.element.bytes() {
            HostLayout::of::<T>().check_item("fill", to.window.element)?;
        }
        Self::fill_bytes(to, bytemuck::bytes_of(element))
    }

    pub(crate) fn fill_bytes(to: Target<'a>, element: &'a [u8]) -> Result<Self> {
        let wanted = to.window.element;
        require!(
            element.len() == wanted.bytes(),
            "fill",
            "value size",
            element.len(),
            "is not the {} bytes of {wanted}",
            wanted.bytes()
        );
        check_blocks("fill", &to)?;
        Self::checked(Op::Fill { to, element })
    }

    /// See [`Device::convert`](crate::Device::convert).
    pub fn convert(from: impl Into<Source<'a>>, to: impl Into<Target<'a>>) -> Result<Self> {
        let (from, to) = (from.into().first_level(), to.into());
        if from.format("convert")? == to.format("convert")? {
            return Self::copy(from, to);
        }
        check_storable("convert", &to)?;
        check_same_size("convert", "source size", &from, &to)?;
        Self::checked(Op::Convert { from: from.part([0; 3], from.window.size)?, to })
    }

    /// See [`Device::sample`](crate::Device::sample). The points must be on the device.
    pub fn sample(
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
        to: impl Into<Target<'a>>,
    ) -> Result<Self> {
        let (from, sampler, Points { records, lod, fetch }, to) =
            (from.into(), *sampler.desc(), points.into(), to.into());
        let Records::Device(points) = records else {
            return Err(Error::invalid(
                "sample",
                "points",
                "on the host",
                "can only be given to `Device::sample`",
            ));
        };
        check_sampled("sample", &from, &sampler)?;
        check_storable("sample", &to)?;
        check_fetch(&from, lod, fetch)?;
        let (shape, element) = (from.window.shape, points.window.element);
        let floats = lod.record_length(shape);
        let holds_floats = element.format().is_none_or(Format::holds_f32);
        require!(
            holds_floats && element.bytes() == 4 * floats,
            "sample",
            "point element",
            element,
            "is not the {floats} f32s that a point in a {shape} source takes here"
        );
        check_same_size("sample", "points' size", &points, &to)?;
        let pitches = points.pitches();
        require!(
            (0..2).all(|axis| points.window.size[axis + 1] == 1 || pitches[axis] % 4 == 0)
                && points.start() % 4 == 0,
            "sample",
            "points' pitches",
            format_args!("{pitches:?}"),
            "are not multiples of an f32's 4 bytes"
        );
        let mut points = points;
        points.window.element = Element::Plain(4 * floats as u32);
        Self::checked(Op::Sample { from, sampler, points, lod, fetch, to })
    }

    /// See [`Device::warp`](crate::Device::warp).
    pub fn warp(
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
        map: impl Into<Map<'a>>,
        to: impl Into<Target<'a>>,
    ) -> Result<Self> {
        let (from, Map { mapping, origin }, to) = (from.into(), map.into(), to.into());
        let sampler = SamplerDesc { normalized: false, ..*sampler.desc() };
        check_sampled("warp", &from, &sampler)?;
        check_storable("warp", &to)?;
        let shape = from.window.shape;
        require!(
            !shape.is_cube(),
            "warp",
            "source shape",
            shape,
            "is sampled by direction: warp one face, or use `sample`"
        );
        Extent::new(std::array::from_fn(|axis| origin[axis].saturating_add(to.window.size[axis])), 3)
            .check("warp a tile")?;
        let rows: &[[f32; 4]] = match &mapping {
            Mapping::Affine(rows) => rows,
            Mapping::Projective(rows) => rows,
            Mapping::Field(field) => {
                let (format, axes) = (field.format("warp")?, shape.dimensions());
                require!(
                    format.channels() >= axes,
                    "warp",
                    "field format",
                    format,
                    "has fewer channels than the source's {axes} axes"
                );
                check_same_size("warp", "field size", field, &to)?;
                &[]
            }
        };
        let finite = rows.as_flattened().iter().all(|m| m.is_finite());
        require!(finite, "warp", "matrix", format_args!("{rows:?}"), "is not finite in f32");
        Self::checked(Op::Warp { from, sampler, mapping, origin, to })
    }

    /// See [`MipChain::generate`].
    pub fn generate(chain: &'a impl MipChain, options: impl Into<MipOptions>) -> Result<Self> {
        const OPERATION: &str = "generate mips";
        let MipOptions { filter, alpha_weighted, first, end } = options.into();
        let whole = Source::whole(chain);
        let format = check_storable(OPERATION, &whole)?;
        let levels = whole.window.levels;
        let end = end.unwrap_or(levels);
        let within = 1 <= first && first <= end && end <= levels;
        require!(
            within,
            OPERATION,
            "level range",
            format_args!("{first}..{end}"),
            "is not a part of 1..{levels}"
        );
        if let MipFilter::Gaussian { sigma } = filter {
            require!(
                (0.25..=8.0).contains(&sigma),
                OPERATION,
                "sigma",
                sigma,
                "is outside the limits of 0.25 to 8"
            );
        }
        if alpha_weighted {
            require!(format.channels() == 4, OPERATION, "format", format, "has no alpha to weight by");
            let blends = matches!(filter, MipFilter::Box | MipFilter::Gaussian { .. });
            require!(
                blends,
                OPERATION,
                "filter",
                format_args!("{filter:?}"),
                "has no weights for alpha to change"
            );
        }
        let mut chain = Target(whole.level(first - 1)?);
        chain.0.window.levels = 1 + end - first;
        Self::checked(Op::Generate { chain, filter, alpha_weighted })
    }

    /// Computes a spline anew from a source like the one that [`Device::prefilter`](crate::Device::prefilter)
    /// made it from, with no new storage.
    pub fn prefilter(
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
        to: &'a Spline<impl Texture>,
    ) -> Result<Self> {
        let (from, sampler) = (from.into().first_level(), *sampler.desc());
        let (wanted, _) = Frame::plan_spline(&from, &sampler)?;
        check_sampled("prefilter", &to.into(), &sampler)?;
        let to = Target::from(&to.coefficients);
        let info = to.info();
        let fits = (info.shape, info.extent, info.layers, info.element)
            == (wanted.shape, wanted.extent, wanted.layers, wanted.format.into());
        require!(fits, "prefilter", "spline", info, "was not made for a source like {}", from.info());
        Self::checked(Op::Prefilter { from, sampler, to })
    }

    /// The rules that every operation shares: its target can be written, and is not also read.
    #[inline]
    fn checked(op: Op<'a>) -> Result<Self> {
        if let Some(to) = op.target() {
            check_writable(op.name(), to)?;
            for from in op.sources() {
                let (name, level) = (op.name(), to.window.first_level);
                let (read, written, size) = (from.window.origin, to.window.origin, to.window.extent());
                require!(
                    !from.overlaps(to),
                    name,
                    "target",
                    to.info().named(),
                    "is also read: its {size} at {written:?} overlaps the source at {read:?}, in level {level}"
                );
                require!(
                    matches!(op, Op::Copy { .. }) || !from.conflicts(to),
                    name,
                    "target",
                    to.info().named(),
                    "is also read in level {level}, which only a copy may do"
                );
            }
        }
        Ok(Self(op))
    }

    /// The operation, if all its resources are on `device`.
    #[inline]
    pub(crate) fn on(self, device: &Arc<DeviceInfo>) -> Result<Op<'a>> {
        for resource in self.0.sources().chain(self.0.target().map(|to| &to.0)) {
            resource.check_device(self.0.name(), device)?;
        }
        Ok(self.0)
    }

    /// Queues it on a backend, if all its resources are that backend's.
    #[inline]
    pub(crate) fn run_on(self, backend: &dyn Backend) -> Result<()> {
        let op = self.on(backend.info())?;
        // SAFETY: an `Operation` is valid, and `on` has checked the device.
        unsafe { backend.run(op) }
    }
}

pub(crate) fn check_copy(from: &Source<'_>, to: &Source<'_>) -> Result<()> {
    let (a, b) = (from.window.element, to.window.element);
    let alike = a.bytes() == b.bytes() && a.block() == b.block();
    require!(alike, "copy", "target element", b, "is not stored like the source's {a}: use `convert`");
    check_same_size("copy", "source size", from, to)?;
    check_blocks("copy", from)?;
    check_blocks("copy", to)
}

fn check_same_size(operation: &str, field: &str, given: &Source<'_>, to: &Source<'_>) -> Result<()> {
    let (given, wanted) = (Extent::new(given.window.size, 3), Extent::new(to.window.size, 3));
    require!(given == wanted, operation, field, given, "is not the target's {wanted}");
    Ok(())
}

/// Compressed texels move in whole blocks.
fn check_blocks(operation: &str, source: &Source<'_>) -> Result<()> {
    let window = source.window();
    if window.element.block() == 1 {
        return Ok(());
    }
    let level = source.level_grid();
    for (axis, name) in ["x", "y"].into_iter().enumerate() {
        let (start, end) = (window.origin[axis], window.origin[axis] + window.size[axis]);
        let aligned = start % 4 == 0 && (end % 4 == 0 || end == level[axis]);
        require!(
            aligned,
            operation,
            format_args!("{name} range"),
            format_args!("{start}..{end}"),
            "cuts the 4×4 blocks of {}",
            window.element
        );
    }
    Ok(())
}

pub(crate) fn check_writable(operation: impl Display, to: &Source<'_>) -> Result<()> {
    require!(to.info().writable, operation, "target", to.info().named(), "is read-only");
    Ok(())
}

/// The format of a target that texels can be stored to one by one.
pub(crate) fn check_storable(operation: impl Display + Copy, to: &Source<'_>) -> Result<Format> {
    let format = to.format(operation)?;
    require!(
        !format.is_compressed(),
        operation,
        "target format",
        format,
        "is compressed, and refuses stores"
    );
    Ok(format)
}

pub(crate) fn check_sampled(
    operation: impl Display + Copy,
    from: &Source<'_>,
    sampler: &SamplerDesc,
) -> Result<()> {
    // A `Sampler` is a safe trait, so its descriptor cannot be taken on trust.
    sampler.check()?;
    from.format(operation)?;
    from.frame.map_or(Ok(()), |frame| frame.check(operation, from, sampler))
}

pub(crate) fn check_fetch(from: &Source<'_>, lod: Lod, fetch: Fetch) -> Result<()> {
    let shape = from.window.shape;
    let name = format_args!("{fetch:?}");
    require!(fetch == Fetch::Value || lod != Lod::Gradients, "sample", "fetch", name, "takes no gradients");
    match fetch {
        Fetch::Derivative(axis) => {
            require!(
                !shape.is_cube() && (axis as usize) < shape.dimensions(),
                "sample",
                "fetch",
                name,
                "has no such axis in a {shape} source"
            );
        }
        Fetch::Gather(channel) => {
            require!(
                shape.dimensions() == 2,
                "sample",
                "fetch",
                name,
                "needs a 2D or cube source, not {shape}"
            );
            require!(channel < 4, "sample", "gather channel", channel, "is over the limit of 3");
            require!(
                lod == Lod::Fixed(0.0),
                "sample",
                "fetch",
                name,
                "takes no LOD: gather from one level of the chain"
            );
        }
        Fetch::Texel => {
            require!(
                from.frame.is_none(),
                "sample",
                "fetch",
                name,
                "needs a plain source, not a spline or tile"
            );
        }
        Fetch::Value => {}
    }
    Ok(())
}
