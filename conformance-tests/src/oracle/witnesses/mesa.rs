//! Cubes, LOD, gathers and BCn, against Mesa's OpenGL. Mesa counts as a texture unit, with its bounds.

use itertools::{Itertools, iproduct};
use texelle_core::backend::{Fetch, Lod};
use texelle_core::{Encoding, Extent, Filter, Format, LevelFilter, SamplerDesc, Shape};

use super::gl::Gl;
use crate::fixtures::*;
use crate::oracle::{Decoder, Image, Oracle};
use crate::trial::Query;

fn assert_agreement(image: &Image, sampler: &SamplerDesc, query: &Query, mesa: &[[f32; 4]]) {
    let oracle = Oracle::new(image, sampler);
    for (probe, got) in query.probes(image.shape).iter().zip_eq(mesa) {
        let allowed = oracle.fetch(probe, query.fetch);
        let agrees = allowed
            .iter()
            .zip(got)
            .all(|(allowed, &got)| allowed.is_finite() && allowed.contains(got.into()));
        assert!(
            agrees,
            "{} {:?}: Mesa gives {got:?}, the oracle {}\n{}",
            image.format,
            image.levels[0].size,
            allowed.iter().join(" "),
            oracle.explain(probe, query.fetch)
        );
    }
}

/// Random images and the suite's own samplers and points, as far as OpenGL specifies them.
fn compare(shape: Shape, bases: &[SamplerDesc], expression: &str) {
    let (gl, mut rng, length) = (Gl::new(), Rng::named(expression), Lod::PerPoint.record_length(shape));
    for (&base, round) in iproduct!(bases, [1, 3, 5, 7, 8, 11, 13]) {
        let mut sampler = vary_sampler(&mut rng, base, round).normalized();
        // Where its two filters differ, llvmpipe takes the nearest texel by a blend, which rounds at the
        // size of the neighbours. So all values are of one size.
        sampler = sampler.border([(); 4].map(|()| rng.uniform(1.0..2.0)));
        let mut levels = random_levels(&mut rng, shape, Format::Rgba32Float, true, Content::Finite);
        let channels = levels.iter_mut().flat_map(|level| level.bytes.as_chunks_mut().0);
        channels.for_each(|channel| *channel = rng.uniform(1.0..2.0).to_le_bytes());
        let image = Image::new(shape, &levels, Decoder::Gpu);
        let mut query = Scatter { rng: &mut rng, image: &image, sampler: &sampler }.query(
            400,
            Lod::PerPoint,
            Fetch::Value,
        );
        let tame = query.records.chunks(length).filter(|record| record.iter().all(|x| x.abs() <= 1000.0));
        query.records = tame.flatten().copied().collect();
        // OpenGL lets a layer or a LOD of exactly a half round either way.
        let layers_and_lods =
            query.records.chunks_mut(length).flat_map(|record| &mut record[shape.coordinates()..]);
        layers_and_lods.for_each(|x| *x += 0.01);
        (sampler.min_lod, sampler.max_lod) = (sampler.min_lod + 0.01, sampler.max_lod + 0.01);
        assert!(query.records.len() > 100 * length);
        assert_agreement(
            &image,
            &sampler,
            &query,
            &gl.sample(shape, &levels, &sampler, expression, &query.records, length),
        );
    }
}

const FILTERS: [SamplerDesc; 3] =
    [SamplerDesc::nearest(), SamplerDesc::linear(), SamplerDesc::linear().min_filter(Filter::Nearest)];

#[test]
#[ignore = "needs Mesa's EGL"]
fn levels_layers_and_address_modes() {
    compare(Shape::D2Array, &FILTERS, "textureLod(t, vec3(p[0], p[1], p[2]), p[3])");
    compare(Shape::D3, &FILTERS, "textureLod(t, vec3(p[0], p[1], p[2]), p[3])");
}

#[test]
#[ignore = "needs Mesa's EGL"]
fn seamless_cubes() {
    compare(Shape::CubeArray, &FILTERS[1..2], "textureLod(t, vec4(p[0], p[1], p[2], p[3]), p[4])");
}

#[test]
#[ignore = "needs Mesa's EGL"]
fn gathers() {
    let (gl, mut rng) = (Gl::new(), Rng::named("gather"));
    // Away from texel centres, where a gather's four texels change and rounding would decide.
    for (shape, size, expression) in [
        (Shape::D2, [5, 3, 1], "textureGather(t, vec2(p[0], p[1]), 1)"),
        (Shape::CubeArray, [3, 3, 6], "textureGather(t, vec4(p[0], p[1], p[2], p[3]), 1)"),
    ] {
        let (levels, lod) =
            ([random_texels(&mut rng, Format::Rgba32Float, size, Content::Finite)], Lod::Fixed(0.0));
        let (sampler, length) = (SamplerDesc::linear().normalized(), lod.record_length(shape));
        let query = Query {
            records: (0..500 * length).map(|_| rng.uniform(-1.0..1.2)).collect(),
            lod,
            fetch: Fetch::Gather(1),
        };
        let mesa = gl.sample(shape, &levels, &sampler, expression, &query.records, length);
        assert_agreement(&Image::new(shape, &levels, Decoder::Gpu), &sampler, &query, &mesa);
    }
}

/// Each level holds its own number, so that a sample is its LOD.
#[test]
#[ignore = "needs Mesa's EGL"]
fn lod_from_gradients() {
    let (gl, mut rng, sampler) = (
        Gl::new(),
        Rng::named("gradients"),
        SamplerDesc::nearest().level_filter(LevelFilter::Linear).normalized(),
    );
    for (shape, size, expression) in [
        (Shape::D2, [64, 24, 1], "textureGrad(t, vec2(p[0], p[1]), vec2(p[2], p[3]), vec2(p[4], p[5]))"),
        (
            Shape::CubeArray,
            [32, 32, 6],
            "textureGrad(t, vec4(p[0], p[1], p[2], p[3]), vec3(p[4], p[5], p[6]), vec3(p[7], p[8], p[9]))",
        ),
    ] {
        let level = |level: u32| {
            let size = [(size[0] >> level).max(1), (size[1] >> level).max(1), size[2]];
            Grid::new(
                Format::Rgba32Float,
                size,
                (level as f32).to_le_bytes().repeat(4 * positions(size).count()),
            )
        };
        let (levels, length) = ((0..6).map(level).collect_vec(), Lod::Gradients.record_length(shape));
        let reach = |index: usize| {
            if index % length < length - 2 * shape.coordinates() {
                1.0
            } else {
                0.5 / (1 + index / length % 16) as f32
            }
        };
        let query = Query {
            records: (0..500 * length).map(|i| reach(i) * rng.uniform(-1.0..1.0)).collect(),
            lod: Lod::Gradients,
            fetch: Fetch::Value,
        };
        let (image, mesa) = (
            Image::new(shape, &levels, Decoder::Gpu),
            gl.sample(shape, &levels, &sampler, expression, &query.records, length),
        );
        for (probe, got) in query.probes(shape).iter().zip_eq(mesa) {
            // llvmpipe draws log2 of the squared length as a chord within each octave, which is up to 0.0861 low.
            let ours = Oracle::new(&image, &sampler.exact()).fetch(probe, Fetch::Value)[0];
            assert!(
                ours.widen(0.0861 / 2.0).contains(got[0].into()),
                "{shape}: Mesa's LOD is {}, the oracle's {ours} at {probe:?}",
                got[0]
            );
        }
    }
}

fn assert_blocks_decode_to(gl: &Gl, blocks: Grid, image: &Image) {
    let centres = blocks.positions().flat_map(|[x, y, _]| [x as f32 + 0.5, y as f32 + 0.5]).collect();
    let (query, sampler) = (Query::values(centres), SamplerDesc::nearest().exact());
    let mesa =
        gl.sample(Shape::D2, &[blocks], &sampler, "texelFetch(t, ivec2(p[0], p[1]), 0)", &query.records, 2);
    assert_agreement(image, &sampler, &query, &mesa);
}

#[test]
#[ignore = "needs Mesa's EGL"]
fn the_oracles_blocks() {
    let (gl, mut rng) = (Gl::new(), Rng::named("blocks"));
    for &format in
        Format::ALL.iter().filter(|format| format.is_compressed() && format.encoding() != Encoding::Srgb)
    {
        let blocks = random_texels(&mut rng, format, [64, 64, 1], Content::Finite);
        assert_blocks_decode_to(&gl, blocks.clone(), &Image::new(Shape::D2, &[blocks], Decoder::Gpu));
    }
}

/// The cases `sample/every-mode/` trust the library decoder in core for the modes that the oracle lacks.
#[test]
#[ignore = "needs Mesa's EGL"]
fn the_librarys_blocks() {
    let (gl, mut rng) = (Gl::new(), Rng::named("modes"));
    for format in [Format::Bc6hRgbUfloat, Format::Bc6hRgbFloat, Format::Bc7RgbaUnorm] {
        let blocks = blocks_of_every_mode(&mut rng, format, [64, 64, 1]);
        let texels = Grid::new(
            format.decompressed(),
            blocks.size,
            format.decompress(&blocks.bytes, Extent::d2(64, 64)).unwrap(),
        );
        assert_blocks_decode_to(&gl, blocks, &Image::new(Shape::D2, &[texels], Decoder::Library));
    }
}
