//! Along one axis of a source: where each tap is stored.

use std::array;
use std::ops::Range;

use texelle_core::backend::{Frame, Operand};
use texelle_core::{Address, Outside, SamplerDesc};

use crate::elements::Elements;
use crate::lanes::GROUP;

/// One axis of a level: its edges, and how it is stored within its [`Frame`].
#[derive(Clone, Copy, Debug)]
pub struct Addressing {
    pub mode: Address,
    pub outside: Outside,
    /// Texels of the whole image, and those added at both its ends.
    pub length: u32,
    pub padding: i64,
    /// The first texel of the padded image that is stored, and how many are.
    pub origin: i64,
    pub stored: i64,
    /// See [`Frame::is_alone_in_border`].
    pub alone_in_border: bool,
}

impl Addressing {
    /// So many texels, with edge clamping.
    pub fn clamped(texels: usize) -> Self {
        let (mode, outside, length) = (Address::ClampToEdge, Outside::Extend, texels as u32);
        Self { mode, outside, length, padding: 0, origin: 0, stored: length.into(), alone_in_border: false }
    }

    /// Texels of the whole image, with its padding.
    #[inline(always)]
    pub fn padded(&self) -> i64 {
        i64::from(self.length) + 2 * self.padding
    }

    /// The taps that are the stored texels in their order, with no address mode.
    #[inline(always)]
    pub fn direct(&self) -> Range<i64> {
        self.origin - self.padding..self.padded().min(self.origin + self.stored) - self.padding
    }

    /// Whether a tap outside [`direct`](Self::direct) is always the nearest one inside, or always the border.
    #[inline(always)]
    pub fn clamps(&self) -> bool {
        matches!(self.mode, Address::ClampToEdge | Address::ClampToBorder)
            && (self.origin, self.stored) == (0, self.padded())
            && !self.alone_in_border
    }

    /// Where a tap is stored; `None` is the border.
    #[inline(always)]
    pub fn find(&self, tap: i64) -> Option<usize> {
        let index = i64::from(self.mode.resolve(tap + self.padding, self.padded() as u32)?) - self.origin;
        Some((if index < 0 { index + self.padded() } else { index }).min(self.stored - 1) as usize)
    }

    /// [`find`](Self::find) for a group of taps, in a form that vectorises. One in the border gets a stored texel.
    #[inline(always)]
    pub fn find_group(&self, mut taps: [i32; GROUP]) -> [u32; GROUP] {
        let (padded, origin) = (self.padded() as i32, self.origin as i32);
        taps.iter_mut().for_each(|tap| *tap = tap.wrapping_add(self.padding as i32));
        if !matches!(self.mode, Address::ClampToEdge | Address::ClampToBorder) {
            let n = f64::from(padded);
            let (period, mirror) = match self.mode {
                Address::Repeat => (n, f64::INFINITY),
                Address::MirrorRepeat => (2.0 * n, 2.0 * n - 1.0),
                _ => ((2.0 * n - 2.0).max(1.0), (2.0 * n - 2.0).max(1.0)),
            };
            for tap in &mut taps {
                // The quotient of two such integers is never rounded across a third, and the rest is exact.
                let phase = f64::from(*tap) - (f64::from(*tap) / period).floor() * period;
                let folded = if phase < mirror - phase { phase } else { mirror - phase };
                // SAFETY: it lies within the axis, whose length is an `i32`.
                *tap = unsafe { folded.to_int_unchecked() };
            }
        }
        let mut indices = [0; GROUP];
        for (index, tap) in indices.iter_mut().zip(taps) {
            let tap = tap.max(0).min(padded - 1) - origin;
            // This unsigned limit is what keeps every read within the source.
            *index = (if tap < 0 { tap + padded } else { tap } as u32).min(self.stored as u32 - 1);
        }
        indices
    }
}

/// The texels of one level of a source, and how its axes are addressed. Layers and faces are its batch.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    elements: Elements<'a>,
    axes: [Addressing; 3],
    dimensions: usize,
    small: bool,
}

impl<'a> Level<'a> {
    /// The stored level `level` of `source`, whose texels are `elements`.
    pub fn new(source: &Operand<'_>, level: u32, elements: Elements<'a>, sampler: &SamplerDesc) -> Self {
        let (shape, dimensions) = (source.shape(), source.shape().dimensions());
        let layered = matches!(source, Operand::Texels(_)) && dimensions < 3;
        let elements = if layered { elements.with_z_and_batch_swapped() } else { elements };
        let frame = source.frame().copied().unwrap_or(Frame::new(source.extent())).level(level);
        let axes = array::from_fn(|axis| {
            let stored = Addressing::clamped(elements.size()[axis]);
            match axis < dimensions {
                false => stored,
                // What lies in a face's border is then fetched from its neighbours.
                true if shape.is_cube() => Addressing { mode: Address::ClampToBorder, ..stored },
                true => Addressing {
                    mode: sampler.address[axis],
                    outside: sampler.outside[axis],
                    length: frame.extent.to_array()[axis],
                    padding: frame.padding[axis].into(),
                    origin: frame.origin[axis].into(),
                    alone_in_border: frame.is_alone_in_border(axis),
                    ..stored
                },
            }
        });
        let reaches = elements
            .size()
            .into_iter()
            .zip(elements.strides())
            .map(|(n, stride)| (n - 1) * stride.unsigned_abs());
        Self {
            elements,
            axes,
            dimensions,
            small: reaches.fold(0, usize::saturating_add) <= i32::MAX as usize,
        }
    }

    /// Whether an `i32` holds the offset of each texel.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.small
    }

    #[inline(always)]
    pub fn elements(&self) -> &Elements<'a> {
        &self.elements
    }

    /// The axes that are sampled.
    #[inline(always)]
    pub fn axes(&self) -> &[Addressing] {
        &self.axes[..self.dimensions]
    }
}
