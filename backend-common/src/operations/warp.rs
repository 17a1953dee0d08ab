//! `warp`: its route, the shape of its groups, and how many texels each thread takes.

use std::array::from_fn;

use texelle_core::backend::{self, Matrices, Operand};
use texelle_core::{Error, Filter, LevelFilter, Precision, Result, SamplerDesc, Source};

use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::compile::state::format_code;
use crate::storage::layout::{Layout, Located};
use crate::storage::plan::Filtering;

static WARP: Builtin = builtin!("warp", helpers: ["warp.h"], body: "warp.c");

#[derive(Clone, Copy)]
enum Mapping<'a> {
    Affine([[f32; 4]; 3]),
    Projective([[f32; 4]; 4]),
    Field(Source<'a>),
}

/// What the tuned routes are given.
pub(super) struct AffineWarp<'a, D: Driver> {
    pub from: Located<'a, D>,
    pub sampler: &'a SamplerDesc,
    pub rows: [[f32; 4]; 3],
    /// Where the target lies in the whole output.
    pub origin: [i32; 3],
    pub to: Located<'a, D>,
}

/// How a warp's texels are shared out.
struct Tiling {
    /// The texels of each thread.
    span: [u32; 3],
    /// The best shape of a group, if the usual one is not.
    group: Option<[u32; 3]>,
    /// The rows that a quad lies on: four neighbouring threads, which share a pass through a texture unit.
    quad_rows: u32,
}

impl Tiling {
    fn threads(&self, size: [u32; 3]) -> [u32; 3] {
        let [x, y, z] = from_fn(|axis| size[axis].div_ceil(self.span[axis]));
        [x * self.quad_rows, y.div_ceil(self.quad_rows), z]
    }
}

/// How many more of the source's slices a step along x crosses than a step along y. A quad of threads takes a pass
/// through the texture unit for each slice that it crosses, so it should lie along the flatter axis.
pub(super) fn x_steeper_by([_, _, [along_x, along_y, ..]]: [[f32; 4]; 3]) -> f32 {
    along_x.abs() - along_y.abs()
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn warp(
        &self,
        from: Source<'_>,
        mut sampler: SamplerDesc,
        map: backend::Mapping<'_>,
        to: Source<'_>,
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
        let (from, to, origin) = (self.gpu.locate(from)?, self.gpu.locate(to)?, origin.map(|n| n as i32));
        let (mips, axes) = (from.levels > 1, to.shape.dimensions());
        let nearest = [sampler.mag_filter, sampler.min_filter] == [Filter::Nearest; 2];
        let one_texel =
            nearest && (!mips || sampler.level_filter == LevelFilter::Nearest && sampler.anisotropy == 1);
        let copies_bits = one_texel && from.format() == to.format();
        if !mips || axes == 1 {
            sampler.anisotropy = 1;
        }

        let mut steeper = 0.0;
        if let Mapping::Affine(rows) = mapping {
            let warp = AffineWarp { from, sampler: &sampler, rows, origin, to };
            if self.try_staged_warp(&warp)? || self.try_prefetched_warp(&warp)? {
                return Ok(());
            }
            steeper = x_steeper_by(rows);
        }

        let tiling = self.tiling(&from, &sampler, to.size, steeper);
        let mut launch = self.launch(&WARP);
        launch
            .sampled("from", from, &sampler)
            .output("to", to)
            .scalar("origin", origin)
            .define("GRADIENTS", if mips { axes } else { 0 })
            .define("BITS", if copies_bits { format_code(to.format()) } else { 0 })
            .define("QUAD_ROWS", tiling.quad_rows)
            .define("SPAN_Y", tiling.span[1])
            .define("SPAN_Z", tiling.span[2]);
        match mapping {
            Mapping::Affine([x, y, z]) => {
                launch.define_as("MAP", "AFFINE").scalar("matrix", [x, y, z, [0.0; 4]])
            }
            Mapping::Projective(rows) => launch.define_as("MAP", "PROJECTIVE").scalar("matrix", rows),
            Mapping::Field(field) => {
                launch.define_as("MAP", "FIELD").loaded("field", self.gpu.locate(field)?)
            }
        };
        if let Some(group) = tiling.group {
            launch.prefer_group(group);
        }
        launch.run(tiling.threads(to.size))
    }

    /// Whether a linear sample is one fetch, or one for each slice of a mosaic, and little more.
    pub(super) fn is_one_fetch(&self, from: &Layout<'_>, sampler: &SamplerDesc) -> bool {
        self.sampling(from, sampler).filtering == Some(Filtering::Direct)
    }

    /// A group's texels make a compact tile, so that its taps share cache lines at any angle. The shapes were
    /// the quickest on Hopper.
    fn tiling(&self, from: &Layout<'_>, sampler: &SamplerDesc, size: [u32; 3], x_steeper_by: f32) -> Tiling {
        let device = self.gpu.capabilities();
        let cubic = [sampler.mag_filter, sampler.min_filter]
            .iter()
            .any(|filter| !matches!(filter, Filter::Nearest | Filter::Linear));
        let (mips, in_image, hardware) =
            (from.levels > 1, from.in_image(), sampler.precision == Precision::Hardware);
        // Several wide texels to a thread would take too many registers, and several samples of mips too much code.
        let narrow = from.format().decompressed().bytes() <= 4;
        let large_3d = device.gpu && from.shape.dimensions() == 3 && size.iter().all(|&n| n >= 16);
        let large_2d = device.gpu && from.shape.dimensions() == 2 && size[..2].iter().all(|&n| n >= 64);
        let exact_2d = large_2d && in_image && narrow && !hardware && !cubic;
        let minds_quads = large_3d && narrow && device.texture_quads;
        let is_one_fetch = || self.is_one_fetch(from, sampler);

        if minds_quads && !cubic && from.mosaic().is_some() {
            let gathers = self.sampling(from, sampler).gathers && !is_one_fetch();
            let (deep, group) = if gathers { (8, [16, 4, 2]) } else { (4, [64, 2, 2]) };
            return Tiling { span: [1, 1, deep], group: Some(group), quad_rows: 2 };
        }
        // Quads along y make rows shorter and stores slower. One fetch a texel earns that back only at a steep angle.
        let quads_along_y = if cubic { x_steeper_by > 0.0 } else { x_steeper_by > 0.4 && is_one_fetch() };
        if minds_quads && quads_along_y && in_image && hardware && !mips {
            return Tiling { span: [1, 1, 4], group: Some([64, 2, 2]), quad_rows: 4 };
        }
        let many = if narrow { 4 } else { 2 };
        let (span, group) = match (cubic, in_image) {
            (true, true) if large_3d && hardware => ([1, 2, 1], [8, 4, 8]),
            (true, _) => ([1; 3], [8, 8, 4]),
            // Only so small a kernel has registers enough for 512 threads.
            (false, true) if minds_quads && !mips && is_one_fetch() => ([1, 4, 2], [16, 8, 4]),
            _ if exact_2d => ([1, if device.raw_images { 6 } else { 8 }, 1], [16, 8, 1]),
            (false, _) if in_image || !large_3d => ([1, many, 1], [16, 2, 8]),
            // More rows to a warp of threads pay only if they start in different banks of the cache.
            (false, _) if from.linear.is_some_and(|(_, [row_pitch, _])| row_pitch.is_multiple_of(64)) => {
                ([1, 1, many], [16, 8, 2])
            }
            (false, _) => ([1, 1, 2 * many], [8, 16, 1]),
        };
        let span = if !device.gpu || mips || size[1] < 16 { [1; 3] } else { span };
        Tiling { span, group: (large_3d || exact_2d).then_some(group), quad_rows: 1 }
    }
}
