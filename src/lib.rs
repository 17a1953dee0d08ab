//! One GPU texture API for compute programs.

pub use texelle_core::*;
