//! Filters: how the texels around a position are blended.

use crate::Result;
use crate::error::require;

/// How texels around a position are blended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The texel that holds the position. It is the B-spline of order 0.
    Nearest,
    /// Two texels an axis. It is the B-spline of order 1.
    Linear,
    /// The cubic B-spline, over four texels an axis. Like those of other orders above 1, it smooths texels, and
    /// interpolates a [`Spline`](crate::Spline).
    BSpline,
    /// The Catmull-Rom cubic over four texels an axis. It interpolates, and can overshoot.
    CatmullRom,
    /// The B-spline of order 2, over three texels an axis.
    Quadratic,
    /// The B-spline of order 4, over five texels an axis.
    Quartic,
    /// The B-spline of order 5, over six texels an axis.
    Quintic,
    /// Keys's cubic over four texels an axis, from [`Filter::keys`].
    Keys(KeysParameter),
    /// For integers that name things: of the texels that a linear sample blends, the value whose weights add up to
    /// the most, and the lowest of those that tie. It never gives a value that is not there.
    Label,
    /// The mean by area. Only `resize` takes it.
    Box,
    /// The Lanczos window of three lobes, the sharpest filter. Only `resize` takes it.
    Lanczos,
}

/// The slope of Keys's cubic one texel from its centre. Two are equal if their bits are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeysParameter(u32);

impl KeysParameter {
    /// Returns the parameter as a number.
    pub const fn get(self) -> f32 {
        f32::from_bits(self.0)
    }
}

impl std::fmt::Debug for KeysParameter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

impl Filter {
    const B_SPLINES: [Self; 6] =
        [Self::Nearest, Self::Linear, Self::Quadratic, Self::BSpline, Self::Quartic, Self::Quintic];

    /// Returns the B-spline of an order, which SciPy calls `order` too. It fails above 5.
    pub fn b_spline(order: u8) -> Result<Self> {
        require!(order <= 5, "choose a B-spline", "order", order, "is over the limit of 5");
        Ok(Self::B_SPLINES[usize::from(order)])
    }

    /// Keys's cubic with a parameter from −1 to 0: −0.5 is [`CatmullRom`](Self::CatmullRom), and OpenCV and PyTorch
    /// use −0.75. A sampler with any other value is refused.
    pub const fn keys(a: f32) -> Self {
        if a == -0.5 { Self::CatmullRom } else { Self::Keys(KeysParameter(a.to_bits())) }
    }

    /// Returns the filter's order, if it is a B-spline.
    #[inline(always)]
    pub const fn spline_order(self) -> Option<u8> {
        match self {
            Self::Nearest => Some(0),
            Self::Linear => Some(1),
            Self::Quadratic => Some(2),
            Self::BSpline => Some(3),
            Self::Quartic => Some(4),
            Self::Quintic => Some(5),
            _ => None,
        }
    }

    /// Whether it passes through the texels only after a prefilter, as B-splines above order 1 do.
    #[inline(always)]
    pub const fn needs_prefilter(self) -> bool {
        matches!(self.spline_order(), Some(2..))
    }

    /// How many texels it takes on each axis, where it is not widened.
    #[inline(always)]
    pub const fn taps(self) -> usize {
        match self {
            Self::Nearest | Self::Box => 1,
            Self::Linear | Self::Label => 2,
            Self::Quadratic => 3,
            Self::BSpline | Self::CatmullRom | Self::Keys(_) => 4,
            Self::Quartic => 5,
            Self::Quintic | Self::Lanczos => 6,
        }
    }

    /// Whether it gives one of the texels as it is, and so blends no levels either.
    #[inline(always)]
    pub const fn picks(self) -> bool {
        matches!(self, Self::Nearest | Self::Label)
    }
}
