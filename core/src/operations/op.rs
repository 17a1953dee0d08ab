//! Operations as a backend receives them.

use super::adjoint::Adjoint;
use super::map::Mapping;
use super::operand::Operand;
use super::points::{Fetch, Lod};
use crate::separable::Separable;
use crate::{Coordinates, MipFilter, Precision, SamplerDesc, Scalar, Source, Target};

/// Host memory that covers a window: a row of it (or of blocks) starts at
/// `y · row_pitch + z · slice_pitch`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Host<B> {
    /// The memory.
    pub bytes: B,
    /// Bytes from one row to the next.
    pub row_pitch: usize,
    /// Bytes from one slice to the next.
    pub slice_pitch: usize,
    /// Whether it stays alive and untouched until the queue has passed the operation. If not, the backend
    /// must be done with it when it returns. Only a backend's own
    /// [`start`](crate::backend::Backend::start) sets this.
    pub pinned: bool,
}

/// An operation that has passed validation; [`Operation`](crate::Operation) says what each needs.
///
/// Only `Sample`, `Warp`, `Backward` and `Generate` see more than one level. A backend answers a variant that it
/// does not know with [`Error::Unsupported`](crate::Error::Unsupported).
#[derive(Debug)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "`from`, `to` and `sampler` need no words, and the variants explain the rest"
)]
#[expect(clippy::large_enum_variant, reason = "a warm call allocates nothing")]
pub enum Op<'a> {
    /// Copies from the host. A compressed window starts and ends on blocks, or at the level's edge.
    Write { from: Host<&'a [u8]>, to: Target<'a> },
    /// Copies to the host.
    Read { from: Source<'a>, to: Host<&'a mut [u8]> },
    /// Copies bits between windows of one size and element size that do not overlap. If either is
    /// compressed, both have the same block size.
    Copy { from: Source<'a>, to: Target<'a> },
    /// Repeats the bytes of one element or block.
    Fill { to: Target<'a>, element: &'a [u8] },
    /// Loads each texel and stores it in another format. The windows have one size.
    Convert { from: Source<'a>, to: Target<'a> },
    /// A copy or else a conversion, with an array at one end or both. Beside texels, the batch of a 1D or 2D array
    /// counts as their z. A copy lays the bytes of a texel over its channels.
    Rearrange { from: Operand<'a>, to: Operand<'a>, keeps_bits: bool },
    /// Samples at the records of `points`, which is a volume or an array, and has the target's size. The sampler's
    /// precision is the one to work in, and it is normalized if the coordinates are.
    Sample {
        from: Operand<'a>,
        sampler: SamplerDesc,
        points: Operand<'a>,
        coordinates: Coordinates,
        lod: Lod,
        fetch: Fetch,
        to: Operand<'a>,
    },
    /// Samples where `mapping` takes the centre of each output texel. The sampler's precision is the one to work in,
    /// and it has texel coordinates.
    Warp { from: Operand<'a>, sampler: SamplerDesc, mapping: Mapping<'a>, to: Operand<'a> },
    /// The backward pass of a `Sample` or a `Warp`, to at least one gradient.
    Backward(Adjoint<'a>),
    /// Computes each level of the window but its first, if it has more than one.
    Generate { chain: Target<'a>, filter: MipFilter, alpha_weighted: bool },
    /// A resize, a prefilter, or the backward pass of either.
    Separable { from: Operand<'a>, plan: Separable, to: Operand<'a> },
}

impl<'a> Op<'a> {
    /// All texels and arrays that it reads, and does not also write.
    #[inline]
    pub fn inputs(&self) -> impl Iterator<Item = Operand<'a>> + use<'a> {
        let (from, others) = match *self {
            Self::Write { .. } | Self::Fill { .. } | Self::Generate { .. } => (None, [None; 3]),
            Self::Read { from, .. } | Self::Copy { from, .. } | Self::Convert { from, .. } => {
                (Some(Operand::Texels(from)), [None; 3])
            }
            Self::Rearrange { from, .. } | Self::Separable { from, .. } => (Some(from), [None; 3]),
            Self::Sample { from, points, .. } => (Some(from), [Some(points), None, None]),
            Self::Warp { from, mapping, .. } => {
                (Some(from), [mapping.field, mapping.device_matrices(), None])
            }
            Self::Backward(adjoint) => (Some(adjoint.from), adjoint.other_inputs()),
        };
        from.into_iter().chain(others.into_iter().flatten())
    }

    /// All texels and arrays that it writes.
    #[inline]
    pub fn outputs(&self) -> impl Iterator<Item = Operand<'a>> + use<'a> {
        let to = match self {
            Self::Backward(adjoint) => return adjoint.gradients().into_iter().flatten(),
            Self::Read { .. } => None,
            Self::Write { to, .. }
            | Self::Copy { to, .. }
            | Self::Fill { to, .. }
            | Self::Convert { to, .. }
            | Self::Generate { chain: to, .. } => Some(Operand::Texels(**to)),
            Self::Rearrange { to, .. }
            | Self::Sample { to, .. }
            | Self::Warp { to, .. }
            | Self::Separable { to, .. } => Some(*to),
        };
        [to, None, None].into_iter().flatten()
    }

    /// The windows on resources that hold its [`inputs`](Self::inputs).
    #[inline]
    pub fn sources(&self) -> impl Iterator<Item = Source<'a>> + use<'a> {
        self.inputs().filter_map(|input| input.resource().copied())
    }

    /// The windows on resources that hold its [`outputs`](Self::outputs).
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = Source<'a>> + use<'a> {
        self.outputs().filter_map(|output| output.resource().copied())
    }

    /// Whether it finds positions in `f64`: if it blends in that, or its points, field or matrices are that.
    pub fn has_double_positions(&self) -> bool {
        let sampler = match self {
            Self::Sample { sampler, .. } | Self::Warp { sampler, .. } => sampler,
            Self::Backward(adjoint) => return adjoint.double_positions,
            _ => return false,
        };
        sampler.precision == Precision::Double
            || self.inputs().skip(1).any(|input| input.scalar() == Some(Scalar::F64))
    }

    /// Whether it does any arithmetic in `f64`.
    pub fn needs_doubles(&self) -> bool {
        match self {
            Self::Rearrange { from, to, keeps_bits } => {
                let scalars = [from.scalar(), to.scalar()];
                !keeps_bits && scalars[0] != scalars[1] && scalars.contains(&Some(Scalar::F64))
            }
            Self::Backward(adjoint) => {
                adjoint.sampler.precision == Precision::Double
                    || self.inputs().chain(self.outputs()).any(|values| values.scalar() == Some(Scalar::F64))
            }
            Self::Separable { plan, .. } => plan.double,
            _ => self.has_double_positions(),
        }
    }

    /// The same operation, with its host memory marked as [`pinned`](Host::pinned).
    #[must_use]
    pub fn pinned(mut self) -> Self {
        if let Self::Write { from: Host { pinned, .. }, .. } | Self::Read { to: Host { pinned, .. }, .. } =
            &mut self
        {
            *pinned = true;
        }
        self
    }

    /// The verb for it, in errors.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Write { .. } => "write",
            Self::Read { .. } => "read",
            Self::Copy { .. } | Self::Rearrange { keeps_bits: true, .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Convert { .. } | Self::Rearrange { .. } => "convert",
            Self::Sample { .. } => "sample",
            Self::Warp { .. } => "warp",
            Self::Backward(adjoint) => adjoint.name(),
            Self::Generate { .. } => "generate mips",
            Self::Separable { plan, .. } => plan.name,
        }
    }
}
