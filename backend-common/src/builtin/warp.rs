//! `warp`: the shape of its groups, and how many texels each thread takes.

use std::sync::LazyLock;

use texelle_core::backend::Mapping;
use texelle_core::{
    Device, Error, Extent, Filter, Kernel, KernelBuilder, LevelFilter, Precision, Result, SamplerDesc,
    Source, Storage, Target,
};

use super::{Builtins, LOADS, builder, built, source};
use crate::Driver;
use crate::gpu::format_of;
use crate::state::format_code;

fn warp() -> KernelBuilder {
    let kernel = builder("warp", &["MAP", "GRADIENTS", "BITS", "SPAN", "ALONG"])
        .output("to")
        .scalar::<[i32; 3]>("origin");
    kernel.helpers(source!("warp.h")).body(source!("warp.c"))
}

static BY_MATRIX: LazyLock<Kernel> = LazyLock::new(|| built(warp().scalar::<[[f32; 4]; 4]>("matrix")));
static BY_FIELD: LazyLock<Kernel> = LazyLock::new(|| built(warp().sampled("field")));

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    pub fn warp(
        &self,
        from: Source<'_>,
        mut sampler: SamplerDesc,
        mapping: Mapping<'_>,
        origin: [u32; 3],
        to: &mut Target<'_>,
    ) -> Result<()> {
        let (mips, axes, size) = (from.window().levels > 1, to.window().shape.dimensions(), to.window().size);
        let nearest = [sampler.mag_filter, sampler.min_filter] == [Filter::Nearest; 2];
        let one_texel =
            nearest && (!mips || sampler.level_filter == LevelFilter::Nearest && sampler.anisotropy == 1);
        let bits =
            if one_texel && format_of(&from) == format_of(to) { format_code(format_of(to)) } else { 0 };
        if !mips || axes == 1 {
            sampler.anisotropy = 1;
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
            _ => return Err(Error::unsupported("warp", "this backend is older than the map")),
        };
        let (threads, span, along, group) = self.tiling(&from, &sampler, size);
        let launch = launch
            .sampled("from", from, &sampler)
            .output("to", to.reborrow())
            .scalar("origin", origin.map(|n| n as i32))
            .constant("GRADIENTS", if mips { axes as i32 } else { 0 })
            .constant("BITS", bits)
            .constant("SPAN", span as i32)
            .constant("ALONG", along as i32);
        self.go(launch.group(group), threads)
    }

    /// The threads, the texels of each and the axis they lie along, and the group. A group's texels make a
    /// compact tile, so that its taps share cache lines at any angle. The shapes were the quickest of some
    /// twenty on Hopper.
    fn tiling(
        &self,
        from: &Source<'_>,
        sampler: &SamplerDesc,
        size: [u32; 3],
    ) -> ([u32; 3], u32, usize, [u32; 3]) {
        let gpu = self.gpu.capabilities().gpu;
        let cubic = [sampler.mag_filter, sampler.min_filter]
            .iter()
            .any(|filter| !matches!(filter, Filter::Nearest | Filter::Linear));
        let solid = gpu && from.window().shape.dimensions() == 3 && size.iter().all(|&n| n >= 16);
        let (span, along, group) = match (cubic, from.info().storage, sampler.precision) {
            (true, Storage::Opaque, Precision::Hardware) if solid => (2, 1, [8, 4, 8]),
            (true, ..) => (1, 1, [8, 8, 4]),
            (false, Storage::Opaque, _) => (4, 1, [16, 2, 8]),
            (false, ..) => (4, if solid { 2 } else { 1 }, [16, 8, 2]),
        };
        // Wide texels would take too many registers, and levels too much code.
        let most = if format_of(from).decompressed().bytes() > 4 { 2 } else { 4 };
        let span = if !gpu || from.window().levels > 1 || size[along] < 16 { 1 } else { most.min(span) };
        let mut threads = size;
        threads[along] = size[along].div_ceil(span);
        let group = if solid { group } else { self.gpu.default_group(Extent::new(threads, 3), 16) };
        (threads, span, if span == 1 { 0 } else { along }, group)
    }
}
