//! Devices, and the streams and allocators of tensor libraries.

use pyo3::prelude::*;
use texelle::{AnyDevice, Device, Error};

use crate::errors::{carried, detached};

/// A queue of a device. The addresses that its calls are given are the host's, unless it is on a CUDA stream.
#[pyclass(frozen, module = "texelle._native")]
pub struct Queue {
    pub device: AnyDevice,
    pub on_stream: bool,
}

/// Memory of a tensor library. Its allocator has it back at once, so that the same call can use it again.
struct Lent(Option<Py<PyAny>>);

impl Drop for Lent {
    fn drop(&mut self) {
        Python::try_attach(|_| self.0.take().map(drop));
    }
}

/// The name that opens each device, and its product's name.
#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Vec<(String, String)>> {
    detached(py, || Ok(texelle::devices().into_iter().map(|info| (info.id, info.name)).collect()))
}

/// A queue of a device, and the device's full name.
#[pyfunction]
pub fn open(py: Python<'_>, name: &str, for_kernels: bool) -> PyResult<(Queue, String)> {
    let open = if for_kernels { texelle::open_for_kernels } else { texelle::open };
    let device = detached(py, || open(name))?;
    let id = device.info().id.clone();
    Ok((Queue { device, on_stream: false }, id))
}

/// The same GPU on a CUDA stream. `allocate` takes a count of bytes, and gives their address and their owner.
#[pyfunction]
pub fn on_stream(
    py: Python<'_>,
    queue: &Queue,
    stream: usize,
    allocate: Option<Py<PyAny>>,
) -> PyResult<Queue> {
    let device = detached(py, || {
        let AnyDevice::Cuda(device) = &queue.device else {
            return Err(Error::invalid("use a stream", "device", &queue.device.info().id, "is not CUDA's"));
        };
        // SAFETY: the package keeps the stream alive for longer than this queue.
        let stream = unsafe { device.context().wrap_borrowed_stream(stream as _) };
        let Some(allocate) = allocate else { return device.on_stream(&stream) };
        let allocate = move |bytes: u64| {
            let lent = Python::attach(|py| allocate.call1(py, (bytes,))?.extract::<(u64, Py<PyAny>)>(py));
            lent.map(|(address, owner)| (address, Lent(Some(owner)))).map_err(carried)
        };
        // SAFETY: the package gives the allocator of this stream, which hands memory on in the stream's order.
        unsafe { device.on_stream_with_allocator(&stream, allocate) }
    })?;
    Ok(Queue { device: device.into(), on_stream: true })
}
