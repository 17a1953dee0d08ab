//! Mip generation: which levels one launch makes together, and in what tiles.

use std::sync::LazyLock;

use texelle_core::backend::{Window, exact};
use texelle_core::{Device, Error, Extent, Kernel, Launch, MipFilter, Result, Target};

use super::{Builtins, LOADS, builder, built, source};
use crate::Driver;
use crate::gpu::format_of;
use crate::state::format_code;

const MOST_LEVELS: usize = 6;
const LEVEL_NAMES: [&str; MOST_LEVELS] = ["level1", "level2", "level3", "level4", "level5", "level6"];
/// Words of local memory for the first level's tile.
const ROOM: u32 = 4096;
const SHARED: [&str; 3] = ["FORMAT", "DIMENSIONS", "ALPHA_WEIGHTED"];

type PerLevel = [[u32; 3]; MOST_LEVELS];

/// The kernels that make one to six levels.
static MIPS: LazyLock<[Kernel; MOST_LEVELS]> = LazyLock::new(|| {
    std::array::from_fn(|last| {
        let kernel = builder(
            "mips",
            &[&SHARED[..], &["FILTER", "LEVELS", "EVEN", "WIDE", "UNROLLED", "ROOM"]].concat(),
        );
        let kernel = LEVEL_NAMES[..=last].iter().fold(kernel, |kernel, name| kernel.output(name));
        let kernel =
            kernel.scalar::<[[i32; 3]; MOST_LEVELS]>("strides").scalar::<[[i32; 3]; MOST_LEVELS]>("sizes");
        built(kernel.helpers(source!("reduce.h")).helpers(source!("mips.h")).body(source!("mips.c")))
    })
});

static GAUSSIAN: LazyLock<Kernel> = LazyLock::new(|| {
    let kernel = builder("gaussian", &SHARED).output("to").scalar::<f32>("reach").scalar::<f32>("exponent");
    built(kernel.helpers(source!("reduce.h")).helpers(source!("gaussian.h")).body(source!("gaussian.c")))
});

/// One launch.
#[derive(Debug)]
struct Pass {
    levels: usize,
    /// Whether every level that it reads is even on every axis.
    even: bool,
    /// For each level made, how far apart the groups' tiles are, and how large.
    strides: PerLevel,
    sizes: PerLevel,
    groups: [u32; 3],
}

impl Pass {
    /// The launch that makes as many levels after `first` as pays, with tiles of at most `room` texels.
    fn plan(chain: &Window, first: u32, room: u32) -> Self {
        let axes = chain.shape.dimensions();
        let size = |level: usize| chain.level_size(first + level as u32);
        let texels = Extent::new(size(1), 3).count();
        let remaining = MOST_LEVELS.min((chain.levels - 1 - first) as usize);
        let evens =
            (0..remaining).take_while(|&level| size(level)[..axes].iter().all(|n| n % 2 == 0)).count();
        // Small levels all share the general kernel, so that a small chain compiles one.
        let even = evens > 0 && texels >= 4096;

        // Grow a tile towards a cube, with x ahead, until it takes half the room; the rest is for overlap.
        let mut tile = [1; 3];
        while tile.iter().product::<u32>() < room / 2 {
            let growing = (0..axes).filter(|&axis| tile[axis] < size(1)[axis]);
            let Some(axis) = growing.min_by_key(|&axis| tile[axis] * if axis == 0 { 1 } else { 2 }) else {
                break;
            };
            tile[axis] *= 2;
        }
        let with = |levels: usize| {
            let mut pass = Self {
                levels,
                even,
                strides: [[1; 3]; MOST_LEVELS],
                sizes: [[1; 3]; MOST_LEVELS],
                groups: size(levels),
            };
            for (axis, &length) in tile.iter().enumerate().take(axes) {
                let whole = size(1)[axis] <= length;
                for k in (0..levels).rev() {
                    let n = size(k + 1)[axis];
                    let stride = if whole { n } else { length >> k };
                    pass.strides[k][axis] = stride;
                    pass.sizes[k][axis] =
                        if whole || k + 1 == levels { stride } else { 2 * pass.sizes[k + 1][axis] + n % 2 };
                }
                pass.groups[axis] = size(levels)[axis].div_ceil(pass.strides[levels - 1][axis].max(1));
            }
            pass
        };
        let pays = |pass: &Self| {
            let [made, owned] = [pass.sizes[0], pass.strides[0]].map(|tile| tile.iter().product::<u32>());
            let overlap_is_cheap = texels < 1 << 19 || 10 * made <= 12 * owned;
            !pass.strides[pass.levels - 1].contains(&0) && made <= room && overlap_is_cheap
        };
        (2..=if even { evens } else { remaining }).rev().map(with).find(pays).unwrap_or_else(|| with(1))
    }
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    pub fn generate(&self, chain: &mut Target<'_>, filter: MipFilter, alpha_weighted: bool) -> Result<()> {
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
                    let mut levels = chain.levels().skip(level as usize - 1);
                    let (Some(from), Some(to)) = (levels.next(), levels.next()) else { return Ok(()) };
                    let launch = start(&GAUSSIAN)
                        .scalar("reach", 3.0 * sigma)
                        .scalar("exponent", exact::gaussian_exponent(sigma));
                    self.go(launch.sampled("from", *from, LOADS).output("to", to), window.level_size(level))
                });
            }
            _ => return Err(Error::unsupported("generate mips", "this backend is older than the filter")),
        };

        let (gpu, bytes) = (self.gpu.capabilities().gpu, format.bytes() as u32);
        let threads = self.gpu.default_group(Extent::d1(256), 256)[0];
        let mut first = 0;
        while first + 1 < window.levels {
            let pass = Pass::plan(&window, first, ROOM / bytes.div_ceil(4).next_power_of_two());
            let in_runs = |texels: u32| bytes.is_power_of_two() && (texels * bytes).is_multiple_of(16);
            let wide = pass.even && in_runs(window.level_size(first + 1)[0]) && in_runs(pass.strides[0][0]);
            let mut levels = chain.levels().skip(first as usize);
            let Some(from) = levels.next() else { break };
            let launch = start(&MIPS[pass.levels - 1])
                .sampled("from", *from, LOADS)
                .constant("FILTER", filter)
                .constant("LEVELS", pass.levels as i32)
                .constant("EVEN", i32::from(pass.even))
                .constant("WIDE", i32::from(wide))
                .constant("UNROLLED", i32::from(gpu && (pass.even || window.shape.dimensions() < 3)))
                .constant("ROOM", ROOM as i32)
                .scalar("strides", pass.strides.map(|stride| stride.map(|n| n as i32)))
                .scalar("sizes", pass.sizes.map(|size| size.map(|n| n as i32)));
            let launch = LEVEL_NAMES[..pass.levels]
                .iter()
                .zip(levels)
                .fold(launch, |launch, (name, level)| launch.output(name, level));
            self.go(
                launch.group([threads, 1, 1]),
                [pass.groups[0] * threads, pass.groups[1], pass.groups[2]],
            )?;
            first += pass.levels as u32;
        }
        Ok(())
    }
}
