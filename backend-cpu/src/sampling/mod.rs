//! Sampling, step by step as `docs/exact-arithmetic.md` has it, for a patch of the target at a time.
//!
//! [`Places`] say where each lane is. A [`Worker`] finds its taps there, and then [blends](blend) them or
//! [picks](pick) one, for one channel after another.

mod blend;
mod cube;
mod footprints;
#[cfg(target_arch = "x86_64")]
mod linear;
mod lookahead;
mod pick;
mod visit;

use std::array;

use arrayvec::ArrayVec;
use texelle_core::backend::exact::Knots;
use texelle_core::backend::{Fetch, Frame, Operand};
use texelle_core::{Address, Coordinates, Filter, Format, Result, SamplerDesc, Shape};

pub use self::footprints::{Footprint, Footprints, texel_coordinate};
use self::lookahead::Lookahead;
pub use self::visit::{Visit, Visitor};
use crate::addressing::Level;
use crate::elements::{Elements, ElementsMut};
use crate::lanes::{CacheAligned, Float, LANES, Lanes};
use crate::memory::MAX_LEVELS;
use crate::patch::{Patch, PatchShape};
use crate::positions::Positions;
use crate::taps::{Taps, Weights};

/// A source, its sampler, and what is fetched from it.
pub struct Image<'a> {
    pub shape: Shape,
    pub sampler: SamplerDesc,
    pub fetch: Fetch,
    pub levels: ArrayVec<Level<'a>, MAX_LEVELS>,
    pub frame: Frame,
    /// What the coordinates of points count.
    pub coordinates: Coordinates,
    /// Whether a sum of finite taps can be infinite.
    pub can_overflow: bool,
    /// The declared format of texels, which may be compressed.
    format: Option<Format>,
}

impl<'a> Image<'a> {
    /// `read` gives the elements of each level.
    pub fn new(
        source: &Operand<'_>,
        (mut sampler, mut coordinates): (SamplerDesc, Coordinates),
        fetch: Fetch,
        read: impl Fn(u32) -> Result<Elements<'a>>,
    ) -> Result<Self> {
        if fetch == Fetch::Texel {
            (sampler, coordinates) =
                (SamplerDesc::nearest().address(Address::ClampToBorder), Coordinates::Texels);
        } else if let Fetch::Gather(_) = fetch {
            (sampler.mag_filter, sampler.min_filter) = (Filter::Linear, Filter::Linear);
        }
        let mut levels = ArrayVec::<Level<'a>, _>::new();
        for level in 0..source.levels() {
            levels.push(Level::new(source, level, read(level)?, &sampler));
        }
        let frame = source.frame().copied().unwrap_or(Frame::new(source.extent()));
        let format =
            if let Operand::Texels(texels) = source { texels.window().element.format() } else { None };
        let floats = levels[0].elements().channel(0).scalar().is_some_and(|scalar| !scalar.is_integer());
        let modest_border = sampler.border.iter().all(|value| value.abs() < 1e30);
        let can_overflow = floats || !modest_border || sampler.straight_alpha || fetch != Fetch::Value;
        Ok(Self { can_overflow, shape: source.shape(), sampler, fetch, levels, frame, coordinates, format })
    }

    pub fn channels(&self) -> usize {
        self.levels[0].elements().channels()
    }

    /// The value of a channel's border.
    pub fn border(&self, channel: usize) -> f64 {
        self.sampler.border[channel.min(3)]
    }

    /// Whether each result is one of its texels as it is.
    pub fn picks(&self) -> bool {
        self.fetch == Fetch::Texel
            || self.fetch == Fetch::Value && self.sampler.picks(self.levels.len() as u32)
    }

    /// Whether whole texels that it picks keep their bits in a target.
    pub fn keeps_bits(&self, target: &ElementsMut<'_>) -> bool {
        let source = self.levels[0].elements();
        let same_format =
            self.format.is_some() && self.format == target.format() && self.fetch != Fetch::Texel;
        self.picks() && (same_format || target.has_numbers_of(source))
    }
}

/// Where the lanes of each patch are sampled. `P` is the type of positions.
pub trait Places<P> {
    /// For a source in which all lanes take one sample of the same level.
    fn positions(&mut self, patch: &Patch, knots: Knots, positions: &mut Positions<P>);

    /// For any other.
    fn footprints(&mut self, patch: &Patch, footprints: &mut Footprints);

    /// About how many texels of the first level lie between a patch's places and those of one that comes a little later,
    /// if that is known.
    fn drift(&self) -> Option<[f32; 3]> {
        None
    }
}

/// What all threads share of an operation that blends in `R`.
pub struct Sampling<'a, R> {
    pub image: &'a Image<'a>,
    /// Those of the magnification filter and of the minification filter.
    pub weights: [Weights<R>; 2],
    /// Which of the two serves every lane, if all take one sample of the only level.
    pub only_filter: Option<usize>,
}

impl<'a, R: Float> Sampling<'a, R> {
    /// `lod` is that of all lanes, if they have the same.
    pub fn new(image: &'a Image<'a>, lod: Option<f32>) -> Self {
        let SamplerDesc { mag_filter, min_filter, ties, anisotropy, .. } = image.sampler;
        let weights = |filter| Weights::new(filter, image.fetch.orders(), ties, Some(&image.frame));
        let (mag, same) = (weights(mag_filter), mag_filter == min_filter);
        let min = if same { mag.clone() } else { weights(min_filter) };
        let flat = image.levels.len() == 1 && !image.shape.is_cube() && image.fetch != Fetch::Texel;
        let lod = lod.or((same && anisotropy == 1).then_some(0.0)).filter(|_| flat);
        Self { image, weights: [mag, min], only_filter: lod.map(|lod| image.footprint_of_lod(lod).filter) }
    }

    /// Fills a tile of the target, in patches of one shape.
    pub fn fill<P: Float>(&self, places: &mut dyn Places<P>, shape: PatchShape, tile: &mut ElementsMut<'_>) {
        let (mut worker, values) =
            (Worker::new(self, places.drift(), tile), &mut CacheAligned([[R::ZERO; LANES]; 4]).0);
        let Some(filter) = self.only_filter else {
            let mut footprints = Footprints::new();
            for patch in tile.patches(shape) {
                places.footprints(&patch, &mut footprints);
                worker.write(Some(&footprints), &patch, values, tile);
            }
            return;
        };
        let mut positions = Positions::new();
        let (level, weights) = (&self.image.levels[0], &self.weights[filter]);
        for patch in tile.patches(shape) {
            places.positions(&patch, weights.knots(), &mut positions);
            #[cfg(target_arch = "x86_64")]
            if worker.shortcut.write(filter, &mut positions, &patch, values, tile) {
                continue;
            }
            positions.confine(level, weights.knots());
            worker.aim(0, filter, &positions);
            worker.write(None, &patch, values, tile);
        }
    }
}

/// Up to four channels in each lane.
type Values<R> = [Lanes<R>; 4];

/// What one thread samples with. It is *aimed* at one level with one filter at a time.
#[repr(C, align(64))]
struct Worker<'a, R> {
    taps: Taps<R>,
    slopes: [Lanes<i8>; 3],
    #[cfg(target_arch = "x86_64")]
    shortcut: linear::Shortcut<'a, R>,
    lookahead: Lookahead,
    image: &'a Image<'a>,
    all_weights: &'a [Weights<R>; 2],
    level: usize,
    filter: usize,
}

impl<'a, R: Float> Worker<'a, R> {
    #[inline(always)]
    fn new(sampling: &'a Sampling<'a, R>, drift: Option<[f32; 3]>, _to: &ElementsMut<'_>) -> Self {
        let (image, all_weights) = (sampling.image, &sampling.weights);
        Self {
            taps: Taps::new(),
            slopes: [[1; LANES]; 3],
            #[cfg(target_arch = "x86_64")]
            shortcut: linear::Shortcut::new(sampling, drift, Some(_to)),
            lookahead: Lookahead::new(image, drift),
            image,
            all_weights,
            level: 0,
            filter: 0,
        }
    }

    /// The positions are confined.
    fn aim<P: Float>(&mut self, level: usize, filter: usize, positions: &Positions<P>) {
        (self.level, self.filter) = (level, filter);
        let (level, weights) = (self.level(), self.weights());
        if self.image.picks() && weights.filter != Filter::Label {
            self.taps.place(level, weights, positions);
        } else {
            self.taps.find(level, weights, positions);
        }
        self.lookahead.prefetch(self.level, &self.taps.starts);
        if weights.orders != [0; 3] {
            self.slopes = array::from_fn(|axis| positions.axes[axis].slopes);
        }
    }

    fn level(&self) -> &'a Level<'a> {
        &self.image.levels[self.level]
    }

    fn weights(&self) -> &'a Weights<R> {
        &self.all_weights[self.filter]
    }

    /// Calls `work` for each level that lanes of a probe need, with their positions there.
    fn for_positions(
        &mut self,
        footprints: &Footprints,
        probe: u32,
        work: &mut dyn FnMut(&mut Self, &mut Positions<f32>),
    ) {
        for (level, filter, lanes) in footprints.users(self.image, probe) {
            (self.level, self.filter) = (level, filter);
            work(self, &mut footprints.positions(self.image, (level, self.weights().filter), probe, lanes));
        }
    }

    /// Aims at the positions that [`for_positions`](Self::for_positions) gives.
    fn aim_in_level(&mut self, positions: &mut Positions<f32>) {
        positions.confine(self.level(), self.weights().knots());
        self.aim(self.level, self.filter, positions);
    }

    /// Writes a patch. Without footprints, it is already aimed.
    fn write(
        &mut self,
        footprints: Option<&Footprints>,
        patch: &Patch,
        values: &mut Values<R>,
        to: &mut ElementsMut<'_>,
    ) {
        match self.image.fetch {
            Fetch::Gather(channel) => self.write_gathered(footprints, channel as usize, patch, to),
            _ if self.image.picks() => self.write_picked(footprints, patch, values, to),
            _ => self.write_blended(footprints, patch, values, to),
        }
    }
}
