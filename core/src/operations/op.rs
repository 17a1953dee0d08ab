//! Operations as a backend receives them.

use crate::operations::points::{Fetch, Lod};
use crate::operations::transform::Mapping;
use crate::{MipFilter, SamplerDesc, Source, Target};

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
/// Only `Sample`, `Warp` and `Generate` see more than one level. A backend answers a variant that it
/// does not know with [`Error::Unsupported`](crate::Error::Unsupported).
#[derive(Debug)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "`from`, `to` and `sampler` need no words, and the variants explain the rest"
)]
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
    /// Samples at the records of the volume `points`, which has the target's size.
    Sample {
        from: Source<'a>,
        sampler: SamplerDesc,
        points: Source<'a>,
        lod: Lod,
        fetch: Fetch,
        to: Target<'a>,
    },
    /// Samples where `mapping` takes the centre of each output texel, counted from `origin`. The
    /// sampler has texel coordinates.
    Warp { from: Source<'a>, sampler: SamplerDesc, mapping: Mapping<'a>, origin: [u32; 3], to: Target<'a> },
    /// Computes each level of the window but its first, if it has more than one.
    Generate { chain: Target<'a>, filter: MipFilter, alpha_weighted: bool },
    /// Computes spline coefficients for the sampler's address modes and border. The target has `f32`
    /// channels, as many as the source, and its size with [padding](crate::backend::Frame::spline).
    Prefilter { from: Source<'a>, sampler: SamplerDesc, to: Target<'a> },
}

impl<'a> Op<'a> {
    /// Everything on the device that it reads, and is not also its target.
    pub fn sources(&self) -> impl Iterator<Item = &Source<'a>> {
        let sources = match self {
            Self::Write { .. } | Self::Fill { .. } | Self::Generate { .. } => [None, None],
            Self::Sample { from, points: other, .. }
            | Self::Warp { from, mapping: Mapping::Field(other), .. } => [Some(from), Some(other)],
            Self::Read { from, .. }
            | Self::Copy { from, .. }
            | Self::Convert { from, .. }
            | Self::Warp { from, .. }
            | Self::Prefilter { from, .. } => [Some(from), None],
        };
        sources.into_iter().flatten()
    }

    /// What it writes on the device.
    pub fn target(&self) -> Option<&Target<'a>> {
        match self {
            Self::Read { .. } => None,
            Self::Write { to, .. }
            | Self::Copy { to, .. }
            | Self::Fill { to, .. }
            | Self::Convert { to, .. }
            | Self::Sample { to, .. }
            | Self::Warp { to, .. }
            | Self::Generate { chain: to, .. }
            | Self::Prefilter { to, .. } => Some(to),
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
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Convert { .. } => "convert",
            Self::Sample { .. } => "sample",
            Self::Warp { .. } => "warp",
            Self::Generate { .. } => "generate mips",
            Self::Prefilter { .. } => "prefilter",
        }
    }
}
