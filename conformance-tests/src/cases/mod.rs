//! The cases, a module for each subject.

mod array;
mod convert;
mod copy;
mod error;
mod gradient;
mod kernel;
mod large_source;
mod mips;
mod queue;
mod reference;
mod resize;
mod sample;
mod spline;
mod table;
mod tight;
mod volume;
mod warp;
mod worked;

use texelle_core::{Error, Result};

use crate::{Case, Coverage};

/// Lists the cases of one module.
type Group = fn(Coverage) -> Vec<Case>;

/// Every module of cases. A new one needs only its line here.
const GROUPS: &[Group] = &[
    worked::cases,
    reference::cases,
    sample::cases,
    spline::cases,
    warp::cases,
    array::cases,
    gradient::cases,
    resize::cases,
    large_source::cases,
    mips::cases,
    copy::cases,
    convert::cases,
    volume::cases,
    kernel::cases,
    table::cases,
    tight::cases,
    queue::cases,
    error::cases,
];

/// The cases whose names start with `prefix`, by name.
///
/// A prefix that only cases of the full product have selects those, so that any case's name reruns it.
/// One that no case has is an error.
pub fn select(prefix: &str, coverage: Coverage) -> Result<Vec<Case>> {
    let all = GROUPS.iter().flat_map(|group| group(coverage));
    let mut cases: Vec<Case> = all.filter(|case| case.name().starts_with(prefix)).collect();
    cases.sort_by(|a, b| a.name().cmp(b.name()));
    match coverage {
        _ if !cases.is_empty() => Ok(cases),
        Coverage::Pairs => select(prefix, Coverage::Full),
        Coverage::Full => {
            Err(Error::invalid("select cases", "prefix", format_args!("{prefix:?}"), "matches no case"))
        }
    }
}
