//! `texelle._native`: the library's verbs, for the Python package around it.
//!
//! It is private to that package, and takes raw addresses on trust: the package keeps each array alive and apart from
//! the others for the call. Lengths, strides and all else that has a value for each axis come in NumPy's order, x last.
//! `_native.pyi` lists the calls.

mod descriptions;
mod device;
mod dlpack;
mod errors;
mod kernel;
mod operands;
mod texture;
mod tiles;
mod verbs;

use std::path::PathBuf;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<descriptions::Sampler>()?;
    module.add_class::<device::Queue>()?;
    module.add_class::<kernel::Program>()?;
    module.add_class::<operands::Buffer>()?;
    module.add_class::<texture::Texels>()?;
    module.add_class::<tiles::Planner>()?;
    module.add_function(wrap_pyfunction!(descriptions::before_warp, module)?)?;
    module.add_function(wrap_pyfunction!(device::devices, module)?)?;
    module.add_function(wrap_pyfunction!(device::open, module)?)?;
    module.add_function(wrap_pyfunction!(device::on_stream, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::describe_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::make_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(search_for_nvrtc_in, module)?)?;
    module.add_function(wrap_pyfunction!(set_thread_count, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)?;
    #[cfg(feature = "command")]
    module.add_function(wrap_pyfunction!(command, module)?)?;
    Ok(())
}

#[pyfunction]
fn search_for_nvrtc_in(folder: PathBuf) {
    texelle::cuda::search_for_nvrtc_in(folder);
}

#[pyfunction]
fn set_thread_count(count: usize) {
    texelle::cpu::set_thread_count(count);
}

#[pyfunction]
fn thread_count() -> usize {
    texelle::cpu::thread_count()
}

#[cfg(feature = "command")]
#[pyfunction]
fn command(
    py: Python<'_>,
    arguments: Vec<std::ffi::OsString>,
    again: (std::ffi::OsString, Vec<std::ffi::OsString>),
) -> PyResult<u8> {
    errors::detached(py, || Ok(texelle_cli::run(arguments, Some(again))))
}
