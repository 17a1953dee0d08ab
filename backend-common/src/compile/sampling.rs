//! What a kernel is compiled for of the way that a source is sampled, whether that is a texture or an array.

use texelle_core::backend::Frame;
use texelle_core::{Address, Filter, LevelFilter, Outside, Precision, SamplerDesc, Scalar, Shape, Ties};

use crate::Capabilities;
use crate::storage::plan::Filtering;

/// What a [`Sampling`] depends on of its source.
pub(crate) struct Sampled<'a> {
    pub shape: Shape,
    pub levels: u32,
    pub frame: Option<&'a Frame>,
    /// The type of its values, unless they are normalized.
    pub scalar: Option<Scalar>,
}

/// How a source is sampled. An `Option` is `None` where the kernel must look at the source's state instead, as it
/// does where the entries of a table differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sampling {
    pub filtering: Option<Filtering>,
    /// Magnification, minification, and whether levels are blended.
    pub filters: Option<(Filter, Filter, bool)>,
    /// The most taps along an axis.
    pub taps: u8,
    /// Whether they are loaded in squares of four.
    pub gathers: bool,
    /// Whether a filter may be the label.
    pub labels: bool,
    pub mips: bool,
    pub anisotropic: bool,
    /// Whether it is a tile of a larger image, or padded.
    pub framed: bool,
    /// The axes, as bits, on which a spline is alone in its border; and its order, if there are any.
    pub alone: Option<(u8, u8)>,
    /// The mode of all axes.
    pub address: Option<Address>,
    /// Whether an axis may repeat or mirror.
    pub wraps: bool,
    /// Whether an axis may have a border.
    pub borders: bool,
    /// Whether it is known that every channel of such a border is +0.
    pub zero_border: bool,
    /// The rule for positions on all axes.
    pub outside: Option<Outside>,
    pub ties: Option<Ties>,
    pub straight_alpha: Option<bool>,
    /// Whether colour has been multiplied by alpha already, as a spline's has.
    pub premultiplied: bool,
    /// Whether a blend may overflow, or meet a tap that is not finite or is −0, and so needs to be checked.
    pub fragile: bool,
    /// Whether it blends in doubles.
    pub doubles: bool,
    pub double_positions: bool,
}

impl Sampling {
    /// The least that there is to it.
    pub const NEAREST: Self = Self {
        filtering: Some(Filtering::ByLoads),
        filters: Some((Filter::Nearest, Filter::Nearest, false)),
        taps: 1,
        gathers: false,
        labels: false,
        mips: false,
        anisotropic: false,
        framed: false,
        alone: None,
        address: Some(Address::ClampToEdge),
        wraps: false,
        borders: false,
        zero_border: false,
        outside: Some(Outside::Extend),
        ties: Some(Ties::Up),
        straight_alpha: Some(false),
        premultiplied: false,
        fragile: false,
        doubles: false,
        double_positions: false,
    };

    /// By single loads.
    pub fn new(capabilities: &Capabilities, from: &Sampled<'_>, sampler: &SamplerDesc) -> Self {
        let axes = if from.shape.is_cube() { 0 } else { from.shape.dimensions() };
        let (modes, rules) = (&sampler.address[..axes], &sampler.outside[..axes]);
        // On a CPU a compile costs more than the branches of address modes and rules ever will.
        let gpu = capabilities.gpu;
        let all_are = |mode: &Address| gpu && modes.iter().all(|other| other == mode);
        let clamps = |mode: &Address| matches!(mode, Address::ClampToEdge | Address::ClampToBorder);
        let rule = rules.first().copied().unwrap_or_default();

        let filters = [sampler.mag_filter, sampler.min_filter];
        let (mips, picks) = (from.levels > 1, sampler.picks(from.levels));
        let taps = filters[0].taps().max(filters[1].taps()) as u8;
        let (fit, straight_alpha) =
            (from.frame.and_then(|frame| frame.fitted), sampler.straight_alpha && !picks);
        let alone = (0..3).filter(|&axis| from.frame.is_some_and(|frame| frame.is_alone_in_border(axis)));
        let alone = alone.map(|axis| 1 << axis).sum();
        // Narrower integers come nowhere near the greatest float, even as derivatives of the longest axes.
        let wide = from.scalar.is_some_and(|scalar| scalar.bytes() >= 4 || !scalar.is_integer());
        let modest = |value: &f64| value.to_bits() == 0 || (1e-12..1e12).contains(&value.abs());
        let odd_border = !sampler.border.iter().all(modest);
        let doubles = sampler.precision == Precision::Double;
        Self {
            filters: Some((filters[0], filters[1], mips && sampler.level_filter == LevelFilter::Linear)),
            taps,
            labels: filters.contains(&Filter::Label),
            mips,
            anisotropic: sampler.anisotropy > 1,
            framed: from.frame.is_some(),
            alone: fit
                .filter(|_| alone != 0 && taps > 1)
                .and_then(|fit| Some((alone, fit.filter.spline_order()?))),
            address: [Address::ClampToEdge, Address::ClampToBorder].into_iter().find(all_are),
            wraps: !gpu || !modes.iter().all(clamps),
            borders: !gpu || modes.contains(&Address::ClampToBorder),
            zero_border: gpu
                && modes.contains(&Address::ClampToBorder)
                && sampler.border.map(f64::to_bits) == [0; 4],
            outside: Some(rule)
                .filter(|_| rules.iter().all(|&other| other == rule) && (gpu || rule == Outside::Extend)),
            ties: Some(if filters.contains(&Filter::Nearest) { sampler.ties } else { Ties::Up }),
            straight_alpha: Some(straight_alpha),
            premultiplied: fit.is_some_and(|fit| fit.premultiplied),
            fragile: (!picks || sampler.anisotropy > 1) && (wide || odd_border),
            doubles,
            double_positions: doubles && !mips && !from.shape.is_cube(),
            ..Self::NEAREST
        }
    }

    /// Whether its taps could be loaded in squares. One holds two taps along an axis only if the second is the first,
    /// or the texel after it.
    pub fn suits_squares(&self, shape: Shape) -> bool {
        let in_pairs = |filter: Filter| filter.taps().is_multiple_of(2) && !filter.picks();
        let pairs = self.filters.is_some_and(|(mag, min, _)| in_pairs(mag) && in_pairs(min));
        pairs && !self.framed && !self.wraps && shape.dimensions() > 1
    }

    /// What serves two entries of a table, which have no frames and blend in one type.
    pub fn merged(self, other: Self) -> Self {
        fn common<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<T> {
            if a == b { a } else { None }
        }
        Self {
            filtering: common(self.filtering, other.filtering),
            filters: common(self.filters, other.filters),
            taps: self.taps.max(other.taps),
            labels: self.labels || other.labels,
            mips: self.mips || other.mips,
            anisotropic: self.anisotropic || other.anisotropic,
            address: common(self.address, other.address),
            wraps: self.wraps || other.wraps,
            borders: self.borders || other.borders,
            outside: common(self.outside, other.outside),
            ties: common(self.ties, other.ties),
            straight_alpha: common(self.straight_alpha, other.straight_alpha),
            fragile: self.fragile || other.fragile,
            doubles: self.doubles,
            double_positions: self.double_positions && other.double_positions,
            ..Self::NEAREST
        }
    }
}
