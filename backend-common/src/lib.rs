//! All that Texelle's GPU backends share. It knows no driver.
//!
//! A backend implements [`Driver`], which is driver calls and nothing else, and describes its device in
//! [`Capabilities`]. [`Gpu`] does the rest: it plans storage and emulation, generates and caches
//! kernels, orders work between queues, and moves data. [`gpu_device!`] then declares the backend's own
//! public types around it.
//!
//! The enums that a driver matches on are closed, so that the compiler shows it handles every case. A new
//! ability comes as a field of [`Capabilities`] that is off by default, and a method with a default.
//!
//! The device source is in `kernels/`: the dialect, the sampling library, and the built-in operations,
//! which are ordinary kernels.

mod builtin;
mod capabilities;
mod device_macro;
mod disk_cache;
mod driver;
mod generate;
mod gpu;
pub mod interop;
mod launch;
mod mosaic;
mod order;
mod programs;
mod state;
mod storage;
mod table;
mod transfer;
mod variant;

pub use capabilities::{BufferImages, Capabilities, FormatSet, Language};
pub use driver::{Access, Driver, HardwareAddress, HardwareSampler, ImageDesc, Param, Place};
pub use generate::source_for;
pub use gpu::{Gpu, Mode};
pub use storage::{Handle, Memory};

#[doc(hidden)]
pub use texelle_core as core;
