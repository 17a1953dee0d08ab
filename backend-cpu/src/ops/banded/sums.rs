//! The weighted sums of a pass, many lanes at a time.

use std::ops::Range;

use texelle_core::backend::exact::{HEADROOM, after_overflow};
use texelle_core::backend::{Band, Tap};

use crate::lanes::Float;
use crate::simd::{prefetch_at, vectorized};

/// A band, and the values that its taps take.
#[derive(Clone, Copy)]
pub struct Sums<'a, R> {
    pub band: &'a Band,
    /// The lanes of texel `i` start at `i · stride`.
    pub values: &'a [R],
    pub stride: usize,
    /// The lanes of a border tap.
    pub border: &'a [R],
    /// Whether a sum that overflows is tried again.
    pub retries: bool,
}

impl<R: Float> Sums<'_, R> {
    /// Computes `width` lanes of each of `rows`. Those of row `i` go to `i · pitch`.
    pub fn rows(self, rows: Range<u32>, width: usize, to: &mut [R], pitch: usize) {
        vectorized!(Self::rows_inline, self, rows, width, to, pitch);
    }

    /// Computes all rows where the lanes are the channels of one texel, and `to` is laid out as the values are.
    pub fn along(self, to: &mut [R]) {
        let (Range { start, end }, channels) = (self.band.steady.clone(), self.stride);
        self.rows(0..start, channels, to, channels);
        // The steady rows are the lanes of their first.
        self.rows(start..end.min(start + 1), (end - start) as usize * channels, to, channels);
        self.rows(end..self.band.rows(), channels, to, channels);
    }

    #[inline(always)]
    fn rows_inline(self, rows: Range<u32>, width: usize, to: &mut [R], pitch: usize) {
        let mut lane = 0;
        // Eight registers of sums hide the latency of a fused multiply-add. The last lanes step back to be a whole
        // group, and some are computed again.
        while lane < width {
            lane = match width - lane {
                49.. if width >= 64 && size_of::<R>() == 4 => {
                    self.column::<64>(rows.clone(), lane.min(width - 64), to, pitch)
                }
                9.. if width >= 32 => self.column::<32>(rows.clone(), lane.min(width - 32), to, pitch),
                9.. if width >= 16 => self.column::<16>(rows.clone(), lane.min(width - 16), to, pitch),
                _ if width >= 8 => self.column::<8>(rows.clone(), lane.min(width - 8), to, pitch),
                _ => self.column::<1>(rows.clone(), lane, to, pitch),
            };
        }
    }

    /// Computes `N` lanes from `lane` of all rows, and returns the lane after them.
    #[inline(always)]
    fn column<const N: usize>(self, rows: Range<u32>, lane: usize, to: &mut [R], pitch: usize) -> usize {
        // Lanes beyond the stride are those of the steady rows after the first, which are within the reach too.
        let lanes = if rows.len() == 1 && self.band.steady.contains(&rows.start) {
            (self.band.steady.end - rows.start) as usize * self.stride
        } else {
            self.stride
        };
        let read = self.band.reach.length as usize * self.stride;
        assert!(lane + N <= lanes && read <= self.values.len() + self.stride.saturating_sub(lane + N));
        for row in rows {
            let (taps, shift) = self.band.row(row);
            if let (64, Some(last)) = (N, taps.last()) {
                // No core foresees a walk down a column, so this fetches the next one.
                let next = (last.index + shift).max(0) as usize * self.stride + lane + N;
                prefetch_at(self.values.as_ptr().wrapping_add(next).cast(), N * size_of::<R>());
            }
            let sums = self.sum::<N>(taps, shift, lane, None);
            let to = &mut to[row as usize * pitch + lane..][..N];
            let mut finite = true;
            for (to, sum) in to.iter_mut().zip(sums) {
                // Adding 0 leaves one kind of zero, whether or not a backend adds terms of weight 0.
                *to = sum + R::ZERO;
                finite &= sum.abs() <= R::MAX;
            }
            if !finite && self.retries {
                for (to, again) in to.iter_mut().zip(self.sum::<N>(taps, shift, lane, Some(R::of(HEADROOM))))
                {
                    *to = if to.abs() <= R::MAX { *to } else { after_overflow(again) };
                }
            }
        }
        lane + N
    }

    #[inline(always)]
    fn sum<const N: usize>(self, mut taps: &[Tap], shift: i32, lane: usize, scale: Option<R>) -> [R; N] {
        let mut sums = [R::ZERO; N];
        if let [tap @ Tap { index: Tap::BORDER, .. }, rest @ ..] = taps {
            add(&mut sums, tap.rounded(), &self.border[lane..][..N], scale);
            taps = rest;
        }
        let first = shift as usize * self.stride + lane;
        for tap in taps {
            let start = first + tap.index as usize * self.stride;
            // SAFETY: a band's taps are within its reach, and `column` has checked that the values hold all of that.
            add(&mut sums, tap.rounded(), unsafe { self.values.get_unchecked(start..start + N) }, scale);
        }
        sums
    }
}

#[inline(always)]
fn add<R: Float, const N: usize>(sums: &mut [R; N], weight: R, values: &[R], scale: Option<R>) {
    for lane in 0..N {
        let value = if let Some(scale) = scale { values[lane] * scale } else { values[lane] };
        sums[lane] = weight.mul_add(value, sums[lane]);
    }
}
