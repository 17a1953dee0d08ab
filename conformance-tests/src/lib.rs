//! The conformance suite of Texelle: it tells whether a [`Device`](texelle_core::Device) keeps the contract.
//!
//! Each result is held to an interval that an `f64` oracle derives from the contract, and exact results
//! also to committed digests. A case's name seeds its data, so the name reruns it.
//!
//! A backend runs all of it from one line of a test with `harness = false`: see [`test_main`]. A program
//! can run cases in worker processes with a [`Runner`], as `texelle conform` does, or in its own:
//!
//! ```
//! use texelle_conformance::{Coverage, Status, select};
//! use texelle_core::{Device, Result};
//!
//! fn samples_cubes(device: &impl Device) -> Result<bool> {
//!     let cases = select("sample/cube/", Coverage::Pairs)?;
//!     Ok(cases.iter().all(|case| case.run(device).status == Status::Passed))
//! }
//! ```

mod case;
mod cases;
mod cover;
mod digests;
mod failure;
#[cfg(test)]
mod faults;
mod fixtures;
mod harness;
mod oracle;
mod report;
mod runner;
mod subject;
mod trial;

pub use case::{Case, Outcome, Status};
pub use cases::select;
pub use cover::Coverage;
pub use harness::test_main;
pub use report::{DeviceReport, Report};
pub use runner::{Runner, serve};
