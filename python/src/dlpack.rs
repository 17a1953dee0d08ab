//! DLPack's capsules, by which the arrays of any library come in and go out. `dlpack.h` has the layouts.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::slice;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const PLAIN: &CStr = c"dltensor";
const VERSIONED: &CStr = c"dltensor_versioned";

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context_and_deleter: [*const c_void; 2],
    flags: u64,
    tensor: Tensor,
}

/// `DLManagedTensor`, and after it what its pointers need.
#[repr(C)]
struct Exported {
    tensor: Tensor,
    context: *const c_void,
    deleter: unsafe extern "C" fn(*mut Exported),
    layout: [Vec<i64>; 2],
    owner: Py<PyAny>,
}

/// The address, the type's code and bits, the shape, and the strides unless there are no gaps.
type Description = (u64, (u8, u32), Vec<i64>, Option<Vec<i64>>);

/// What a capsule holds. It is not consumed, so the memory lasts as long as the capsule does.
#[pyfunction]
pub fn describe_capsule(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    // SAFETY: a capsule of either name holds that struct, whose arrays have a number for each dimension.
    unsafe {
        let tensor = if capsule.is_valid_checked(Some(VERSIONED)) {
            &capsule.pointer_checked(Some(VERSIONED))?.cast::<Versioned>().as_ref().tensor
        } else {
            capsule.pointer_checked(Some(PLAIN))?.cast::<Tensor>().as_ref()
        };
        let numbers = |start: *const i64| {
            (!start.is_null())
                .then(|| slice::from_raw_parts(start, tensor.dimensions.max(0) as usize).to_vec())
        };
        let kind = (tensor.code, u32::from(tensor.bits) * u32::from(tensor.lanes));
        let address = tensor.data.expose_provenance() as u64 + tensor.byte_offset;
        Ok((address, kind, numbers(tensor.shape).unwrap_or_default(), numbers(tensor.strides)))
    }
}

/// A capsule of the memory that `owner` keeps, on a device of DLPack's type and number.
#[pyfunction]
pub fn make_capsule(
    py: Python<'_>,
    array: (usize, (u8, u8), Vec<i64>, Vec<i64>),
    device: [i32; 2],
    owner: Py<PyAny>,
) -> PyResult<Bound<'_, PyCapsule>> {
    unsafe extern "C" fn delete(exported: *mut Exported) {
        // SAFETY: it came from the box below, and DLPack calls this once.
        let exported = unsafe { Box::from_raw(exported) };
        Python::try_attach(|_| drop(exported));
    }
    /// A consumer renames the capsule, and calls the deleter itself.
    unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
        // SAFETY: Python calls this with the capsule, and the GIL.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, PLAIN.as_ptr()) == 1 {
                delete(ffi::PyCapsule_GetPointer(capsule, PLAIN.as_ptr()).cast());
            }
        }
    }
    let (address, (code, bits), shape, strides) = array;
    let tensor = Tensor {
        data: ptr::with_exposed_provenance_mut(address),
        device,
        dimensions: shape.len().min(strides.len()) as i32,
        code,
        bits,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let exported =
        Exported { tensor, context: ptr::null(), deleter: delete, layout: [shape, strides], owner };
    let pointer = NonNull::from(Box::leak(Box::new(exported))).cast();
    // SAFETY: the pointer is to what a capsule of this name holds, and `destroy` frees it on any thread.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, pointer, PLAIN, Some(destroy)) }
}
