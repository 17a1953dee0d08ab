//! Upstream values and gradients as arrays. Those in an image, or at odd addresses, pass through scratch memory.

use texelle_core::backend::Operand;
use texelle_core::{Axes, Extent, Result, Scalar, Source};

use super::Gradient;
use crate::Driver;
use crate::operations::Operations;
use crate::storage::Part;
use crate::storage::array::LocatedArray;

impl<D: Driver> Operations<'_, D> {
    /// Calls `work` with floats as an array.
    pub(super) fn read_linear(
        &self,
        floats: Operand<'_>,
        work: &dyn Fn(LocatedArray<'_, D>) -> Result<()>,
    ) -> Result<()> {
        self.with_array(floats, |array, staged| {
            staged.map_or(Ok(()), |texels| self.copy_from_texels(texels, array))?;
            work(array)
        })
    }

    /// Calls `work` with a gradient as an array of `depth` slices. Where texels stand for an array or the other way
    /// round, its z becomes its batch.
    pub(super) fn write_linear(
        &self,
        gradient: Operand<'_>,
        depth: Option<u32>,
        accumulate: bool,
        work: &dyn Fn(&Gradient<'_, D>) -> Result<()>,
    ) -> Result<()> {
        self.with_array(gradient, |given, staged| {
            staged.filter(|_| accumulate).map_or(Ok(()), |texels| self.copy_from_texels(texels, given))?;
            let (mut array, [width, height, slices]) = (given, given.axes.extent.to_array());
            if depth.is_some_and(|depth| depth != slices) {
                let axes = &mut array.axes;
                (axes.extent, axes.batch) = (Extent::d3(width, height, axes.batch), slices);
                (axes.strides[2], axes.batch_stride) = (axes.batch_stride, axes.strides[2]);
            }
            work(&Gradient { array, accumulate })?;
            staged.map_or(Ok(()), |texels| self.copy_to_texels(given, texels))
        })
    }

    /// Calls `work` with floats as an array, or else with scratch memory and the texels that it stands for.
    fn with_array(
        &self,
        floats: Operand<'_>,
        work: impl FnOnce(LocatedArray<'_, D>, Option<Source<'_>>) -> Result<()>,
    ) -> Result<()> {
        let (scalar, texels) = match floats {
            Operand::Array(array) => return work(self.gpu.locate_array(&array)?, None),
            Operand::Texels(texels) => (floats.scalar().unwrap_or(Scalar::F32), texels),
        };
        if let Some(array) = LocatedArray::of_part(&Part::of(&texels)?, scalar) {
            return work(array, None);
        }
        let axes = Axes::interleaved(1, floats.channels(), Extent::new(floats.size(), 3));
        let scratch = self.gpu.scratch(axes.count() * scalar.bytes() as u64)?;
        work(LocatedArray::at(scratch.pointer(0), scalar, axes), Some(texels))
    }

    pub(super) fn clear(&self, to: LocatedArray<'_, D>) -> Result<()> {
        let zero = self.zeroed_scratch(8)?;
        self.copy_array(LocatedArray::at(zero.pointer(0), to.scalar, to.axes.with_strides(0, 0, [0; 3])), to)
    }
}
