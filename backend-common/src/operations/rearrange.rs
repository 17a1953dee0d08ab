//! `copy` and `convert` with an array at one end or both.

use arrayvec::ArrayVec;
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

/// Takes the length of each axis and its stride in some arrays. It gives the axes that are longer than 1, from the last
/// array's shortest stride up, and joined where one follows on from another in all the arrays.
pub(super) fn joined<const N: usize>(mut given: [(u32, [i64; N]); 5]) -> ArrayVec<(u32, [i64; N]), 5> {
    given.sort_unstable_by_key(|(_, strides)| strides[N - 1].unsigned_abs());
    let mut axes = ArrayVec::<(u32, [i64; N]), 5>::new();
    for (length, strides) in given.into_iter().filter(|&(length, _)| length > 1) {
        match axes.last_mut() {
            Some((inner, steps))
                if steps.map(|step| step.checked_mul((*inner).into())) == strides.map(Some)
                    && length <= Extent::MAX_AXIS / *inner =>
            {
                *inner *= length
            }
            _ => axes.push((length, strides)),
        }
    }
    axes
}

/// The same pairs of elements as `to` and `from` have, on axes that suit a kernel: it is quickest where a thread's
/// four channels lie together in one array or both, and neighbouring threads take neighbouring elements.
fn regrouped(from: &Axes, to: &Axes) -> [Axes; 2] {
    let given = std::array::from_fn(|i| (to.all()[i].0, [from.all()[i].1, to.all()[i].1]));
    let mut axes = joined(given);
    let nearest_in_source =
        (0..axes.len()).filter(|&i| axes[i].1[0] != 0).min_by_key(|&i| axes[i].1[0].unsigned_abs());
    let channels = match (nearest_in_source, axes.first().copied()) {
        // A transposition: one of the two axes becomes the channels, and the other x.
        (Some(other @ 1..), Some((length, _))) => {
            axes[1..=other].rotate_right(1);
            axes.remove(usize::from(axes[1].0 < length))
        }
        (_, Some((length, _))) if length <= 4 || axes.is_full() => axes.remove(0),
        (_, Some((length, [1, 1]))) if length.is_multiple_of(4) => {
            axes[0] = (length / 4, [4, 4]);
            (4, [1, 1])
        }
        _ => (1, [0; 2]),
    };
    let [x, y, z, batch] = std::array::from_fn(|i| axes.get(i).copied().unwrap_or((1, [0; 2])));
    let lengths = Axes::planar(batch.0, channels.0, Extent::d3(x.0, y.0, z.0));
    [0, 1].map(|end| lengths.with_strides(batch.1[end], channels.1[end], [x.1[end], y.1[end], z.1[end]]))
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
        mut to: LocatedOperand<'_, D>,
    ) -> Result<()> {
        if let (LocatedOperand::Array(from), LocatedOperand::Array(to)) = (&mut from, &mut to) {
            ([from.axes, to.axes], from.frame) = (regrouped(&from.axes, &to.axes), None);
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The offsets of each element in both arrays.
    fn pairs([from, to]: [Axes; 2]) -> Vec<[i64; 2]> {
        let mut pairs = vec![[0; 2]];
        for ((_, a), (length, b)) in from.all().into_iter().zip(to.all()) {
            let along = |[x, y]: [i64; 2]| (0..i64::from(length)).map(move |i| [x + i * a, y + i * b]);
            pairs = pairs.into_iter().flat_map(along).collect();
        }
        pairs.sort_unstable();
        pairs
    }

    #[test]
    fn regrouping_keeps_every_pair_of_elements() {
        let extent = Extent::d3(8, 3, 2);
        let (planar, interleaved) = (Axes::planar(2, 5, extent), Axes::interleaved(2, 5, extent));
        let (gaps, mirrored) =
            (planar.with_strides(999, 111, [2, 17, 53]), planar.with_strides(-240, 1, [30, -5, 15]));
        for to in [planar, interleaved, gaps, mirrored] {
            for from in [planar, interleaved, gaps, mirrored, planar.with_strides(0, 3, [0, 1, 0])] {
                assert_eq!(pairs(regrouped(&from, &to)), pairs([from, to]), "{from:?} to {to:?}");
            }
        }
        assert_eq!(regrouped(&planar, &planar)[0].all()[..4], [(120, 4), (1, 0), (1, 0), (4, 1)]);
    }
}
