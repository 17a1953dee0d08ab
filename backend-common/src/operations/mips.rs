//! Mip generation: which levels one launch makes together, and in what tiles.

use std::array::from_fn;
use std::sync::LazyLock;

use texelle_core::backend::{Window, exact};
use texelle_core::{
    Device, Encoding, Error, Extent, Format, Kernel, KernelBuilder, Launch, MipFilter, Result, Target,
};

use super::{Builtins, LOADS, builder, built, source};
use crate::compile::state::format_code;
use crate::storage::format_of;
use crate::{Driver, Language};

const MOST_LEVELS: usize = 6;
const LEVEL_NAMES: [&str; MOST_LEVELS] = ["level1", "level2", "level3", "level4", "level5", "level6"];
/// Words of local memory for the first level's tile.
const ROOM: u32 = 4096;

/// A mip kernel with these constants of its own.
fn reducer(name: &str, constants: &[&str]) -> KernelBuilder {
    let kernel = builder(name, &[&["FORMAT", "DIMENSIONS", "ALPHA_WEIGHTED"], constants].concat());
    kernel.helpers(source!("source.h")).helpers(source!("reduce.h"))
}

static MIPS: LazyLock<Kernel> = LazyLock::new(|| {
    let kernel = reducer("mips", &["FILTER", "EVEN", "WIDE", "UNROLLED", "ROOM"]);
    let kernel = LEVEL_NAMES.iter().fold(kernel, |kernel, name| kernel.output(name));
    let kernel = kernel.scalar::<[i32; 3]>("stride").scalar::<i32>("levels");
    built(kernel.helpers(source!("box.h")).helpers(source!("mips.h")).body(source!("mips.c")))
});

static STRIPS: LazyLock<Kernel> = LazyLock::new(|| {
    let kernel = reducer("strips", &["FILTER", "EVEN", "UNROLLED"]).output("to");
    let kernel = kernel.scalar::<[f32; 2]>("reciprocals").scalar::<i32>("rows");
    built(kernel.helpers(source!("box.h")).helpers(source!("strips.h")).body(source!("strips.c")))
});

static GAUSSIAN: LazyLock<Kernel> = LazyLock::new(|| {
    let kernel = reducer("gaussian", &[]).output("to").scalar::<f32>("reach").scalar::<f32>("exponent");
    built(kernel.helpers(source!("gaussian.h")).body(source!("gaussian.c")))
});

/// Whether a chain is worth kernels that take longer to compile.
fn is_large(chain: &Window) -> bool {
    chain.extent().count() >= 1 << 18
}

/// Whether the level after `first` is quickest made alone, because tiles of odd sizes overlap.
fn suits_strips(chain: &Window, format: Format, first: u32) -> bool {
    let [width, height, _] = chain.level_size(first);
    chain.shape.dimensions() == 2
        && !format.is_integer()
        && (width % 2 == 1 || height % 2 == 1)
        && width.min(height) >= 64
        && Extent::new(chain.level_size(first + 1), 3).count() >= 1 << 19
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
    /// The launch that makes as many levels after `first` as pays, up to `most`, with tiles of at most `room`
    /// texels. Even ones take half of that.
    fn plan(chain: &Window, first: u32, room: u32, most: usize) -> Self {
        let axes = chain.shape.dimensions();
        let size = |level: usize| chain.level_size(first + level as u32);
        let texels = Extent::new(size(1), 3).count();
        let remaining = most.min((chain.levels - 1 - first) as usize);
        let evens =
            (0..remaining).take_while(|&level| size(level)[..axes].iter().all(|n| n % 2 == 0)).count();
        // Small levels share the general kernel, unless a large chain is even to its end.
        let even = evens > 0 && texels >= 4096 || evens == remaining && is_large(chain);

        // Grow a tile towards a cube, with x ahead, until it takes half the room; the rest is for overlap.
        let mut tile = [1; 3];
        while tile.iter().product::<u32>() < room / 2 {
            let growing = (0..axes).filter(|&axis| tile[axis] < size(1)[axis]);
            let Some(axis) = growing.min_by_key(|&axis| tile[axis] * if axis == 0 { 1 } else { 2 }) else {
                break;
            };
            tile[axis] *= 2;
        }
        // A tile that spans an axis stays whole however often it is halved.
        let stride: [u32; 3] =
            from_fn(|axis| if axis < axes && size(1)[axis] <= tile[axis] { 1 << 15 } else { tile[axis] });
        let count = |overlap: u32| {
            (0..axes)
                .map(|axis| (stride[axis] + (size(1)[axis] & overlap)).min(size(1)[axis]))
                .product::<u32>()
        };
        let pays = |&levels: &usize| {
            let made = count((1 << (levels - 1)) - 1);
            let overlap_is_cheap = texels < 1 << 19 || 10 * made <= 12 * count(0);
            stride[..axes].iter().all(|n| n >> (levels - 1) > 0) && made <= room && overlap_is_cheap
        };
        let levels = (2..=if even { evens } else { remaining }).rev().find(pays).unwrap_or(1);
        let groups = from_fn(|axis| {
            size(levels)[axis].div_ceil(if axis < axes { stride[axis] >> (levels - 1) } else { 1 })
        });
        Self { levels, even, stride, groups }
    }
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    pub fn generate(&self, chain: &Target<'_>, filter: MipFilter, alpha_weighted: bool) -> Result<()> {
        let (window, format) = (*chain.window(), format_of(chain));
        let start = |kernel| -> Launch<'_, Outer> {
            let launch = self.device.launch(kernel).constant("FORMAT", format_code(format));
            launch
                .constant("DIMENSIONS", window.shape.dimensions() as i32)
                .constant("ALPHA_WEIGHTED", i32::from(alpha_weighted))
        };
        let filter = match filter {
            MipFilter::Box => 0,
            MipFilter::Min => 1,
            MipFilter::Max => 2,
            MipFilter::Gaussian { sigma } => {
                return (1..window.levels).try_for_each(|level| {
                    let (from, to) = (chain.level(level - 1)?, chain.level(level)?);
                    let launch = start(&GAUSSIAN)
                        .scalar("reach", 3.0 * sigma)
                        .scalar("exponent", exact::gaussian_exponent(sigma));
                    self.go(launch.sampled("from", *from, LOADS).output("to", to), window.level_size(level))
                });
            }
            _ => return Err(Error::unsupported("generate mips", "this backend is older than the filter")),
        };

        let mut first = 0;
        while first + 1 < window.levels {
            let launch = |kernel| start(kernel).constant("FILTER", filter);
            first += if suits_strips(&window, format, first) {
                self.in_strips(launch(&STRIPS), chain, first)?
            } else {
                self.in_tiles(launch(&MIPS), chain, first)?
            };
        }
        Ok(())
    }

    /// Makes the level after `first`, and counts it.
    fn in_strips(&self, launch: Launch<'_, Outer>, chain: &Target<'_>, first: u32) -> Result<u32> {
        let ([wide, high, _], [width, height, layers]) =
            (chain.window().level_size(first), chain.window().level_size(first + 1));
        // Long strips load fewer rows twice, but a GPU needs threads.
        let rows = if Extent::d3(width, height, layers).count() >= 1 << 21 { 8 } else { 4 };
        let launch = launch
            .sampled("from", *chain.level(first)?, LOADS)
            .output("to", chain.level(first + 1)?)
            .constant("EVEN", 0)
            .constant("UNROLLED", 1)
            .scalar("reciprocals", [wide, high].map(|n| 1.0 / n as f32))
            .scalar("rows", rows as i32);
        self.stream(launch, [width, height.div_ceil(rows), layers])?;
        Ok(1)
    }

    /// Makes some levels after `first`, and counts them.
    fn in_tiles(&self, launch: Launch<'_, Outer>, chain: &Target<'_>, first: u32) -> Result<u32> {
        let (window, format, capabilities) = (chain.window(), format_of(chain), self.gpu.capabilities());
        let (gpu, bytes, axes) = (capabilities.gpu, format.bytes() as u32, window.shape.dimensions());
        let plan =
            |room: u32, most| Pass::plan(window, first, room / bytes.div_ceil(4).next_power_of_two(), most);

        // Where a texel takes many instructions, a GPU is best kept busy by small tiles: a group's threads idle
        // through its last levels, and a small level has few groups.
        let usual = plan(ROOM, MOST_LEVELS);
        let half = format.encoding() == Encoding::Float && format.bits() == 16;
        let costly = gpu && axes == 2 && (!usual.even || half || format.encoding() == Encoding::Srgb);
        let texels = Extent::new(window.level_size(first + 1), 3).count();
        let (small, huge) = (costly && texels <= 1 << 16, costly && usual.even && texels >= 1 << 21);
        let room = if small {
            ROOM / 4
        } else if huge {
            ROOM / 2
        } else {
            ROOM
        };
        let pass = plan(room, if huge { 3 } else { MOST_LEVELS });

        let in_runs = |texels: u32| bytes.is_power_of_two() && (texels * bytes).is_multiple_of(16);
        // A GPU's images have wide accesses only in CUDA.
        let has_runs = !gpu || capabilities.language == Language::Cuda;
        let wide = has_runs
            && pass.even
            && !small
            && in_runs(pass.stride[0])
            && in_runs(window.level_size(first + 1)[0]);
        // A pass of few groups leaves most of a GPU idle, and is done sooner with larger ones.
        let few = capabilities.inline_ptx && Extent::new(pass.groups, 3).count() <= 128;
        let threads = self.gpu.default_group(Extent::d1(256), 256)[0];
        let threads = if few {
            2 * threads
        } else if huge {
            threads.min(128)
        } else {
            threads
        };
        let mut launch = launch
            .sampled("from", *chain.level(first)?, LOADS)
            .constant("EVEN", i32::from(pass.even))
            .constant("WIDE", i32::from(wide))
            .constant("UNROLLED", i32::from(gpu && (pass.even || is_large(window) && axes < 3)))
            .constant("ROOM", if pass.even { room / 2 } else { room } as i32)
            .scalar("stride", pass.stride.map(|n| n as i32))
            .scalar("levels", pass.levels as i32);
        // Outputs that the pass has no use for repeat its last level.
        for (name, level) in LEVEL_NAMES.into_iter().zip(1..) {
            launch = launch.output(name, chain.level(first + level.min(pass.levels as u32))?);
        }
        self.go(launch.group([threads, 1, 1]), [pass.groups[0] * threads, pass.groups[1], pass.groups[2]])?;
        Ok(pass.levels as u32)
    }
}
