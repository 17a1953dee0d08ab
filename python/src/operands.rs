//! What the verbs read and write, and how an array of the host's reaches a GPU and comes back.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use texelle::backend::{Frame, zeroed};
use texelle::cpu::CpuDevice;
use texelle::{
    AnyDevice, AnyVolume, ArrayView, ArrayViewMut, Axes, Device, Element, Error, Extent, Input, Output,
    PitchedVolume, Result, Rounding, Scalar, VolumeDesc,
};

use crate::descriptions::{Named, extent, x_first};
use crate::device::Queue;
use crate::errors::detached;
use crate::texture::Texels;

/// An array at an address: `(address, dtype, shape, strides)`. Its axes are the batch, the channels, and one to three
/// more, and its strides count elements.
#[derive(Clone, Copy)]
pub struct View {
    address: u64,
    scalar: Scalar,
    axes: Axes,
}

impl FromPyObject<'_, '_> for View {
    type Error = PyErr;

    fn extract(view: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (address, Named(scalar), shape, strides) = view.extract()?;
        let ((count, shape), (stride_count, strides)) = (numbers::<u32>(shape)?, numbers::<i64>(strides)?);
        if count != stride_count {
            return Err(PyValueError::new_err("a view has as many strides as lengths"));
        }
        let axes = Axes::planar(shape[0], shape[1], extent(&shape[2..count]));
        Ok(Self {
            address,
            scalar,
            axes: axes.with_strides(strides[0], strides[1], x_first(&strides[2..count], 0)),
        })
    }
}

/// How many numbers a view has for its axes, and the numbers.
fn numbers<'py, T>(tuple: Bound<'py, PyTuple>) -> PyResult<(usize, [T; 5])>
where
    T: FromPyObjectOwned<'py, Error = PyErr> + Copy + Default,
{
    let (count, mut numbers) = (tuple.len(), [T::default(); 5]);
    if !(3..=5).contains(&count) {
        return Err(PyValueError::new_err("a view has three to five axes"));
    }
    for (number, item) in numbers.iter_mut().zip(tuple.iter_borrowed()) {
        *number = item.extract()?;
    }
    Ok((count, numbers))
}

impl View {
    fn read(self, queue: Option<&Queue>) -> Result<ArrayView<'_>> {
        let device = queue.filter(|queue| queue.on_stream).map(|queue| queue.device.info());
        // SAFETY: the package keeps the array for the call, and its library keeps it for the stream's work.
        unsafe { ArrayView::from_raw(device, self.address, self.scalar, self.axes) }
    }

    fn write(self, queue: Option<&Queue>) -> Result<ArrayViewMut<'_>> {
        let device = queue.filter(|queue| queue.on_stream).map(|queue| queue.device.info());
        // SAFETY: as in `read`, and the package gives a target that overlaps no source.
        unsafe { ArrayViewMut::from_raw(device, self.address, self.scalar, self.axes) }
    }

    /// A layout of these lengths with no gaps, and with the channels together if they are here.
    fn packed(&self) -> Axes {
        let Axes { batch, channels, extent, channel_stride, .. } = self.axes;
        let layout = if channel_stride.abs() == 1 { Axes::interleaved } else { Axes::planar };
        layout(batch, channels, extent)
    }

    fn bytes(&self) -> usize {
        usize::try_from(self.axes.count()).unwrap_or(usize::MAX).saturating_mul(self.scalar.bytes())
    }

    /// Whether each element lies where the [packed](Self::packed) layout has it.
    fn is_packed(&self) -> bool {
        let mut strides = self.axes.all().into_iter().zip(self.packed().all());
        strides.all(|((length, given), (_, packed))| length == 1 || given == packed)
    }

    /// Calls `work` with host memory of its size, in the packed layout.
    fn with_packed(&self, work: impl FnOnce(Self) -> Result<()>) -> Result<()> {
        let mut words = zeroed::<u64>(self.bytes().div_ceil(8) as u64)?;
        work(Self { address: words.as_mut_ptr().expose_provenance() as u64, axes: self.packed(), ..*self })
    }

    fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address as usize)
    }
}

/// An array in Texelle's own memory.
pub struct Stored {
    volume: AnyVolume,
    scalar: Scalar,
    axes: Axes,
}

impl Stored {
    fn like(device: &AnyDevice, view: &View) -> Result<Self> {
        let Axes { batch, channels, extent, .. } = view.axes;
        let size = match view.axes.count().max(1) {
            count if count <= Extent::MAX_AXIS.into() => Extent::d1(count as u32),
            _ => {
                let slices = extent.depth().saturating_mul(channels).saturating_mul(batch);
                Extent::d3(extent.width(), extent.height(), slices)
            }
        };
        let volume =
            device.volume_with(&VolumeDesc::new(size, Element::Plain(view.scalar.bytes() as u32)).tight())?;
        Ok(Self { volume, scalar: view.scalar, axes: view.packed() })
    }

    fn upload(&mut self, view: View) -> Result<()> {
        if view.bytes() == 0 {
            Ok(())
        } else if view.is_packed() {
            // SAFETY: a packed array is these bytes, which the package keeps for the call.
            self.volume.write(unsafe { slice::from_raw_parts(view.start(), view.bytes()) })
        } else {
            view.with_packed(|packed| {
                CpuDevice::new().copy(view.read(None)?, packed.write(None)?)?;
                self.upload(packed)
            })
        }
    }

    fn download(&self, view: View) -> Result<()> {
        if view.bytes() == 0 {
            Ok(())
        } else if view.is_packed() {
            // SAFETY: as in `upload`, and nothing else uses a target.
            self.volume.read(unsafe { slice::from_raw_parts_mut(view.start(), view.bytes()) })
        } else {
            view.with_packed(|packed| {
                self.download(packed)?;
                CpuDevice::new().copy(packed.read(None)?, view.write(None)?)
            })
        }
    }

    fn read(&self) -> Result<ArrayView<'_>> {
        ArrayView::new(&self.volume, self.scalar, self.axes)
    }

    fn write(&mut self) -> Result<ArrayViewMut<'_>> {
        ArrayViewMut::new(&mut self.volume, self.scalar, self.axes)
    }
}

/// An array on a device, for what lies between two steps of a call.
#[pyclass(frozen, module = "texelle._native")]
pub struct Buffer(Mutex<Stored>);

#[pymethods]
impl Buffer {
    /// Takes the type, the lengths and the order of axes from `like`, whose address means nothing.
    #[new]
    fn new(py: Python<'_>, queue: &Queue, like: View) -> PyResult<Self> {
        detached(py, || Ok(Self(Mutex::new(Stored::like(&queue.device, &like)?))))
    }

    /// Where it starts in the memory of a CUDA device.
    fn address(&self, py: Python<'_>) -> PyResult<u64> {
        detached(py, || match &self.lock().volume {
            AnyVolume::Cuda(volume) => volume.pointer(),
            _ => Err(Error::unsupported("give an address", "only CUDA has them")),
        })
    }
}

impl Buffer {
    fn lock(&self) -> MutexGuard<'_, Stored> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Anything that a verb reads or writes.
#[derive(FromPyObject)]
pub enum Operand {
    View(View),
    Buffer(Py<Buffer>),
    Texels(Py<Texels>),
}

/// An operand in a place that the device can reach.
pub enum Reached<'a> {
    InPlace(&'a Queue, View),
    /// A copy of the host's array.
    Staged(Box<Stored>, View),
    Buffer(MutexGuard<'a, Stored>),
    Texels(&'a Texels),
}

impl Operand {
    /// Readies it to be read.
    pub fn source<'a>(&'a self, queue: &'a Queue) -> Result<Reached<'a>> {
        let mut reached = self.target(queue)?;
        if let Reached::Staged(stored, view) = &mut reached {
            stored.upload(*view)?;
        }
        Ok(reached)
    }

    /// Readies it to be overwritten, which ends with [`Reached::finish`].
    pub fn target<'a>(&'a self, queue: &'a Queue) -> Result<Reached<'a>> {
        Ok(match self {
            Self::View(view) if queue.on_stream || queue.device.info().host_arrays => {
                Reached::InPlace(queue, *view)
            }
            Self::View(view) => Reached::Staged(Box::new(Stored::like(&queue.device, view)?), *view),
            Self::Buffer(buffer) => Reached::Buffer(buffer.get().lock()),
            Self::Texels(texels) => Reached::Texels(texels.get()),
        })
    }
}

fn not_an_array() -> Error {
    Error::invalid("view an array", "operand", "a texture", "is none")
}

impl Reached<'_> {
    pub fn view(&self) -> Result<ArrayView<'_>> {
        match self {
            Self::InPlace(queue, view) => view.read(Some(queue)),
            Self::Staged(stored, _) => stored.read(),
            Self::Buffer(stored) => stored.read(),
            Self::Texels(_) => Err(not_an_array()),
        }
    }

    pub fn view_mut(&mut self) -> Result<ArrayViewMut<'_>> {
        match self {
            Self::InPlace(queue, view) => view.write(Some(queue)),
            Self::Staged(stored, _) => stored.write(),
            Self::Buffer(stored) => stored.write(),
            Self::Texels(_) => Err(not_an_array()),
        }
    }

    pub fn input<'a>(&'a self, frame: Option<&'a Frame>) -> Result<Input<'a>> {
        Ok(match self {
            Self::Texels(texels) => texels.source(frame).into(),
            _ => self.view().map(|view| frame.map_or(view, |frame| view.in_frame(frame)))?.into(),
        })
    }

    pub fn output(&mut self, rounding: Rounding) -> Result<Output<'_>> {
        if let Self::Texels(texels) = *self {
            return Ok(texels.target().into());
        }
        Ok(self.view_mut()?.rounding(rounding).into())
    }

    /// Waits for a staged target, and copies it to the host's array.
    pub fn finish(self) -> Result<()> {
        if let Self::Staged(stored, view) = self { stored.download(view) } else { Ok(()) }
    }
}
