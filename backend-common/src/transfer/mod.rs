//! Moving bytes by driver calls alone: to and from the host, and wherever no kernel is wanted.

mod blocks;
mod calls;
mod rows;
mod staging;

pub(crate) use staging::Rings;
use texelle_core::backend::{Host, chunks, zeroed};
use texelle_core::{Element, Result, Source};

use crate::storage::Part;
use crate::{Driver, Gpu, Place};
use rows::Rows;

/// Below this, staging through pinned memory gains nothing over the driver's own.
const STAGED_FROM: u64 = 1 << 20;

impl<D: Driver> Gpu<D> {
    pub(crate) fn write(&self, from: &Host<&[u8]>, to: &Source<'_>) -> Result<()> {
        self.write_bytes(from.bytes, [from.row_pitch, from.slice_pitch], to, from.pinned)
    }

    pub(crate) fn read(&self, from: &Source<'_>, to: &mut Host<&mut [u8]>) -> Result<()> {
        self.read_bytes(from, to.bytes, [to.row_pitch, to.slice_pitch], to.pinned)
    }

    /// A pitch of zero repeats a row or slice.
    fn write_bytes(&self, bytes: &[u8], pitches: [usize; 2], to: &Source<'_>, pinned: bool) -> Result<()> {
        let part = Part::of(to)?;
        match &part.handle.storage.blocks {
            Some(blocks) => self.write_blocks(&mut blocks.lock(), Rows::new(bytes, pitches), to, &part),
            None => self.upload(bytes, pitches, &part, pinned),
        }
    }

    fn read_bytes(
        &self,
        from: &Source<'_>,
        bytes: &mut [u8],
        pitches: [usize; 2],
        pinned: bool,
    ) -> Result<()> {
        let part = Part::<D>::of(from)?;
        if let Some(blocks) = &part.handle.storage.blocks {
            blocks::read(&blocks.lock(), from, Rows::new(bytes, pitches));
            return self.call(|_| Ok(()));
        }
        let large = part.span().iter().product::<u64>() >= STAGED_FROM;
        if part.is_widened() || large && !pinned && self.capabilities().gpu {
            return self.download_staged(&part, Rows::new(bytes, pitches));
        }
        let to = Place::Host { start: bytes.as_mut_ptr(), pitches: pitches.map(|pitch| pitch as u64) };
        // SAFETY: core has checked that the memory covers the window. It is pinned, or waited for below.
        let queued =
            unsafe { self.copy_by_driver(part.place, to, part.size, part.element, &[part.handle], &[]) };
        self.wait_if_needed(queued, !pinned)
    }

    /// Copies from host memory that has a byte for every byte of the part.
    pub(crate) fn upload(
        &self,
        bytes: &[u8],
        pitches: [usize; 2],
        to: &Part<'_, D>,
        pinned: bool,
    ) -> Result<()> {
        let span = to.span();
        let small = span.iter().product::<u64>() < STAGED_FROM;
        let returns_done = !pinned && small && self.driver().stages_uploads(bytes);
        let repeats = (span[1] > 1 && pitches[0] == 0) || (span[2] > 1 && pitches[1] == 0);
        if to.is_widened() || repeats || !pinned && !returns_done && self.capabilities().gpu {
            return self.upload_staged(Rows::new(bytes, pitches), to);
        }
        let from =
            Place::Host { start: bytes.as_ptr().cast_mut(), pitches: pitches.map(|pitch| pitch as u64) };
        // SAFETY: the memory covers the part, and is only read. It is pinned, staged by the driver, or waited for.
        let queued = unsafe { self.copy_by_driver(from, to.place, to.size, to.element, &[], &[to.handle]) };
        self.wait_if_needed(queued, !pinned && !returns_done)
    }

    /// Waits for the queue before borrowed host memory goes back to its owner: if `wait` says so, and always after
    /// a failure.
    fn wait_if_needed(&self, queued: Result<()>, wait: bool) -> Result<()> {
        queued
            .and_then(|()| if wait { self.finish() } else { Ok(()) })
            .inspect_err(|_| self.timeline().drain())
    }

    /// Fills with the element that the device holds, by uploading one row again and again.
    pub(crate) fn fill_from_host(&self, to: &Part<'_, D>, element: &[u8]) -> Result<()> {
        strips(to.size, to.element, element, |row, origin, size| {
            self.upload(row, [0; 2], &to.sub(origin, size), false)
        })
    }

    /// As [`fill_from_host`](Self::fill_from_host), with the element that the user sees.
    pub(crate) fn fill_window_from_host(&self, to: &Source<'_>, element: &[u8]) -> Result<()> {
        let window = to.window();
        strips(window.size, window.element, element, |row, origin, size| {
            self.write_bytes(row, [0; 2], &to.part(origin, size)?, false)
        })
    }

    /// Copies by downloading and uploading again, for parts that neither the driver nor a kernel can copy. It blocks.
    pub(crate) fn copy_through_host(&self, from: &Source<'_>, to: &Source<'_>) -> Result<()> {
        let window = from.window();
        for (origin, size) in chunks(window.size, window.element, 16 << 20) {
            let [row, rows, slices] = window.element.span(size);
            let (mut bytes, pitches) = (zeroed(row * rows * slices)?, [row as usize, (row * rows) as usize]);
            self.read_bytes(&from.part(origin, size)?, &mut bytes, pitches, false)?;
            self.write_bytes(&bytes, pitches, &to.part(origin, size)?, false)?;
        }
        Ok(())
    }
}

/// Cuts a box along x into strips whose rows are short enough to hold on the host, and gives `each` such a
/// row of `value`.
fn strips(
    size: [u32; 3],
    element: Element,
    value: &[u8],
    mut each: impl FnMut(&[u8], [u32; 3], [u32; 3]) -> Result<()>,
) -> Result<()> {
    chunks([size[0], 1, 1], element, 1 << 20).try_for_each(|(origin, [width, ..])| {
        each(&value.repeat(width.div_ceil(element.block()) as usize), origin, [width, size[1], size[2]])
    })
}
