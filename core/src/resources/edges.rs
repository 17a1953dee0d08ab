//! What a sampler does beyond the ends of an axis: one rule for positions, and then one for taps.

/// Which texel stands for a tap beyond the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// The edge texel.
    ClampToEdge,
    /// The border colour.
    ClampToBorder,
    /// The texture again.
    Repeat,
    /// The texture mirrored at its edge, so that the edge texel is doubled.
    MirrorRepeat,
    /// The texture mirrored at the edge texel's centre, so that it is not doubled.
    MirrorAtCentre,
}

impl Address {
    /// The texel that stands at `index` on an axis of `length`; `None` is the border.
    ///
    /// ```
    /// # use texelle_core::Address;
    /// assert_eq!(Address::MirrorRepeat.resolve(5, 4), Some(2));
    /// assert_eq!(Address::MirrorAtCentre.resolve(5, 4), Some(1));
    /// assert_eq!(Address::ClampToBorder.resolve(-1, 4), None);
    /// ```
    #[inline]
    pub fn resolve(self, index: i64, length: u32) -> Option<u32> {
        let length = i64::from(length);
        let texel = match self {
            _ if (0..length).contains(&index) => index,
            _ if length == 0 => return None,
            Self::ClampToBorder => return None,
            Self::ClampToEdge => index.clamp(0, length - 1),
            Self::Repeat => index.rem_euclid(length),
            Self::MirrorRepeat => {
                let phase = index.rem_euclid(2 * length);
                phase.min(2 * length - 1 - phase)
            }
            Self::MirrorAtCentre => {
                let period = (2 * length - 2).max(1);
                let phase = index.rem_euclid(period);
                phase.min(period - phase)
            }
        };
        Some(texel as u32)
    }
}

/// What becomes of a position beyond the ends of an axis, before its taps are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outside {
    /// It stays where it is, and the [`Address`] mode alone says what is there.
    #[default]
    Extend,
    /// Below the lower edge, and from the upper edge on, the sample is the border, as in ITK and Pillow.
    Fill,
    /// Beyond the outer centres the sample is the border, as in SciPy's `constant`.
    FillBeyondCentres,
    /// It is held between the outer centres. At them and beyond, the sample has no slope, as in PyTorch's `border`.
    Clamp,
    /// It repeats with a period of one texel less than the axis, as in SciPy's `wrap`.
    Wrap,
    /// It is mirrored back and then held as by [`Clamp`](Self::Clamp), as in PyTorch's `reflection`. The mirrors are
    /// at the outer centres with [`Address::MirrorAtCentre`], and else at the outer edges.
    Reflect,
}

/// Which texel the nearest filter takes on the edge between two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ties {
    /// The one with the higher index, as GPUs and SciPy do.
    #[default]
    Up,
    /// The one with the even index, as PyTorch does.
    Even,
}
