//! `warp/`: maps × sources × filters × targets, copies of bits, and tiles.

use std::array::from_fn;
use std::fmt::{self, Display};

use itertools::{Itertools, iproduct};
use texelle_core::backend::Frame;
use texelle_core::*;

use crate::cover::Traits;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::{self, Canvas, Float, Oracle, Warp, working_float};
use crate::trial::Trial;
use crate::{Case, Coverage};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Affine,
    Projective,
    Field,
    /// A scaled field after a matrix.
    Refined,
}

#[derive(Clone, Copy)]
struct Spec {
    kind: Kind,
    shape: Shape,
    format: Format,
    filters: Filters,
    precision: Precision,
    from: Place,
    anisotropic: bool,
    to: Place,
    /// Whether it has the edges and coordinates that texture units lack, and straight alpha where it can.
    edges: bool,
}

/// What most programs warp, which a backend may have paths of its own for, at sizes that fill many groups of threads.
const COMMON: [(Shape, Format, [u32; 3]); 2] =
    [(Shape::D2, Format::Rgba8Unorm, [261, 131, 1]), (Shape::D3, Format::R32Float, [70, 19, 18])];

/// Formats for large cubic warps, whose taps a backend may share between threads.
const CUBIC_VOLUMES: [(Format, Filters, Place); 5] = [
    (Format::R8Snorm, Filters::CatmullRom, Place::Region),
    (Format::R16Unorm, Filters::BSpline, Place::View),
    (Format::R32Float, Filters::BSpline, Place::Texture),
    (Format::R32Float, Filters::CatmullRom, Place::Texture),
    (Format::Bgra8Unorm, Filters::CatmullRom, Place::Volume),
];

pub fn cases(coverage: Coverage) -> Vec<Case> {
    use Place::*;
    let shapes = Shape::ALL.iter().copied().filter(|shape| !shape.is_cube());
    let sources = [(Texture, false), (Chain, false), (Chain, true), (Region, false), (View, false)];
    let kinds = [Kind::Affine, Kind::Projective, Kind::Field, Kind::Refined];
    let specs =
        |kinds: &[Kind], formats: &[Format], filters: &[Filters], precisions: &[Precision], edges| {
            let targets = [Texture, Region, Volume, View];
            let all = iproduct!(kinds, shapes.clone(), formats, filters, precisions, sources, targets);
            let all = all.map(|(&kind, shape, &format, &filters, &precision, (from, anisotropic), to)| {
                Spec { kind, shape, format, filters, precision, from, anisotropic, to, edges }
            });
            all.filter(Spec::is_valid).collect_vec()
        };
    let common = specs(&kinds[..3], Format::ALL, &Filters::COMMON[..4], &PRECISIONS, false);
    let with_edges = specs(&kinds, &format_of_each_class(), &Filters::ALL, &ALL_PRECISIONS, true);
    let specs = [coverage.choose(common, Spec::traits), coverage.choose(with_edges, Spec::traits_with_edges)];
    let case = |spec: Spec| Case::new(spec.to_string(), move |trial| spec.run(trial));
    let mut cases = specs.into_iter().flatten().map(case).collect_vec();

    let formats = coverage.choose(storable_formats(), |&format| Traits {
        paired: [],
        single: [Some(format_class(format).into())],
    });
    cases.extend(
        formats
            .into_iter()
            .map(|format| Case::new(format!("warp/bits/{format}"), move |trial| copies_bits(trial, format))),
    );
    for ((shape, format, size), precision) in iproduct!(COMMON, PRECISIONS) {
        let name = format!("warp/large/{}/{format}/{}", shape.name(), precision_name(precision));
        cases.push(Case::new(name, move |trial| large(trial, shape, format, size, precision)));
    }
    for (format, filter, place) in CUBIC_VOLUMES {
        let name = format!("warp/large/slabs/{format}/{filter}/{place}");
        cases.push(Case::new(name, move |trial| slabs_agree(trial, format, filter, place)));
    }
    for (name, filter) in [("linear", Filter::Linear), ("bspline", Filter::BSpline)] {
        cases.push(Case::new(format!("warp/large/steep/{name}"), move |trial| steep(trial, filter)));
    }
    cases.push(Case::new("warp/tiles", tiles_agree));
    cases.push(Case::new("warp/slice", oblique_slice));
    cases
}

impl Spec {
    fn is_valid(&self) -> bool {
        let votes = self.format.is_integer() && !self.anisotropic;
        self.from.holds(self.shape, self.format) && (self.filters != Filters::Label || votes)
    }

    /// The arrays' cases hold the pairs of maps, filters and edges. These add chains and texture units.
    fn traits_with_edges(&self) -> Traits<0, 4> {
        let Self { kind, format, filters, precision, from, anisotropic, .. } = *self;
        let (chain, blends) = (from == Place::Chain, !matches!(filters, Filters::Nearest | Filters::Label));
        let in_unit =
            precision == Precision::Hardware && filters == Filters::Linear && from == Place::Texture;
        let single = [
            (chain && blends).then_some(kind as u16),
            (chain && blends)
                .then_some(2 * precision as u16 + u16::from(anisotropic && precision == Precision::Exact)),
            in_unit.then_some(
                u16::from(kind == Kind::Refined)
                    + 2 * u16::from(format == Format::Rgba8Unorm && kind != Kind::Refined),
            ),
            (chain && filters == Filters::Label).then_some(0),
        ];
        Traits { paired: [], single }
    }

    fn traits(&self) -> Traits<7, 1> {
        let Self { kind, shape, format, filters, precision, from, anisotropic, to, .. } = *self;
        let source = from as u8 + 8 * u8::from(anisotropic);
        let paired =
            [kind as u8, shape as u8, format_class(format), filters as u8, precision as u8, source, to as u8];
        Traits { paired, single: [Some(format.channels() as u16)] }
    }

    fn run(&self, trial: &mut Trial) -> Check {
        let Self { kind, shape, format, from, to, .. } = *self;
        let stored = match trial.rng.below(4) {
            0 => trial.rng.pick(&storable_formats().collect_vec()),
            1 => Format::Rgba32Float,
            _ => format.decompressed(),
        };
        let field_format = trial.rng.pick(&[
            [Format::R32Float, Format::Rg32Float, Format::Rgb32Float][shape.dimensions() - 1],
            Format::Rgba16Float,
        ]);
        let field_place = trial.rng.pick(&[Place::Texture, Place::View]);

        // Warps ignore `normalized`, so one round of each address mode is enough.
        for (turn, round) in (0..).zip([0, 3, 4, 7, 8, 9, 10, 11]) {
            let content = if trial.rng.one_in(6) { Content::Wild } else { Content::Finite };
            let levels = random_levels(&mut trial.rng, shape, format, from == Place::Chain, content);
            let mut size = output_size(&mut trial.rng, shape.dimensions());
            size[2] *= if shape.is_array() { 1 + trial.rng.below(3) } else { 1 };
            trial.scene = format!(
                "round {round}: {:?} texels in {} level(s), to {size:?}",
                levels[0].size,
                levels.len()
            );
            let (image, source) = (trial.image(shape, &levels), Placed::new(trial, from, shape, &levels)?);
            let mut target = Placed::blank(trial, to, shape, stored, size)?;

            let anisotropy = if self.anisotropic { trial.rng.pick(&[2, 5, 16]) } else { 1 };
            let mut desc = vary_sampler(
                &mut trial.rng,
                self.filters.sampler(self.precision).anisotropy(anisotropy),
                round,
            );
            if self.edges {
                desc = vary_edges(&mut trial.rng, desc, turn);
                desc.straight_alpha = matches!(format, Format::Rgba8Unorm | Format::Rgba8UnormSrgb);
            }
            let [source_type, target_type] = [format, stored].map(Scalar::of_format);
            let float =
                working_float(source_type, target_type, self.precision, desc.picks(levels.len() as u32));

            let mut warp = Warp::matrix(Transform::IDENTITY);
            if kind != Kind::Field {
                let (axes, source_size) = (shape.dimensions(), levels[0].size);
                warp.coordinates =
                    if self.edges { trial.rng.pick(&COORDINATES) } else { Coordinates::Texels };
                let matrix = random_matrix(&mut trial.rng, kind == Kind::Projective, axes, source_size, size);
                warp.matrix = in_coordinates(matrix, warp.coordinates, source_size, size);
            }
            let (mut map, field) = (Map::from(&warp.matrix).coordinates(warp.coordinates), &mut None);
            if matches!(kind, Kind::Field | Kind::Refined) {
                let shifts = [random_field(&mut trial.rng, field_format, size)?];
                let field = field.insert(Placed::new(trial, field_place, shape, &shifts)?);
                warp.field = Some(trial.image(shape, &shifts));
                warp.field_scale = if kind == Kind::Refined { -0.07 } else { 1.0 };
                map = map.with_field(field.source()?).scaled(warp.field_scale);
            }
            let ran =
                trial.device.warp(source.source()?, &trial.device.sampler(&desc)?, map, target.target()?);
            if trial.unless_refused(float == Float::Double, ran)?.is_some() {
                desc.normalized = false;
                desc.precision = if float == Float::Double { Precision::Double } else { desc.precision };
                expect_warp(
                    trial,
                    &target,
                    &Oracle::new(&image.loaded_as(float), &desc),
                    &warp,
                    self.precision,
                )?;
            }
        }
        Ok(())
    }
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, shape, format, filters, precision, from, anisotropic, to, edges } = *self;
        let edges = if edges { "/edges" } else { "" };
        let (kind, shape, precision) =
            (format!("{kind:?}").to_lowercase(), shape.name(), precision_name(precision));
        let anisotropic = if anisotropic { "-anisotropic" } else { "" };
        write!(f, "warp/{kind}/{shape}/{format}/{filters}/{precision}/{from}{anisotropic}/to-{to}{edges}")
    }
}

pub(super) fn expect_warp(
    trial: &mut Trial,
    target: &Placed,
    oracle: &Oracle<'_>,
    warp: &Warp,
    precision: Precision,
) -> Check {
    let got = target.read(trial)?;
    let canvas = Canvas { size: got.size, dimensions: target.source()?.window().shape.dimensions() };
    let stored = |at| oracle::store_from(oracle.blends(), got.format(), warp.value(oracle, at, canvas));
    let allowed = got.positions().map(stored).collect_vec();
    trial.expect(&got, &allowed, precision, &|i| warp.explain(oracle, got.position(i), canvas))
}

fn random_field(rng: &mut Rng, format: Format, size: [u32; 3]) -> Check<Grid> {
    let (reach, mut field) = (rng.pick(&[0.4, 2.0, 6.0]), Grid::zeros(format, size));
    for texel in field.bytes.chunks_mut(format.bytes()) {
        format.encode(from_fn(|_| random_shift(rng, reach)), texel)?;
    }
    Ok(field)
}

/// A general map, and a resize, whose axes are apart, between textures and volumes.
fn large(trial: &mut Trial, shape: Shape, format: Format, size: [u32; 3], precision: Precision) -> Check {
    use Place::*;
    let levels = [random_texels(&mut trial.rng, format, size.map(|n| n * 3 / 2), Content::Finite)];
    let image = trial.image(shape, &levels);
    let general = random_matrix(&mut trial.rng, false, shape.dimensions(), levels[0].size, size);
    let resize = Transform::resize(Extent::new(levels[0].size, 3), Extent::new(size, 3));
    let sampler = SamplerDesc::linear().precision(precision);
    let warps = [
        (Texture, general, Volume),
        (Texture, resize, Texture),
        (Volume, general, Texture),
        (View, general, View),
    ];
    for (from, matrix, to) in warps {
        trial.scene = format!("from a {from} to a {to}");
        let source = Placed::new(trial, from, shape, &levels)?;
        let mut target = Placed::blank(trial, to, shape, format, size)?;
        trial.device.warp(source.source()?, &trial.device.sampler(&sampler)?, &matrix, target.target()?)?;
        expect_warp(trial, &target, &Oracle::new(&image, &sampler), &Warp::matrix(matrix), precision)?;
    }
    Ok(())
}

/// A turn about y, whose rows cross the source's slices, so that a backend may share out the texels otherwise.
fn steep(trial: &mut Trial, filter: Filter) -> Check {
    let (shape, format, size) = (Shape::D3, Format::Rgba8Unorm, [21, 19, 18]);
    let levels = [random_texels(&mut trial.rng, format, size, Content::Finite)];
    let (image, source) = (trial.image(shape, &levels), Placed::new(trial, Place::Texture, shape, &levels)?);
    let matrix = Transform::rotation_about(Extent::new(size, 3), [0.1, 1.0, -0.2], 1.1);
    for (address, to) in [(Address::ClampToEdge, Place::View), (Address::MirrorRepeat, Place::Region)] {
        let sampler = SamplerDesc::new(filter).address(address);
        let mut target = Placed::blank(trial, to, shape, format, size)?;
        trial.device.warp(source.source()?, &trial.device.sampler(&sampler)?, &matrix, target.target()?)?;
        expect_warp(
            trial,
            &target,
            &Oracle::new(&image, &sampler),
            &Warp::matrix(matrix),
            sampler.precision,
        )?;
    }
    Ok(())
}

/// A nearest warp between equal formats keeps NaN payloads, wide integers and snorm's second −1.
fn copies_bits(trial: &mut Trial, format: Format) -> Check {
    let texels = [Grid::noise(&mut trial.rng, format, [33, 33, 1])];
    let source = Placed::new(trial, Place::Texture, Shape::D2, &texels)?;
    let mut target = Placed::blank(trial, Place::Volume, Shape::D2, format, [33, 33, 1])?;
    let transpose = Transform::affine_2d([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]);
    trial.device.warp(
        source.source()?,
        &trial.device.sampler(&SamplerDesc::nearest())?,
        &transpose,
        target.target()?,
    )?;
    let right =
        texels[0].positions().flat_map(|[x, y, z]| texels[0].element_at([y, x, z])).copied().collect();
    target.read(trial)?.expect("a transposed image", &Grid::new(format, [33, 33, 1], right))
}

/// A tile of the output, made from a tile of the source, has the bits that it has in the whole.
fn tiles_agree(trial: &mut Trial) -> Check {
    let (device, extent) = (trial.device.clone(), Extent::d2(61, 47));
    let texels = random_texels(&mut trial.rng, Format::R32Float, extent.to_array(), Content::Finite);
    let warp = |from: Source<'_>, sampler: &SamplerDesc, map: Map<'_>, size: [u32; 3]| {
        let mut output = device.volume(Extent::new(size, 2), Format::R32Float)?;
        device.warp(from, &device.sampler(sampler)?, map, &mut output)?;
        Grid::read(&device, &output)
    };
    let whole = device.texture_from(&TextureDesc::new(extent, Format::R32Float), &texels.bytes)?;
    let matrix = Transform::affine_2d([[0.9, 0.1, 12.3], [-0.1, 0.9, 7.7]]);
    // The tile's output reaches past the source's right edge, so a repeating tile runs on at the left one.
    let (at, size, origin) = ([41, 19, 0], [19, 13, 1], [46, 14, 0]);
    for address in ADDRESSES {
        trial.scene = format!("{address:?}");
        let sampler = SamplerDesc::new(Filter::CatmullRom).exact().address(address).border([5.0; 4]);
        let stored = [if address == Address::Repeat { 29 } else { 15 }, 24, 1];
        let bytes = positions(stored)
            .flat_map(|[x, y, z]| texels.element_at([(x + origin[0]) % 61, y + origin[1], z]));
        let tile = device.texture_from(
            &texture_desc(Shape::D2, stored, Format::R32Float),
            &bytes.copied().collect_vec(),
        )?;
        let frame = Frame::new(extent).at(origin);
        let got = warp(Source::from(&tile).in_frame(&frame), &sampler, Map::from(&matrix).at(at), size)?;
        got.expect(
            "a tile",
            &warp((&whole).into(), &sampler, (&matrix).into(), extent.to_array())?.part(at, size),
        )?;
    }
    Ok(())
}

/// A large warp has the bits that it has in slabs, which are as thin as the warps that are held to the oracle.
fn slabs_agree(trial: &mut Trial, format: Format, filters: Filters, place: Place) -> Check {
    let (device, size) = (trial.device.clone(), [67, 33, 32]);
    let warp = |from: Source<'_>, sampler: &SamplerDesc, map: Map<'_>, size: [u32; 3]| {
        let mut output = device.volume(Extent::new(size, 3), format)?;
        device.warp(from, &device.sampler(sampler)?, map, &mut output)?;
        Grid::read(&device, &output)
    };
    for (round, address) in ADDRESSES.into_iter().enumerate() {
        let is_spline = filters == Filters::BSpline && round % 2 == 0;
        let texels = [random_texels(&mut trial.rng, format, [45, 29, 31], Content::Finite)];
        let placed = Placed::new(trial, place, Shape::D3, &texels)?;
        let sampler = filters.sampler(Precision::Exact).address(address).border([0.25; 4]);
        let (plain, made) = (placed.source()?, device.sampler(&sampler)?);
        let spline = is_spline.then(|| device.prefilter(plain, &made)).transpose()?;
        let source = spline.as_ref().map_or(plain, Source::from);
        let angle = f64::from(trial.rng.uniform(0.1..3.0));
        let turn = Transform::rotation_about(Extent::new(size, 3), [1.0, -2.0, 3.0], angle);
        let matrix =
            turn.then(Transform::scale([0.8, -0.9, 0.85])).then(Transform::translation([-4.0, 28.0, 3.0]));
        trial.scene = format!("{address:?}, a spline: {is_spline}, {matrix:?}");
        let whole = warp(source, &sampler, (&matrix).into(), size)?;
        for z in (0..size[2]).step_by(8) {
            let (at, slab) = ([0, 0, z], [size[0], size[1], 8]);
            let right = warp(source, &sampler, Map::from(&matrix).at(at), slab)?;
            whole.part(at, slab).expect("a part of the whole", &right)?;
        }
    }
    Ok(())
}

/// A 2D cut through a 3D chain, whose LOD comes from the two axes of the output alone.
fn oblique_slice(trial: &mut Trial) -> Check {
    let levels = [[16, 12, 8], [8, 6, 4], [4, 3, 2]]
        .map(|size| random_texels(&mut trial.rng, Format::R16Sint, size, Content::Finite));
    let (image, source) =
        (trial.image(Shape::D3, &levels), Placed::new(trial, Place::Chain, Shape::D3, &levels)?);
    let mut target = Placed::blank(trial, Place::Texture, Shape::D2, Format::R32Float, [13, 9, 1])?;
    let matrix = Transform::affine_3d([[1.2, 0.1, 5.0, -2.0], [0.2, 1.1, 0.0, 0.5], [0.4, 0.3, 3.0, -1.0]]);
    let sampler = SamplerDesc::linear().exact();
    trial.device.warp(source.source()?, &trial.device.sampler(&sampler)?, &matrix, target.target()?)?;
    expect_warp(trial, &target, &Oracle::new(&image, &sampler), &Warp::matrix(matrix), Precision::Exact)
}
