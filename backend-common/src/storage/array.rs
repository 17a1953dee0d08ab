//! A strided array as a kernel meets it.

use texelle_core::backend::{Frame, Memory, Operand, Strided};
use texelle_core::{Axes, Error, Extent, Format, Result, Rounding, SamplerDesc, Scalar, Shape};

use super::layout::Located;
use super::{Handle, Part, Pointer};
use crate::compile::sampling::{Sampled, Sampling};
use crate::compile::state::AxesState;
use crate::compile::variant::Elements;
use crate::{Capabilities, Driver, Gpu, Place, Syntax};

/// What holds an array that a kernel is passed.
pub(crate) enum ArrayMemory<'a, D: Driver> {
    Storage(&'a Handle<D>),
    /// Another library's memory, which is neither tracked nor waited for.
    Address(u64),
}

/// An array that a kernel can be given.
pub(crate) struct LocatedArray<'a, D: Driver> {
    /// `None` for another library's memory.
    pub handle: Option<&'a Handle<D>>,
    /// Where element (0, 0, 0) is: bytes from the start of the driver's buffer, or else an address.
    pub start: u64,
    pub scalar: Scalar,
    /// An axis of length 1 that is indexed beyond that must have a stride of 0, as core's all do.
    pub axes: Axes,
    pub frame: Option<&'a Frame>,
    pub rounding: Rounding,
}

/// Texels or an array that a kernel can be given.
pub(crate) enum LocatedOperand<'a, D: Driver> {
    Texels(Located<'a, D>),
    Array(LocatedArray<'a, D>),
}

impl<D: Driver> Clone for LocatedArray<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> Copy for LocatedArray<'_, D> {}

impl<D: Driver> Clone for LocatedOperand<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> Copy for LocatedOperand<'_, D> {}

impl<D: Driver> Gpu<D> {
    /// It is an error if kernels cannot reach the array.
    pub(crate) fn locate_array<'a>(&self, array: &Strided<'a>) -> Result<LocatedArray<'a, D>> {
        const OPERATION: &str = "reach an array";
        let handle = match &array.memory {
            Memory::Volume(volume) => Some(Handle::<D>::of(volume)?),
            Memory::Device(_) if self.capabilities().syntax == Syntax::Cuda => None,
            _ => {
                let reason = "OpenCL has no raw addresses: adopt the buffer as a volume, and take `ArrayView::new` of it";
                return Err(Error::unsupported(OPERATION, reason));
            }
        };
        // Only the backend knows where adopted memory starts.
        let (start, scalar) = (handle.map_or(0, |handle| handle.offset) + array.start, array.scalar);
        if !start.is_multiple_of(scalar.bytes() as u64) {
            let limit = format_args!("is not a multiple of the {} bytes of {scalar}", scalar.bytes());
            return Err(Error::invalid(OPERATION, "start", format_args!("{start:#x}"), limit));
        }
        Ok(LocatedArray {
            handle,
            start,
            scalar,
            axes: array.axes,
            frame: array.frame,
            rounding: array.rounding,
        })
    }

    pub(crate) fn locate_operand<'a>(&self, operand: &Operand<'a>) -> Result<LocatedOperand<'a, D>> {
        match operand {
            Operand::Texels(source) => self.locate(*source).map(LocatedOperand::Texels),
            Operand::Array(array) => self.locate_array(array).map(LocatedOperand::Array),
        }
    }
}

impl<'a, D: Driver> LocatedArray<'a, D> {
    /// An array in Texelle's own memory, such as scratch, which it must fit.
    pub fn at(pointer: Pointer<'a, D>, scalar: Scalar, mut axes: Axes) -> Self {
        let [x, y, z, channel, entry] =
            axes.all().map(|(length, stride)| if length == 1 { 0 } else { stride });
        axes = axes.with_strides(entry, channel, [x, y, z]);
        let (handle, start) = (Some(pointer.handle), pointer.offset);
        Self { handle, start, scalar, axes, frame: None, rounding: Rounding::TiesToEven }
    }

    /// The bytes of a part as one volume of `scalar`s. `None` for an image, or if they are not aligned for that.
    pub fn of_part(part: &Part<'a, D>, scalar: Scalar) -> Option<Self> {
        let Place::Buffer { pitches: [y, z], .. } = part.place else { return None };
        let (x, size) = (part.element.bytes() as u64, scalar.bytes() as u64);
        let strides = [x, y, z].map(|bytes| (bytes / size) as i64);
        let axes =
            Axes::interleaved(1, strides[0] as u32, Extent::new(part.size, 3)).with_strides(0, 1, strides);
        part.alignment().is_multiple_of(size).then(|| Self::at(part.pointer(), scalar, axes))
    }

    /// A box of each image.
    pub fn sub(mut self, origin: [u32; 3], size: [u32; 3]) -> Self {
        let skipped: i64 = (0..3).map(|axis| i64::from(origin[axis]) * self.axes.strides[axis]).sum();
        self.start = self.start.wrapping_add_signed(skipped * self.scalar.bytes() as i64);
        self.axes.extent = Extent::new(size, self.axes.extent.dimensions());
        self
    }

    /// What a kernel that reads it, or writes it too, is compiled for.
    pub fn elements(&self, capabilities: &Capabilities, written: bool) -> Elements {
        let Axes { channels, extent, batch_stride, channel_stride, strides: [x, y, z], .. } = self.axes;
        let bytes = self.scalar.bytes() as u64;
        // A power of two that divides this divides the index of every texel's first element, and the channels.
        let together = (x | y | z | batch_stride) as u64 | (self.start / bytes) | u64::from(channels);
        let widest = if capabilities.gpu && channel_stride == 1 && x != 1 { (16 / bytes).min(4) } else { 1 };
        let reach = self.axes.all()[..3]
            .iter()
            .map(|&(n, stride)| stride.unsigned_abs() * u64::from(n.max(1) - 1))
            .sum::<u64>();
        Elements {
            scalar: self.scalar,
            dimensions: extent.dimensions() as u8,
            lanes: channels.clamp(1, 4) as u8,
            ragged: channels > 4 && !channels.is_multiple_of(4),
            vector: 1 << (together | widest).trailing_zeros(),
            unit_axis: match (x, channel_stride) {
                (1, _) if capabilities.gpu => 0,
                (_, 1) if capabilities.gpu => 3,
                _ => -1,
            },
            long_offsets: !capabilities.gpu || reach > i32::MAX as u64,
            rounding: if written && self.scalar.is_integer() { self.rounding } else { Rounding::TiesToEven },
            written,
        }
    }

    /// How a kernel would sample it.
    pub fn sampling(&self, capabilities: &Capabilities, sampler: &SamplerDesc) -> Sampling {
        let shape = [Shape::D1, Shape::D2, Shape::D3][self.axes.extent.dimensions() - 1];
        let sampled = Sampled { shape, levels: 1, frame: self.frame, scalar: Some(self.scalar) };
        Sampling::new(capabilities, &sampled, sampler)
    }

    /// What a kernel is passed.
    pub fn argument(&self) -> (ArrayMemory<'a, D>, AxesState) {
        let (memory, offset) = match self.handle {
            Some(handle) => (ArrayMemory::Storage(handle), self.start),
            None => (ArrayMemory::Address(self.start), 0),
        };
        let all = self.axes.all();
        (
            memory,
            AxesState { offset, strides: all.map(|axis| axis.1), lengths: all.map(|axis| axis.0), unused: 0 },
        )
    }
}

impl<D: Driver> LocatedOperand<'_, D> {
    /// The box of its first level or entry.
    pub fn size(&self) -> [u32; 3] {
        match self {
            Self::Texels(texels) => texels.size,
            Self::Array(array) => array.axes.extent.to_array(),
        }
    }

    /// The axes that it is sampled along.
    pub fn dimensions(&self) -> usize {
        match self {
            Self::Texels(texels) => texels.shape.dimensions(),
            Self::Array(array) => array.axes.extent.dimensions(),
        }
    }

    pub fn batch(&self) -> u32 {
        if let Self::Array(array) = self { array.axes.batch } else { 1 }
    }

    pub fn channels(&self) -> u32 {
        match self {
            Self::Texels(texels) => texels.format().channels() as u32,
            Self::Array(array) => array.axes.channels,
        }
    }

    /// The format of its texels as kernels load them; `None` for an array.
    pub fn format(&self) -> Option<Format> {
        if let Self::Texels(texels) = self { Some(texels.format().decompressed()) } else { None }
    }

    /// The type of its values, unless they are normalized.
    pub fn scalar(&self) -> Option<Scalar> {
        if let Self::Array(array) = self {
            Some(array.scalar)
        } else {
            self.format().and_then(Scalar::of_format)
        }
    }
}
