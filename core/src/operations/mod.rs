//! Validation of operations, once for all backends.

pub(crate) mod adjoint;
pub(crate) mod antialias;
pub(crate) mod backward;
pub(crate) mod frame;
pub(crate) mod host;
pub(crate) mod map;
mod op;
pub(crate) mod operand;
pub(crate) mod points;
pub(crate) mod prefilter;
mod relocate;
pub(crate) mod resize;
pub(crate) mod sample;
pub(crate) mod sampling;
mod separable;
pub(crate) mod transform;
mod warp;
pub(crate) mod window;

use std::fmt::Display;
use std::sync::Arc;

use bytemuck::Pod;

pub use op::{Host, Op};

use crate::backend::Backend;
use crate::error::require;
use crate::operations::host::HostLayout;
use crate::operations::operand::Operand;
use crate::operations::sampling::check_ends;
use crate::{
    DeviceInfo, Error, Extent, Format, HostData, HostDataMut, Input, MipChain, MipFilter, MipOptions, Output,
    Result, Source, Target,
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
    pub fn copy(from: impl Into<Input<'a>>, to: impl Into<Output<'a>>) -> Result<Self> {
        let (from, to) = (from.into().0.first_level(), to.into().0);
        let (Operand::Texels(from), Operand::Texels(to)) = (from, to) else {
            check_array_copy(&from, &to)?;
            return Self::checked(Op::Rearrange { from, to, keeps_bits: true });
        };
        check_copy(&from, &to)?;
        Self::checked(Op::Copy { from, to: Target(to) })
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
    pub fn convert(from: impl Into<Input<'a>>, to: impl Into<Output<'a>>) -> Result<Self> {
        let (from, to) = (from.into().0.first_level(), to.into().0);
        let (Operand::Texels(from), Operand::Texels(to)) = (from, to) else {
            from.resource()
                .filter(|_| from.scalar().is_none())
                .map(|from| from.format("convert"))
                .transpose()?;
            check_same_box("convert", &from, &to)?;
            check_ends("convert", &from, &to, [0; 3])?;
            return Self::checked(Op::Rearrange { from, to, keeps_bits: false });
        };
        let to = Target(to);
        if from.format("convert")? == to.format("convert")? {
            return Self::copy(from, to);
        }
        check_storable("convert", &to)?;
        check_same_size("convert", "source size", &from, &to)?;
        Self::checked(Op::Convert { from: from.part([0; 3], from.window.size)?, to })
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
        let suits = filter != MipFilter::Label || format.is_integer();
        require!(suits, OPERATION, "format", format, "is not an integer, which the label filter needs");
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

    /// The rules that every operation shares: its target can be written, and is not also read.
    #[inline]
    fn checked(op: Op<'a>) -> Result<Self> {
        for to in op.targets() {
            check_writable(op.name(), &to)?;
            for from in op.sources() {
                let (name, level) = (op.name(), to.window.first_level);
                let (read, written, size) = (from.window.origin, to.window.origin, to.window.extent());
                require!(
                    !from.overlaps(&to),
                    name,
                    "target",
                    to.info().named(),
                    "is also read: its {size} at {written:?} overlaps the source at {read:?}, in level {level}"
                );
                require!(
                    matches!(op, Op::Copy { .. }) || !from.conflicts(&to),
                    name,
                    "target",
                    to.info().named(),
                    "is also read in level {level}, which only a copy may do"
                );
            }
        }
        Ok(Self(op))
    }

    /// The operation, if `device` holds all that it uses and can do its arithmetic; `None` if it writes nothing.
    #[inline]
    pub(crate) fn on(self, device: &Arc<DeviceInfo>) -> Result<Option<Op<'a>>> {
        let (op, id) = (self.0, &device.id);
        for operand in op.inputs().chain(op.outputs()) {
            if let Some(resource) = operand.resource() {
                resource.check_device(op.name(), device)?;
            } else if let Some(owner) = operand.device() {
                let here = Arc::ptr_eq(owner, device);
                require!(
                    here,
                    op.name(),
                    "array",
                    format_args!("on {}", owner.id),
                    "is not in this context on {id}"
                );
            } else if !device.host_arrays {
                let reason =
                    format_args!("{id} cannot reach an array in host memory: use `Device::array_from`");
                return Err(Error::unsupported(op.name(), reason));
            }
        }
        if !device.doubles && op.needs_doubles() {
            let reason = format_args!(
                "{id} has no doubles (f64), which f64 data or coordinates, `Precision::Double`, and exact blends from \
                 integers of 32 or 64 bits to integers need. The CPU backend has them"
            );
            return Err(Error::unsupported(op.name(), reason));
        }
        if matches!(op, Op::Backward(_)) && op.outputs().next().is_none() {
            return Err(Error::invalid(
                op.name(),
                "gradient count",
                0,
                "leaves nothing to do: ask for one, as by `to_source`",
            ));
        }
        let writes_nothing = op.outputs().next().is_some() && op.outputs().all(|to| to.is_empty());
        Ok((!writes_nothing).then_some(op))
    }

    /// Queues it on a backend, if all its resources are that backend's.
    #[inline]
    pub(crate) fn run_on(self, backend: &dyn Backend) -> Result<()> {
        let Some(op) = self.on(backend.info())? else { return Ok(()) };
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

/// The rules of a copy with an array at one end or both.
fn check_array_copy(from: &Operand<'_>, to: &Operand<'_>) -> Result<()> {
    let texel = |operand: &Operand<'_>| match operand {
        Operand::Texels(source) => source.window.element.bytes() as u64,
        Operand::Array(array) => array.scalar.bytes() as u64 * u64::from(array.axes.channels),
    };
    for source in [from, to].into_iter().filter_map(Operand::resource) {
        let element = source.window.element;
        require!(
            element.block() == 1,
            "copy",
            "format",
            element,
            "is compressed, which no array is: use `convert`"
        );
    }
    let (given, wanted) = (texel(from), texel(to));
    require!(given == wanted, "copy", "bytes a texel", given, "are not the target's {wanted}: use `convert`");
    check_same_box("copy", from, to)?;
    if let (Operand::Array(_), Operand::Array(_)) = (from, to) {
        check_ends("copy", from, to, [0; 3])
    } else {
        Ok(())
    }
}

/// Checks that two have one size. Beside texels, the batch of a 1D or 2D array counts as z.
fn check_same_box(operation: &str, from: &Operand<'_>, to: &Operand<'_>) -> Result<()> {
    let arrays = matches!((from, to), (Operand::Array(_), Operand::Array(_)));
    let [given, wanted] = [from, to].map(|operand| {
        let [width, height, depth] = operand.size();
        let layered = !arrays && operand.shape().dimensions() < 3;
        Extent::d3(width, height, if layered { depth * operand.batch() } else { depth })
    });
    require!(given == wanted, operation, "source size", given, "is not the target's {wanted}");
    for solid in [from, to].into_iter().filter(|operand| !arrays && operand.shape().dimensions() == 3) {
        require!(
            solid.batch() == 1,
            operation,
            "batch",
            solid.batch(),
            "is not the one volume that texels hold"
        );
    }
    Ok(())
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
