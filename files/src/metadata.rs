//! What a file says that its values mean, and what else is carried from one file to the next.

use std::sync::Arc;

use texelle_core::Extent;

use crate::formats::{nifti, nrrd};

/// What a file says that its values mean. It also carries NIfTI's and NRRD's own entries to the next such file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metadata {
    /// Whether the first channel is grey and the second, if there is one, alpha.
    pub grey: bool,
    /// What the last of two or four channels means.
    pub alpha: Alpha,
    /// How the codes of a unorm format stand for light, if that is known. Only 8-bit colour has formats that
    /// say so themselves.
    pub curve: Option<Curve>,
    /// The ICC profile of the colours.
    pub profile: Option<Arc<[u8]>>,
    /// The colours that the texels stand for, if they are indices. See
    /// [`ReadOptions::indexed`](crate::ReadOptions::indexed).
    pub palette: Option<Palette>,
    /// Whether the values name regions, and so must not be blended.
    pub labels: bool,
    /// Whether its channels are measurements that TIFF holds in pages of their own, and no colour.
    pub(crate) channel_pages: bool,
    pub(crate) nifti: Option<nifti::Entries>,
    pub(crate) nrrd: Option<nrrd::Entries>,
}

/// What the last of two or four channels means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Alpha {
    /// It is a channel like the others, or nothing says what it is.
    #[default]
    None,
    /// It is opacity, and the colours are as they would be if it were 1.
    Straight,
    /// It is opacity, and the colours are already multiplied by it.
    Premultiplied,
}

/// How the codes of a unorm format stand for light.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Curve {
    /// They are in proportion to it.
    Linear,
    /// They lie on the sRGB curve: half of the greatest code is 0.214.
    Srgb,
}

/// The colours of a picture whose texels are indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Palette {
    pub(crate) colours: Vec<[u8; 3]>,
    /// The alpha of the first colours. The rest are opaque.
    pub(crate) alphas: Option<Vec<u8>>,
}

impl Palette {
    /// The RGBA that an index stands for, which past the palette's end is black.
    pub fn colour(&self, index: u8) -> [u8; 4] {
        let [r, g, b] = self.colours.get(usize::from(index)).copied().unwrap_or_default();
        let alpha = self.alphas.as_ref().and_then(|alphas| alphas.get(usize::from(index)));
        [r, g, b, alpha.copied().unwrap_or(255)]
    }

    /// Which of red, green, blue and alpha a picture needs. A palette of greys makes a grey one.
    pub(crate) fn channels(&self) -> &'static [usize] {
        match (self.colours.iter().all(|&[r, g, b]| r == g && g == b), self.alphas.is_some()) {
            (true, false) => &[0],
            (true, true) => &[0, 3],
            (false, false) => &[0, 1, 2],
            (false, true) => &[0, 1, 2, 3],
        }
    }
}

impl Metadata {
    /// That of a picture with this many channels, whose colour is sRGB and whose alpha is straight.
    pub(crate) fn picture(channels: usize) -> Self {
        Self {
            grey: channels <= 2,
            alpha: if channels.is_multiple_of(2) { Alpha::Straight } else { Alpha::None },
            curve: (channels >= 3).then_some(Curve::Srgb),
            ..Self::default()
        }
    }

    pub(crate) fn resampled(&self, extent: Extent) -> Self {
        Self {
            nifti: self.nifti.as_ref().map(nifti::Entries::without_slice_timing),
            nrrd: self.nrrd.as_ref().map(|entries| entries.resampled(extent)),
            ..self.clone()
        }
    }
}
