//! `warp`: the shape of its groups, and how many texels each thread takes.

use std::array::from_fn;
use std::sync::LazyLock;

use texelle_core::backend::{self, Matrices, Operand};
use texelle_core::{
    Device, Error, Extent, Filter, Kernel, KernelBuilder, LevelFilter, Precision, Result, SamplerDesc,
    Source, Target,
};

use super::{Builtins, LOADS, builder, built, source};
use crate::compile::state::format_code;
use crate::storage::format_of;
use crate::storage::plan::Filtering;
use crate::{Driver, Language};

fn warp() -> KernelBuilder {
    let kernel = builder("warp", &["MAP", "GRADIENTS", "BITS", "QUAD", "SPAN_Y", "SPAN_Z"])
        .output("to")
        .scalar::<[i32; 3]>("origin");
    kernel.helpers(source!("warp.h")).body(source!("warp.c"))
}

static BY_MATRIX: LazyLock<Kernel> = LazyLock::new(|| built(warp().scalar::<[[f32; 4]; 4]>("matrix")));
static BY_FIELD: LazyLock<Kernel> = LazyLock::new(|| built(warp().sampled("field")));

#[derive(Clone, Copy)]
enum Mapping<'a> {
    Affine([[f32; 4]; 3]),
    Projective([[f32; 4]; 4]),
    Field(Source<'a>),
}

/// How a warp's texels are shared out.
struct Tiling {
    threads: [u32; 3],
    /// The texels of each thread.
    span: [u32; 3],
    group: [u32; 3],
    /// The rows that four neighbouring threads lie on.
    quad: u32,
}

impl Tiling {
    /// For threads that each take `deep` texels along z, and whose quads lie on `quad` rows.
    fn upright([width, height, depth]: [u32; 3], quad: u32, deep: u32, group: [u32; 3]) -> Self {
        Self {
            threads: [quad * width, height.div_ceil(quad), depth.div_ceil(deep)],
            span: [1, 1, deep],
            group,
            quad,
        }
    }
}

/// How many more of the source's slices a step along x crosses than a step along y. On NVIDIA, a quad of threads
/// takes a pass through the texture unit for each slice that it crosses, so it should lie along the flatter axis.
pub(super) fn x_steeper_by([_, _, [along_x, along_y, ..]]: [[f32; 4]; 3]) -> f32 {
    along_x.abs() - along_y.abs()
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    pub fn warp(
        &self,
        from: Source<'_>,
        mut sampler: SamplerDesc,
        map: backend::Mapping<'_>,
        to: &mut Target<'_>,
    ) -> Result<()> {
        let unknown = || Error::unsupported("warp", "this backend is older than the map");
        let Matrices::One(transform) = map.matrices else { return Err(unknown()) };
        let rows = map.matrix(&transform, Operand::Texels(from).extent(), to.window().size).rows;
        let (rows @ [x, y, z, w], origin) = (rows.map(|row| row.map(|m| m as f32)), map.origin);
        let mapping = match map.field {
            None if w == [0.0, 0.0, 0.0, 1.0] => Mapping::Affine([x, y, z]),
            None => Mapping::Projective(rows),
            Some(Operand::Texels(field)) => Mapping::Field(field),
            _ => return Err(unknown()),
        };
        let (mips, axes, size) = (from.window().levels > 1, to.window().shape.dimensions(), to.window().size);
        let nearest = [sampler.mag_filter, sampler.min_filter] == [Filter::Nearest; 2];
        let one_texel =
            nearest && (!mips || sampler.level_filter == LevelFilter::Nearest && sampler.anisotropy == 1);
        let bits =
            if one_texel && format_of(&from) == format_of(to) { format_code(format_of(to)) } else { 0 };
        if !mips || axes == 1 {
            sampler.anisotropy = 1;
        }

        if let Mapping::Affine(rows) = mapping {
            if self.staging_pays(&from, &sampler, rows, size) {
                return self.staged_warp(from, &sampler, rows, origin, to);
            }
            if let Some(prefetch) = self.prefetch(&from, &sampler, rows, to) {
                return self.prefetched_warp(prefetch, from, &sampler, rows, origin, to);
            }
        }

        let launch = match mapping {
            Mapping::Affine([x, y, z]) => {
                self.device.launch(&BY_MATRIX).constant("MAP", 0).scalar("matrix", [x, y, z, [0.0; 4]])
            }
            Mapping::Projective(rows) => {
                self.device.launch(&BY_MATRIX).constant("MAP", 1).scalar("matrix", rows)
            }
            Mapping::Field(field) => {
                self.device.launch(&BY_FIELD).constant("MAP", 2).sampled("field", field, LOADS)
            }
        };
        let steeper = if let Mapping::Affine(rows) = mapping { x_steeper_by(rows) } else { 0.0 };
        let Tiling { threads, span, group, quad } = self.tiling(&from, &sampler, size, steeper);
        let launch = launch
            .sampled("from", from, &sampler)
            .output("to", to.reborrow())
            .scalar("origin", origin.map(|n| n as i32))
            .constant("GRADIENTS", if mips { axes as i32 } else { 0 })
            .constant("BITS", bits)
            .constant("QUAD", quad as i32)
            .constant("SPAN_Y", span[1] as i32)
            .constant("SPAN_Z", span[2] as i32);
        self.go(launch.group(group), threads)
    }

    /// Whether a linear sample is one fetch, or one for each slice of a mosaic, and little more.
    pub(super) fn is_one_fetch(&self, from: &Source<'_>, sampler: &SamplerDesc) -> bool {
        self.filtering(from, sampler) == Some(Filtering::Direct)
    }

    /// A group's texels make a compact tile, so that its taps share cache lines at any angle. The shapes were
    /// the quickest on Hopper.
    fn tiling(&self, from: &Source<'_>, sampler: &SamplerDesc, size: [u32; 3], x_steeper_by: f32) -> Tiling {
        let capabilities = self.gpu.capabilities();
        let (gpu, nvidia) = (capabilities.gpu, capabilities.inline_ptx);
        let cubic = [sampler.mag_filter, sampler.min_filter]
            .iter()
            .any(|filter| !matches!(filter, Filter::Nearest | Filter::Linear));
        let solid = gpu && from.window().shape.dimensions() == 3 && size.iter().all(|&n| n >= 16);
        // Wide texels would take too many registers, and levels too much code.
        let (narrow, mips) = (format_of(from).decompressed().bytes() <= 4, from.window().levels > 1);
        let (tiled, hardware) = (self.is_tiled(from), sampler.precision == Precision::Hardware);
        let image = gpu && from.window().shape.dimensions() == 2 && size.iter().take(2).all(|&n| n >= 64);
        let exact_image = image && tiled && narrow && !hardware && !cubic;
        // Only so small a kernel is sure of registers for 512 threads.
        let is_one_fetch = || self.is_one_fetch(from, sampler);
        // Shorter rows make stores slower, which one fetch a texel makes up for only at a steep angle.
        let upright = if cubic { x_steeper_by > 0.0 } else { x_steeper_by > 0.4 && is_one_fetch() };
        if solid && narrow && nvidia && !cubic && self.is_mosaic(from) {
            let gathers = self.sampling(from, sampler).is_some_and(|sampling| sampling.gathers);
            let (deep, group) = if gathers && !is_one_fetch() { (8, [16, 4, 2]) } else { (4, [64, 2, 2]) };
            return Tiling::upright(size, 2, deep, group);
        }
        if upright && solid && narrow && nvidia && tiled && hardware && !mips {
            return Tiling::upright(size, 4, 4, [64, 2, 2]);
        }
        let many = if narrow { 4 } else { 2 };
        let (span, group) = match (cubic, tiled) {
            (true, true) if solid && hardware => ([1, 2, 1], [8, 4, 8]),
            (true, _) => ([1; 3], [8, 8, 4]),
            (false, true) if solid && narrow && nvidia && !mips && is_one_fetch() => ([1, 4, 2], [16, 8, 4]),
            _ if exact_image => {
                ([1, if capabilities.language == Language::Cuda { 6 } else { 8 }, 1], [16, 8, 1])
            }
            (false, _) if tiled || !solid => ([1, many, 1], [16, 2, 8]),
            // More rows to a warp pay only if they start in different banks of the cache.
            (false, _) if self.row_pitch(from).is_some_and(|pitch| pitch.is_multiple_of(64)) => {
                ([1, 1, many], [16, 8, 2])
            }
            (false, _) => ([1, 1, 2 * many], [8, 16, 1]),
        };
        let span = if !gpu || mips || size[1] < 16 { [1; 3] } else { span };
        let threads = from_fn(|axis| size[axis].div_ceil(span[axis]));
        let group =
            if solid || exact_image { group } else { self.gpu.default_group(Extent::new(threads, 3), 16) };
        Tiling { threads, span, group, quad: 1 }
    }
}
