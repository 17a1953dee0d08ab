//! Plain memory: allocating it on the host, and laying rows and slices out in it.

use std::fmt::Display;

use bytemuck::Pod;

use crate::error::{Error, Result, require};

/// Allocates a vector of zeros, and returns [`Error::OutOfMemory`] where `vec!` would abort.
pub fn zeroed<T: Pod>(count: u64) -> Result<Vec<T>> {
    let vector =
        usize::try_from(count).ok().and_then(|count| bytemuck::allocation::try_zeroed_vec(count).ok());
    vector.ok_or_else(|| {
        Error::out_of_memory(format_args!("{} bytes on the host", u128::from(count) * size_of::<T>() as u128))
    })
}

/// Returns the bytes from the start of the first row to the end of the last, or `u64::MAX` if that is more.
pub(crate) fn reach([row, rows, slices]: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> u64 {
    let last_row = row_pitch.saturating_mul(rows - 1).saturating_add(slice_pitch.saturating_mul(slices - 1));
    last_row.saturating_add(row)
}

/// Checks that rows and slices do not overlap at the given pitches, and returns the pitches to use. An axis of
/// length 1 gets the least pitch, whatever was given. `span` is from [`Element::span`](crate::Element::span).
pub(crate) fn check_pitches(operation: impl Display, span: [u64; 3], given: [u64; 2]) -> Result<[u64; 2]> {
    let [row, rows, slices] = span;
    let row_pitch = if rows == 1 { row } else { given[0] };
    require!(row_pitch >= row, operation, "row pitch", row_pitch, "is under the {row} bytes of a row");
    let slice = reach([row, rows, 1], [row_pitch, 0]);
    let slice_pitch = if slices == 1 { row_pitch.saturating_mul(rows) } else { given[1] };
    require!(
        slice_pitch >= slice,
        operation,
        "slice pitch",
        slice_pitch,
        "is under the {slice} bytes of a slice"
    );
    Ok([row_pitch, slice_pitch])
}
