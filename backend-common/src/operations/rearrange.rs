//! `copy` and `convert` with an array at one end or both.

use texelle_core::backend::{Operand, chunks};
use texelle_core::{Axes, Error, Extent, Precision, Result, SamplerDesc, Scalar, Source};

use super::copy::scratch_bytes;
use super::target::{Ends, Passage, Tiling};
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::storage::Part;
use crate::storage::array::{LocatedArray, LocatedOperand};

static REARRANGE: Builtin = builtin!("rearrange", helpers: ["reals.h", "target.h"], body: "rearrange.c");

/// An array as one volume, as texels see it: the batch of a 1D or 2D one is its z.
fn as_volume<D: Driver>(mut array: LocatedArray<'_, D>) -> LocatedArray<'_, D> {
    let axes = &mut array.axes;
    if axes.extent.dimensions() < 3 {
        axes.extent = Extent::d3(axes.extent.width(), axes.extent.height(), axes.batch);
        (axes.strides[2], axes.batch, axes.batch_stride) = (axes.batch_stride, 1, 0);
    }
    array
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn rearrange(&self, from: Operand<'_>, to: Operand<'_>, keeps_bits: bool) -> Result<()> {
        match (from, to) {
            (Operand::Array(from), Operand::Array(to)) if keeps_bits => {
                self.copy_array(self.gpu.locate_array(&from)?, self.gpu.locate_array(&to)?)
            }
            (Operand::Array(from), Operand::Texels(to)) if keeps_bits => {
                self.copy_to_texels(as_volume(self.gpu.locate_array(&from)?), to)
            }
            (Operand::Texels(from), Operand::Array(to)) if keeps_bits => {
                self.copy_from_texels(from, as_volume(self.gpu.locate_array(&to)?))
            }
            // As a part, a cube is plain layers.
            (Operand::Texels(from), _) => {
                let from = Operand::Texels(from.part([0; 3], from.window().size)?);
                self.convert_operand(self.gpu.locate_operand(&from)?, self.gpu.locate_operand(&to)?)
            }
            _ => self.convert_operand(self.gpu.locate_operand(&from)?, self.gpu.locate_operand(&to)?),
        }
    }

    /// Between arrays with the same lengths, and elements of one size.
    pub(super) fn copy_array(&self, from: LocatedArray<'_, D>, to: LocatedArray<'_, D>) -> Result<()> {
        let scalar = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][to.scalar.bytes().ilog2() as usize];
        let [from, to] = [from, to].map(|array| LocatedOperand::Array(LocatedArray { scalar, ..array }));
        self.convert_operand(from, to)
    }

    /// Calls `work` with a copy of an array in which each texel's channels lie together; or with the array itself if
    /// they do already, or if there is no memory for a copy.
    pub(super) fn with_channels_together(
        &self,
        from: LocatedArray<'_, D>,
        work: &dyn Fn(LocatedArray<'_, D>) -> Result<()>,
    ) -> Result<()> {
        if from.axes.channel_stride.unsigned_abs() <= 1 {
            return work(from);
        }
        let batch = if from.axes.batch_stride == 0 { 1 } else { from.axes.batch };
        let together = Axes::interleaved(batch, from.axes.channels, from.axes.extent);
        let scratch = match self.gpu.scratch(together.count().saturating_mul(from.scalar.bytes() as u64)) {
            Err(Error::OutOfMemory { .. }) => return work(from),
            scratch => scratch?,
        };
        let copy =
            LocatedArray { frame: from.frame, ..LocatedArray::at(scratch.pointer(0), from.scalar, together) };
        self.copy_array(from, copy)?;
        work(copy)
    }

    /// Loads each value and stores it, in doubles if either end has those. Integers reach integers exactly.
    pub(super) fn convert_operand(
        &self,
        mut from: LocatedOperand<'_, D>,
        to: LocatedOperand<'_, D>,
    ) -> Result<()> {
        if let LocatedOperand::Array(array) = &mut from {
            array.frame = None;
        }
        let ends = Ends { from, to, passage: Passage::Picked([0.0; 4]) };
        let doubles = !ends.moves() && [from.scalar(), to.scalar()].contains(&Some(Scalar::F64));
        let loads =
            SamplerDesc::nearest().precision(if doubles { Precision::Double } else { Precision::Exact });
        // Where only one end has a texel's channels together, two threads to a texel fill whole sectors of both.
        let sharers = [&from, &to].map(|end| self.sharers(end));
        let sharers = sharers[0].min(sharers[1]).max(sharers[0].max(sharers[1]).min(2));
        self.run_over(&REARRANGE, &ends, Tiling { sharers, ..Tiling::PLAIN }, |launch| {
            launch
                .source("from", &ends.from, &loads, false)
                .reals(doubles, false)
                .define("FROM_ARRAY", from.format().is_none());
        })
    }

    /// Calls `copy` for each chunk of some texels, with that chunk of an array and tight scratch memory for it, as a
    /// part and as an array. The driver moves such memory to and from any storage, and keeps every bit.
    fn through_scratch(
        &self,
        texels: &Source<'_>,
        array: LocatedArray<'_, D>,
        copy: impl Fn(Source<'_>, LocatedArray<'_, D>, &Part<'_, D>, LocatedArray<'_, D>) -> Result<()>,
    ) -> Result<()> {
        let (size, element) = (texels.window().size, texels.window().element);
        let bytes = scratch_bytes(size, element).max(element.bytes() as u64);
        let scratch = self.gpu.scratch(bytes)?;
        chunks(size, element, bytes as usize).try_for_each(|(origin, size)| {
            let part = scratch.tight_part(0, size, element);
            let tight = LocatedArray::of_part(&part, array.scalar)
                .unwrap_or_else(|| unreachable!("scratch is aligned"));
            copy(texels.part(origin, size)?, array.sub(origin, size), &part, tight)
        })
    }

    pub(super) fn copy_to_texels(&self, from: LocatedArray<'_, D>, to: Source<'_>) -> Result<()> {
        if let Some(to) = LocatedArray::of_part(&Part::of(&to)?, from.scalar) {
            return self.copy_array(from, to);
        }
        self.through_scratch(&to, from, |to, from, part, tight| {
            self.copy_array(from, tight)?;
            self.copy_part(part, &Part::of(&to)?)
        })
    }

    pub(super) fn copy_from_texels(&self, from: Source<'_>, to: LocatedArray<'_, D>) -> Result<()> {
        if let Some(from) = LocatedArray::of_part(&Part::of(&from)?, to.scalar) {
            return self.copy_array(from, to);
        }
        self.through_scratch(&from, to, |from, to, part, tight| {
            self.copy_part(&Part::of(&from)?, part)?;
            self.copy_array(tight, to)
        })
    }
}
