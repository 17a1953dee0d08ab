//! Cutting the copy of a box into calls that a driver takes.

use texelle_core::{Element, Result, Shape};

use crate::storage::mosaic::Mosaic;
use crate::{Driver, Gpu, Handle, Place};

impl<D: Driver> Gpu<D> {
    /// Whether [`Driver::copy`] takes this box in one call, if neither end is in a mosaic.
    pub(crate) fn is_one_call(&self, from: Place<'_, D>, to: Place<'_, D>, span: [u64; 3]) -> bool {
        let regular = |place: Place<'_, D>| {
            let pitches = place.for_span(span).pitches();
            pitches.is_none_or(|[row, slice]| {
                span[1] * span[2] == 1 || row < 1 << 31 && slice.is_multiple_of(row)
            })
        };
        regular(from)
            && regular(to)
            && match (from, to) {
                (Place::Image { shape: a, .. }, Place::Image { shape: b, .. }) => {
                    span[2] == 1 || (a == Shape::D1Array) == (b == Shape::D1Array)
                }
                (Place::Image { .. }, buffer @ Place::Buffer { .. })
                | (buffer @ Place::Buffer { .. }, Place::Image { .. }) => {
                    !self.capabilities().tight_image_copies || buffer.is_tight(span)
                }
                _ => true,
            }
    }

    /// Copies a box whole, or else slice by slice, or else row by row. In a mosaic, slices that lie one
    /// under another go together.
    ///
    /// # Safety
    ///
    /// As for [`Driver::copy`], but for its rules on pitches and layers. `reads` has the handle of `from`, and
    /// `writes` that of `to`, unless that is the host.
    pub(crate) unsafe fn copy_by_driver(
        &self,
        from: Place<'_, D>,
        to: Place<'_, D>,
        size: [u32; 3],
        element: Element,
        reads: &[&Handle<D>],
        writes: &[&Handle<D>],
    ) -> Result<()> {
        let ([width, height, depth], span) = (size, element.span(size));
        let (from, to) = (End::new(from.for_span(span), reads), End::new(to.for_span(span), writes));
        let in_mosaic = from.mosaic.is_some() || to.mosaic.is_some();
        if !in_mosaic && self.is_one_call(from.place, to.place, span) {
            // SAFETY: the box keeps the rules that the caller need not.
            return self.submit(reads, writes, |driver, queue| unsafe {
                driver.copy(queue, from.place, to.place, size, element)
            });
        }
        let takes = |rows| self.is_one_call(from.place, to.place, element.span([width, rows, 1]));
        let (by_slices, stacks) = (takes(height), in_mosaic && takes(2 * height));
        self.submit(reads, writes, |driver, queue| {
            let copy = |origin, rows| {
                let size = [width, rows, 1];
                let [from, to] = [&from, &to].map(|end| end.at(origin, element).for_span(element.span(size)));
                // SAFETY: the piece keeps the rules that the caller need not.
                unsafe { driver.copy(queue, from, to, size, element) }
            };
            let mut z = 0;
            while z < depth {
                if by_slices {
                    let most = if stacks { depth - z } else { 1 };
                    let slices = most.min(from.stacked(height, z)).min(to.stacked(height, z));
                    copy([0, 0, z], height * slices)?;
                    z += slices;
                } else {
                    let mut rows = (0..height).step_by(element.block() as usize);
                    rows.try_for_each(|y| copy([0, y, z], element.block().min(height - y)))?;
                    z += 1;
                }
            }
            Ok(())
        })
    }
}

/// One end of a copy, and the mosaic that its texels lie in.
struct End<'a, D: Driver> {
    place: Place<'a, D>,
    mosaic: Option<Mosaic>,
}

impl<'a, D: Driver> End<'a, D> {
    fn new(place: Place<'a, D>, handles: &[&Handle<D>]) -> Self {
        Self { place, mosaic: handles.first().and_then(|handle| handle.mosaic()) }
    }

    /// The place of a texel, as the driver knows it.
    fn at(&self, by: [u32; 3], element: Element) -> Place<'a, D> {
        let mut place = self.place.moved(by, element);
        if let (Place::Image { origin, .. }, Some(mosaic)) = (&mut place, self.mosaic) {
            *origin = mosaic.locate(*origin);
        }
        place
    }

    /// How many slices of a box so high, from its slice `z` on, are here like one higher slice.
    fn stacked(&self, height: u32, z: u32) -> u32 {
        match (self.place, self.place.pitches(), self.mosaic) {
            (Place::Image { origin, .. }, _, Some(mosaic)) => mosaic.stacked(height, origin[2] + z),
            (_, Some([row, slice]), _) if slice == row * u64::from(height) => u32::MAX,
            _ => 1,
        }
    }
}
