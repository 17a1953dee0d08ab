//! All that Texelle's GPU backends share. It knows no driver.
//!
//! A backend implements [`Driver`], which is driver calls and nothing else, and describes its device in
//! [`Capabilities`]. [`Gpu`] does the rest: it plans storage and emulation, generates and caches
//! kernels, orders work between queues, and moves data. It is core's [`Backend`](texelle_core::backend::Backend),
//! so a backend's own `Device` is a newtype around it.
//!
//! The enums that a driver matches on are closed, so that the compiler shows it handles every case. A new
//! ability comes as a field of [`Capabilities`] that is off by default, and a method with a default.
//!
//! The device source is in `kernels/`: the dialect, the sampling library, and the built-in operations.

mod backend;
mod capabilities;
mod compile;
mod driver;
mod gpu;
pub mod interop;
mod launch;
mod operations;
mod queue;
mod storage;
mod transfer;
mod tuning;

pub use capabilities::{BufferImages, Capabilities, FormatSet, Syntax};
pub use compile::source::source_for;
pub use driver::{Access, Driver, HardwareAddress, HardwareSampler, ImageDesc, Param, Place};
pub use gpu::Gpu;
pub(crate) use gpu::Mode;
pub use storage::scratch::Lender;
pub use storage::{Handle, Memory};
