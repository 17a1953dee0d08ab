//! Mip generation: which levels one launch makes together, and in what tiles.

use std::array::from_fn;

use texelle_core::backend::{Window, exact};
use texelle_core::{Encoding, Error, Extent, Format, MipFilter, Result, Source};

use super::{ALONG_ROWS, Builtin, Operations, builtin};
use crate::Driver;
use crate::compile::state::format_code;
use crate::launch::Launch;
use crate::storage::format_of;
use crate::tuning::Tuning;

const MOST_LEVELS: usize = 6;
const LEVEL_NAMES: [&str; MOST_LEVELS] = ["level1", "level2", "level3", "level4", "level5", "level6"];

static MIPS: Builtin = builtin!("mips", helpers: ["source.h", "reduce.h", "box.h", "mips.h"], body: "mips.c");
static STRIPS: Builtin =
    builtin!("strips", helpers: ["source.h", "reduce.h", "box.h", "strips.h"], body: "strips.c");
static GAUSSIAN: Builtin =
    builtin!("gaussian", helpers: ["source.h", "reduce.h", "gaussian.h"], body: "gaussian.c");
static LABELS: Builtin =
    builtin!("label_mips", helpers: ["source.h", "reduce.h", "box.h"], body: "label_mips.c");

/// The chain whose levels are made.
struct Chain<'a> {
    levels: Source<'a>,
    window: Window,
    format: Format,
    alpha_weighted: bool,
}

impl Chain<'_> {
    fn texels(&self, level: u32) -> u64 {
        Extent::new(self.window.level_size(level), 3).count()
    }

    fn is_large(&self, tuning: &Tuning) -> bool {
        self.window.extent().count() >= tuning.large_chain_texels
    }

    /// Whether the level after `first` is quickest made alone, because tiles of odd sizes overlap.
    fn suits_strips(&self, tuning: &Tuning, first: u32) -> bool {
        let [width, height, _] = self.window.level_size(first);
        self.window.shape.dimensions() == 2
            && !self.format.is_integer()
            && (width % 2 == 1 || height % 2 == 1)
            && width.min(height) >= 64
            && self.texels(first + 1) >= tuning.large_level_texels
    }
}

/// One launch that works in tiles.
#[derive(Debug)]
struct Pass {
    levels: usize,
    /// Whether every level that it reads is even on every axis.
    even: bool,
    /// How far apart the groups' tiles of the first level made are.
    stride: [u32; 3],
    groups: [u32; 3],
}

impl Pass {
    /// The launch that makes as many levels after `first` as pays, up to `most`, with a first tile of at
    /// most so many words. An even pass takes half of those.
    fn plan(chain: &Chain<'_>, tuning: &Tuning, first: u32, words: u32, most: usize) -> Self {
        let (axes, texels) = (chain.window.shape.dimensions(), chain.texels(first + 1));
        let size = |level: usize| chain.window.level_size(first + level as u32);
        let capacity = words / (chain.format.bytes() as u32).div_ceil(4).next_power_of_two();
        let remaining = most.min((chain.window.levels - 1 - first) as usize);
        let evens =
            (0..remaining).take_while(|&level| size(level)[..axes].iter().all(|n| n % 2 == 0)).count();
        // Small levels share the general kernel, unless a large chain is even to its end.
        let even = evens > 0 && texels >= 4096 || evens == remaining && chain.is_large(tuning);

        // Grow a tile towards a cube, with x ahead, until it takes half the capacity; the rest is for overlap.
        let mut tile = [1; 3];
        while tile.iter().product::<u32>() < capacity / 2 {
            let growing = (0..axes).filter(|&axis| tile[axis] < size(1)[axis]);
            let Some(axis) = growing.min_by_key(|&axis| tile[axis] * if axis == 0 { 1 } else { 2 }) else {
                break;
            };
            tile[axis] *= 2;
        }
        // A tile that spans an axis stays whole however often it is halved.
        let stride: [u32; 3] =
            from_fn(|axis| if axis < axes && size(1)[axis] <= tile[axis] { 1 << 15 } else { tile[axis] });
        // The texels of a first tile that overlaps its neighbours by those bits of the size.
        let count = |overlap: u32| {
            (0..axes)
                .map(|axis| (stride[axis] + (size(1)[axis] & overlap)).min(size(1)[axis]))
                .product::<u32>()
        };
        let pays = |&levels: &usize| {
            let made = count((1 << (levels - 1)) - 1);
            let overlap_is_cheap = texels < tuning.large_level_texels || 10 * made <= 12 * count(0);
            stride[..axes].iter().all(|n| n >> (levels - 1) > 0) && made <= capacity && overlap_is_cheap
        };
        let levels = (2..=if even { evens } else { remaining }).rev().find(pays).unwrap_or(1);
        let groups = from_fn(|axis| {
            size(levels)[axis].div_ceil(if axis < axes { stride[axis] >> (levels - 1) } else { 1 })
        });
        Self { levels, even, stride, groups }
    }
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn generate(&self, levels: Source<'_>, filter: MipFilter, alpha_weighted: bool) -> Result<()> {
        let chain = Chain { levels, window: *levels.window(), format: format_of(&levels), alpha_weighted };
        let filter = match filter {
            MipFilter::Box => "BOX",
            MipFilter::Min => "MINIMUM",
            MipFilter::Max => "MAXIMUM",
            MipFilter::Gaussian { sigma } => {
                return (1..chain.window.levels)
                    .try_for_each(|level| self.gaussian_level(&chain, level, sigma));
            }
            MipFilter::Label => {
                return (1..chain.window.levels).try_for_each(|level| self.label_level(&chain, level));
            }
            _ => return Err(Error::unsupported("generate mips", "this backend is older than the filter")),
        };
        let mut first = 0;
        while first + 1 < chain.window.levels {
            first += if chain.suits_strips(self.tuning(), first) {
                self.level_in_strips(&chain, first, filter)?
            } else {
                self.levels_in_tiles(&chain, first, filter)?
            };
        }
        Ok(())
    }

    /// Gives a launch what every mip kernel has, and the level `first` as its source.
    fn read_level<'a>(&self, launch: &mut Launch<'a, D>, chain: &Chain<'a>, first: u32) -> Result<()> {
        launch
            .loaded("from", self.gpu.locate(chain.levels.level(first)?)?)
            .define("FORMAT", format_code(chain.format))
            .define("DIMENSIONS", chain.window.shape.dimensions())
            .define("ALPHA_WEIGHTED", chain.alpha_weighted);
        Ok(())
    }

    fn gaussian_level(&self, chain: &Chain<'_>, level: u32, sigma: f32) -> Result<()> {
        let (mut launch, to) = (self.launch(&GAUSSIAN), self.gpu.locate(chain.levels.level(level)?)?);
        self.read_level(&mut launch, chain, level - 1)?;
        launch
            .output("to", to)
            .define("EVEN", false)
            .scalar("reach", 3.0 * sigma)
            .scalar("exponent", exact::gaussian_exponent(sigma))
            .run(to.size)
    }

    fn label_level(&self, chain: &Chain<'_>, level: u32) -> Result<()> {
        let (mut launch, to) = (self.launch(&LABELS), self.gpu.locate(chain.levels.level(level)?)?);
        self.read_level(&mut launch, chain, level - 1)?;
        launch.output("to", to).define_as("FILTER", "BOX").define("EVEN", false).run(to.size)
    }

    /// Makes the level after `first`, and returns 1 as the count of levels made.
    fn level_in_strips(&self, chain: &Chain<'_>, first: u32, filter: &'static str) -> Result<u32> {
        let (mut launch, to) = (self.launch(&STRIPS), self.gpu.locate(chain.levels.level(first + 1)?)?);
        let ([wide, high, _], [width, height, layers]) = (chain.window.level_size(first), to.size);
        // Long strips load fewer rows twice, but a GPU needs threads.
        let rows = if chain.texels(first + 1) >= self.tuning().huge_level_texels { 8 } else { 4 };
        self.read_level(launch.with_wide_loads(), chain, first)?;
        launch
            .output("to", to)
            .scalar("reciprocals", [wide, high].map(|n| 1.0 / n as f32))
            .scalar("rows", rows as i32)
            .define_as("FILTER", filter)
            .define("EVEN", false)
            .define("UNROLLED", true)
            .prefer_width(ALONG_ROWS)
            .run([width, height.div_ceil(rows), layers])?;
        Ok(1)
    }

    /// Makes some levels after `first`, and returns their count.
    fn levels_in_tiles(&self, chain: &Chain<'_>, first: u32, filter: &'static str) -> Result<u32> {
        let (format, device, tuning) = (chain.format, self.gpu.capabilities(), self.tuning());
        let (bytes, axes, texels) =
            (format.bytes() as u32, chain.window.shape.dimensions(), chain.texels(first + 1));

        // Where a texel takes many instructions, a GPU is best kept busy by small tiles: a group's threads idle
        // through its last levels, and a small level has few groups.
        let even = Pass::plan(chain, tuning, first, tuning.mip_tile_words, MOST_LEVELS).even;
        let half = format.encoding() == Encoding::Float && format.bits() == 16;
        let costly = axes == 2 && (!even || half || format.encoding() == Encoding::Srgb);
        let small = costly && texels <= tuning.small_level_texels;
        let huge = costly && even && texels >= tuning.huge_level_texels;
        let (words, most_levels) = match (small, huge) {
            (true, _) => (tuning.mip_tile_words / 4, MOST_LEVELS),
            (_, true) => (tuning.mip_tile_words / 2, 3),
            _ => (tuning.mip_tile_words, MOST_LEVELS),
        };
        let pass = Pass::plan(chain, tuning, first, words, most_levels);

        let is_whole_runs = |texels: u32| bytes.is_power_of_two() && (texels * bytes).is_multiple_of(16);
        // A GPU gains from runs of 16 bytes only if it can move one to or from an image at once.
        let in_runs = (!device.gpu || device.raw_images)
            && pass.even
            && !small
            && is_whole_runs(pass.stride[0])
            && is_whole_runs(chain.window.level_size(first + 1)[0]);
        let mut launch = self.launch(&MIPS);
        self.read_level(&mut launch, chain, first)?;
        // Outputs that the pass has no use for repeat its last level.
        for (name, level) in LEVEL_NAMES.into_iter().zip(1..) {
            launch.output(name, self.gpu.locate(chain.levels.level(first + level.min(pass.levels as u32))?)?);
        }
        launch
            .scalar("stride", pass.stride.map(|n| n as i32))
            .scalar("levels", pass.levels as i32)
            .define_as("FILTER", filter)
            .define("EVEN", pass.even)
            .define("IN_RUNS", in_runs)
            .define("UNROLLED", device.gpu && (pass.even || chain.is_large(tuning) && axes < 3))
            .define("TILE_WORDS", if pass.even { words / 2 } else { words });

        let [across, down, deep] = pass.groups;
        let threads = match self.usual_threads() {
            usual if Extent::d3(across, down, deep).count() <= tuning.few_groups => 2 * usual,
            usual if huge => usual.min(128),
            usual => usual,
        };
        self.with_largest_group(threads, |threads| {
            launch.group([threads, 1, 1]).try_run([across * threads, down, deep])
        })?;
        Ok(pass.levels as u32)
    }
}
