//! From a point to the levels and positions that it samples.

use std::array::from_fn;
use std::cell::RefCell;
use std::rc::Rc;

use itertools::{Itertools, iproduct};
use texelle_core::backend::{Fetch, Lod};
use texelle_core::{Address, Coordinates, Filter, LevelFilter, Outside, Precision, SamplerDesc, Shape};

use super::filter::{Site, WEIGHT_STEP};
use super::image::Texel;
use super::{Allowed, Float, Image, Interval, ROUNDING, any_of, cube, position, texel};

/// Repeat and mirror are specified up to this many texels from the origin.
const WRAP_LIMIT: f64 = 4_194_304.0;

type Vector = [Interval; 3];

/// A point to sample at, in the sampler's coordinates.
#[derive(Clone, Debug)]
pub struct Probe {
    pub at: Vector,
    pub layer: f64,
    /// Used if there are no gradients.
    pub lod: f64,
    pub gradients: Vec<Vector>,
    /// Whether the device holds it as whole texels and fractions, and so has no rounding left to do.
    pub whole: bool,
    /// How far `at` moves for one unit of the coordinates that derivatives are taken in.
    pub unit: [f64; 3],
}

impl Probe {
    pub fn at(at: Vector) -> Self {
        Self { at, layer: 0.0, lod: 0.0, gradients: Vec::new(), whole: false, unit: [1.0; 3] }
    }

    /// The point that a record of [`Points`](texelle_core::Points) describes.
    pub fn from_record(shape: Shape, lod: Lod, record: &[f32]) -> Self {
        let vector = |floats: &[f32]| from_fn(|axis| Interval::of(floats.get(axis).copied().unwrap_or(0.0)));
        let (at, rest) = record.split_at(shape.coordinates());
        let (layer, rest) = if shape.is_array() { (rest[0], &rest[1..]) } else { (0.0, rest) };
        let (lod, gradients) = match lod {
            Lod::Fixed(lod) => (lod, Vec::new()),
            Lod::PerPoint => (rest[0], Vec::new()),
            _ => (0.0, rest.chunks(shape.coordinates()).map(vector).collect()),
        };
        Self { layer: layer.into(), lod: lod.into(), gradients, ..Self::at(vector(at)) }
    }
}

/// An image joined with a sampler.
#[derive(Clone)]
pub struct Oracle<'a> {
    pub(super) image: &'a Image,
    pub(super) sampler: SamplerDesc,
    /// The type that positions are found in.
    pub(super) positions: Float,
    /// Whether each tap's colour is multiplied by its alpha.
    pub(super) premultiplies: bool,
    trace: Option<Rc<RefCell<Vec<String>>>>,
}

impl<'a> Oracle<'a> {
    pub fn new(image: &'a Image, sampler: &SamplerDesc) -> Self {
        let float = if sampler.precision == Precision::Double { Float::Double } else { Float::Single };
        let (mut sampler, format) = (*sampler, image.format);
        sampler.border = from_fn(|c| match sampler.border[c] {
            value if sampler.mag_filter == Filter::Label && format.is_integer() => {
                texel::round_code(format, c, Interval::of(value)).lo
            }
            value if float == Float::Single => (value as f32).into(),
            value => value,
        });
        Self { image, sampler, positions: float, premultiplies: false, trace: None }
    }

    /// For points, a field or matrices of a type that is wider than the blends'.
    pub fn with_positions(self, positions: Float) -> Self {
        Self { positions, ..self }
    }

    /// The type that it blends in.
    pub fn blends(&self) -> Float {
        if self.sampler.precision == Precision::Double { Float::Double } else { Float::Single }
    }

    /// Whether a device keeps the whole texels of a position apart from its fraction.
    pub(super) fn keeps_whole_texels(&self) -> bool {
        self.sampler.precision != Precision::Hardware && self.image.levels.len() == 1
    }

    /// A point in any coordinates, for a sampler that counts texels.
    pub fn locate(&self, point: &Probe, coordinates: Coordinates) -> Probe {
        let from_zero = matches!(coordinates, Coordinates::Texels | Coordinates::Normalized);
        let whole = self.keeps_whole_texels() && !(from_zero && self.positions == Float::Single);
        let units: [_; 3] = from_fn(|axis| position::to_texels(coordinates, self.image.length(0, axis)));
        let at = from_fn(|axis| {
            let (given, (scale, offset)) = (point.at[axis], units[axis]);
            let [scale, offset] = [scale, offset].map(Interval::of);
            if axis >= self.image.shape.dimensions() {
                given
            } else if whole {
                position::sum(self.positions.round(given * scale), offset, self.positions)
            } else {
                ((given.rounded() * scale).rounded() + offset).rounded()
            }
        });
        let in_texels =
            |gradient: &Vector| from_fn(|axis| (gradient[axis] * Interval::of(units[axis].0)).rounded());
        let gradients = point.gradients.iter().map(in_texels).collect();
        Probe { at, gradients, whole, unit: units.map(|(scale, _)| scale), ..*point }
    }

    /// What a fetch at the point may give.
    pub fn fetch(&self, probe: &Probe, fetch: Fetch) -> Allowed {
        if fetch == Fetch::Texel {
            return self.load(probe).allowed();
        }
        if !self.is_tame(probe.at)
            || probe.lod.is_nan()
            || !probe.gradients.as_flattened().iter().all(|g| g.is_finite())
        {
            return [Interval::ANY; 4];
        }
        match fetch {
            Fetch::Gather(channel) => {
                any_of(self.sites(probe, 0).iter().map(|site| self.gather(site, channel as usize)))
            }
            _ if self.sampler.straight_alpha && !self.sampler.picks(self.image.levels.len() as u32) => {
                self.weighted_by_alpha(probe)
            }
            _ if probe.gradients.is_empty() => self.at_lod(probe, Interval::of(probe.lod), fetch.orders()),
            _ if self.image.shape.is_cube() => any_of(cube::faces(probe.at).map(|face| {
                self.along_gradients(probe, probe.gradients.iter().map(|&g| cube::slope(face, probe.at, g)))
            })),
            _ => self.along_gradients(probe, probe.gradients.iter().copied()),
        }
    }

    /// The blend of colour times alpha, over that of alpha. Where that is not above 0, the plain blend.
    fn weighted_by_alpha(&self, probe: &Probe) -> Allowed {
        let (format, mut plain) = (self.image.format, self.clone());
        plain.sampler.straight_alpha = false;
        let mut weighted = Self { premultiplies: true, ..plain.clone() };
        weighted.sampler.border = self.border().premultiplied(format, self.blends()).value;
        let [plain, weighted] = [plain, weighted].map(|oracle| oracle.fetch(probe, Fetch::Value));
        let (last, error) = (format.channels() - 1, 8.0 * self.blends().rounding());
        from_fn(|c| match plain[last] {
            alpha if c >= last || alpha.hi <= 0.0 && !alpha.nan => plain[c],
            alpha if alpha.lo > 0.0 && alpha.is_finite() => {
                (weighted[c] * (-alpha).map(|minus| -1.0 / minus)).widen_relative(error)
            }
            _ => Interval::ANY,
        })
    }

    /// The texel that a load at the point finds.
    pub fn load(&self, probe: &Probe) -> Texel {
        self.image.load(probe.at.map(Interval::middle), probe.layer, probe.lod)
    }

    /// How [`fetch`](Self::fetch) comes to its answer: the LOD, the taps and their weights.
    pub fn explain(&self, probe: &Probe, fetch: Fetch) -> String {
        let trace = Rc::<RefCell<Vec<String>>>::default();
        Self { trace: Some(trace.clone()), ..self.clone() }.fetch(probe, fetch);
        let lines = trace.take().into_iter().unique().join("\n");
        let show =
            |vector: &Vector| format!("({})", vector[..self.image.shape.coordinates()].iter().join(", "));
        let detail = match &probe.gradients[..] {
            [] => format!("LOD {}", probe.lod),
            gradients => format!("gradients {}", gradients.iter().map(show).join(" and ")),
        };
        let (at, layer, taps) = (show(&probe.at), probe.layer, lines.lines().take(70).join("\n"));
        format!("{fetch:?} at {at}, layer {layer}, {detail}\n{:?}\n{taps}", self.sampler)
    }

    pub(super) fn trace(&self, line: impl FnOnce() -> String) {
        if let Some(trace) = &self.trace {
            trace.borrow_mut().push(line());
        }
    }

    pub(super) fn border(&self) -> Texel {
        Texel::border(self.image.format, self.sampler.border)
    }

    pub(super) fn rule(&self, axis: usize) -> Outside {
        if self.image.shape.is_cube() { Outside::Extend } else { self.sampler.outside[axis] }
    }

    /// Whether the image goes on without end along an axis.
    pub(super) fn wraps(&self, axis: usize) -> bool {
        let clamps = matches!(self.sampler.address[axis], Address::ClampToEdge | Address::ClampToBorder);
        match self.rule(axis) {
            Outside::Extend => !clamps && !self.image.shape.is_cube(),
            rule => matches!(rule, Outside::Wrap | Outside::Reflect),
        }
    }

    /// A level's texels in one unit of the coordinates, or of a cube's face.
    fn scale(&self, level: usize, axis: usize) -> Interval {
        let whole = self.sampler.normalized || self.image.shape.is_cube();
        let units = if whole { 1.0 } else { self.image.length(0, axis) };
        Interval::of(self.image.length(level, axis) / units).rounded()
    }

    /// Whether the contract says anything about a position.
    fn is_tame(&self, at: Vector) -> bool {
        let near =
            |axis: usize| !self.wraps(axis) || (at[axis] * self.scale(0, axis)).magnitude() <= WRAP_LIMIT;
        let shape = self.image.shape;
        at.iter().all(|x| x.is_finite())
            && (0..shape.dimensions()).all(near)
            && (!shape.is_cube() || at.iter().any(|x| !x.contains(0.0)))
    }

    /// Where a point falls on a level: one site, or one for each face that it may point at.
    fn sites(&self, probe: &Probe, level: usize) -> Vec<Site> {
        let layer = probe.layer.round_ties_even().max(0.0).min((self.image.layers() - 1).into()) as i64;
        let site = |slice, at: Vector| Site {
            level,
            slice,
            at: if probe.whole { at } else { from_fn(|a| (at[a] * self.scale(level, a)).rounded()) },
            whole: probe.whole,
        };
        if self.image.shape.is_cube() {
            cube::faces(probe.at)
                .map(|face| site(6 * layer + face as i64, cube::position(face, probe.at)))
                .collect()
        } else {
            vec![site(layer, probe.at)]
        }
    }

    fn at_lod(&self, probe: &Probe, lod: Interval, orders: [u8; 3]) -> Allowed {
        let SamplerDesc {
            mag_filter, min_filter, level_filter, lod_bias, min_lod, max_lod, precision, ..
        } = self.sampler;
        let lod = (lod + Interval::of(lod_bias)).rounded().clamp(min_lod.into(), max_lod.into());
        let filters = [(lod.lo <= 0.0, mag_filter), (lod.hi > 0.0, min_filter)];
        let filters = filters.into_iter().filter_map(|(applies, filter)| applies.then_some(filter)).dedup();

        let last = (self.image.levels.len() - 1) as f64;
        let lod = match (level_filter, precision) {
            (LevelFilter::Nearest, _) => (lod + Interval::of(0.5)).rounded().map(f64::floor),
            (_, Precision::Hardware) => lod.clamp(0.0, last).widen(2.0 * WEIGHT_STEP),
            _ => lod,
        };
        let lod = lod.clamp(0.0, last);
        self.trace(|| format!("LOD {lod} after the bias and the clamps"));

        any_of(filters.map(|filter| {
            let on_level = |level: usize| {
                let value =
                    any_of(self.sites(probe, level).iter().map(|site| self.filter(site, filter, orders)));
                let per_unit = |value: Allowed, axis: usize| {
                    let scale = self.scale(level, axis) * Interval::of(probe.unit[axis]);
                    value.map(|v| (v * scale).widen_relative(2.0 * self.blends().rounding()))
                };
                (0..3).flat_map(|axis| std::iter::repeat_n(axis, orders[axis].into())).fold(value, per_unit)
            };
            let first = lod.lo as usize;
            let levels = (first..=lod.hi.ceil() as usize).map(on_level).collect_vec();
            any_of(lod.stops(1.0).map(|lod| {
                let (near, share) = (lod as usize - first, lod.fract());
                if share == 0.0 {
                    levels[near]
                } else {
                    self.mean(&[(1.0 - share, levels[near]), (share, levels[near + 1])])
                }
            }))
        }))
    }

    /// `moves` are the probe's gradients as moves of the position, which differ for a cube alone.
    fn along_gradients(&self, probe: &Probe, moves: impl Iterator<Item = Vector>) -> Allowed {
        let square = |vector: Vector| {
            (0..self.image.shape.dimensions()).fold(Interval::of(0), |sum, axis| {
                let texels = (vector[axis] * self.scale(0, axis)).rounded().abs();
                texels.fma(texels, sum)
            })
        };
        let squares = moves.map(square).collect_vec();
        let limit = if squares.len() == 1 { 1 } else { self.sampler.anisotropy };

        // Rounding can decide which gradient is the longer, and how many samples it takes: allow each outcome.
        any_of(iproduct!(0..squares.len(), 1..=limit).filter_map(|(longest, count)| {
            let others = squares.iter().enumerate().filter(|&(g, _)| g != longest);
            let (long, short) = (squares[longest], others.fold(Interval::of(0), |most, (_, &s)| most.max(s)));
            let covered = |count: u32| (Interval::of(count * count) * short).rounded();
            let enough = count == limit || covered(count).hi >= long.lo;
            let needed = count == 1 || covered(count - 1).lo < long.hi;
            (long.hi >= short.lo && enough && needed).then(|| self.spread_out(probe, longest, long, count))
        }))
    }

    /// The mean of `count` samples along one of the gradients, whose squared length in texels is `square`.
    fn spread_out(&self, probe: &Probe, gradient: usize, square: Interval, count: u32) -> Allowed {
        let logarithm = square.map(|s| s.log2().clamp(-100.0, 100.0));
        // Each of the two logarithms has the polynomial's error and one rounding, as has their difference.
        let error = ROUNDING * (logarithm.magnitude() + 2.0 * f64::from(count).log2() + 4.0);
        let lod = logarithm.map(|l| 0.5 * l - f64::from(count).log2()).widen(error);
        self.trace(|| format!("{count} sample(s) along gradient {gradient}"));
        if count == 1 {
            return self.at_lod(probe, lod, [0; 3]);
        }
        let samples = (0..count).map(|k| {
            let offset =
                Interval::of((f64::from(k) + 0.5) / f64::from(count) - 0.5).widen_relative(2.0 * ROUNDING);
            let at = from_fn(|axis| offset.fma(probe.gradients[gradient][axis], probe.at[axis]));
            let moved = Probe { at, gradients: Vec::new(), ..*probe };
            (
                1.0 / f64::from(count),
                if self.is_tame(at) { self.at_lod(&moved, lod, [0; 3]) } else { [Interval::ANY; 4] },
            )
        });
        self.mean(&samples.collect_vec())
    }

    /// A weighted sum, with a rounding for each term and two for the weights.
    fn mean(&self, terms: &[(f64, Allowed)]) -> Allowed {
        from_fn(|c| {
            let sum = terms
                .iter()
                .fold(Interval::of(0), |sum, (weight, value)| sum + Interval::of(*weight) * value[c]);
            let largest = terms.iter().fold(0.0, |most, (_, value)| value[c].magnitude().max(most));
            sum.widen((terms.len() + 2) as f64 * self.blends().rounding() * largest)
        })
    }
}
