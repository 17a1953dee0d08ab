//! `sample/`: shapes × formats × filters × precisions × kinds of storage × fetches.

use std::fmt::{self, Display};

use itertools::{Itertools, iproduct};
use texelle_core::backend::{Fetch, Lod};
use texelle_core::*;

use crate::cover::Traits;
use crate::failure::{Check, ensure};
use crate::fixtures::*;
use crate::oracle::{self, Float, Oracle};
use crate::trial::{Query, Trial};
use crate::{Case, Coverage};

const POINTS: usize = 96;

/// What is asked of each point.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Ask {
    /// A value, at one LOD for all points.
    Value,
    Lods,
    Gradients,
    Anisotropic,
    Derivative,
    Gather,
    Texel,
}

#[derive(Clone, Copy)]
struct Spec {
    shape: Shape,
    format: Format,
    filters: Filters,
    precision: Precision,
    place: Place,
    /// The mip filter of a chain.
    mips: Option<LevelFilter>,
    ask: Ask,
    /// Whether it has the edges and derivatives that texture units lack, and straight alpha where it can.
    edges: bool,
}

pub fn cases(coverage: Coverage) -> Vec<Case> {
    use Ask::*;
    let asks = [Value, Lods, Gradients, Anisotropic, Derivative, Gather, Texel];
    let mips = [None, Some(LevelFilter::Nearest), Some(LevelFilter::Linear)];
    let storage =
        iproduct!(Place::ALL, mips).filter(|&(place, mips)| (place == Place::Chain) == mips.is_some());
    let specs = |formats: &[Format], filters: &[Filters], precisions: &[Precision], edges| {
        let all = iproduct!(Shape::ALL, formats, filters, precisions, storage.clone(), asks);
        let all = all.map(|(&shape, &format, &filters, &precision, (place, mips), ask)| Spec {
            shape,
            format,
            filters,
            precision,
            place,
            mips,
            ask,
            edges,
        });
        all.filter(Spec::is_valid).collect_vec()
    };
    let common = coverage.choose(specs(Format::ALL, &Filters::COMMON, &PRECISIONS, false), Spec::traits);
    let with_edges = specs(&format_of_each_class(), &Filters::ALL, &ALL_PRECISIONS, true);
    let with_edges = coverage.choose(with_edges, Spec::traits_with_edges);
    let mut cases = common.into_iter().chain(with_edges).map(Spec::case).collect_vec();

    for (format, place) in [
        (Format::Rgb8UnormSrgb, Place::Region),
        (Format::Rg16Sint, Place::View),
        (Format::R16Float, Place::Level),
    ] {
        cases.push(Case::new(format!("sample/into/{format}/{place}"), move |trial| {
            from_device_points(trial, format, place)
        }));
    }
    for format in [Format::Bc6hRgbUfloat, Format::Bc6hRgbFloat, Format::Bc7RgbaUnorm] {
        cases.push(Case::new(format!("sample/every-mode/{format}"), move |trial| {
            every_block_mode(trial, format)
        }));
    }
    for (shape, format) in
        [(Shape::D1, Format::R32Float), (Shape::D2, Format::R8Unorm), (Shape::D3, Format::R32Float)]
    {
        cases.push(Case::new(format!("sample/weights/{}/{format}", shape.name()), move |trial| {
            measure_weights(trial, shape, format)
        }));
    }
    cases.push(Case::new("sample/loads/integers", integer_loads));
    cases.push(Case::new("sample/large", many_points));
    cases.push(Case::new("sample/longest-axis", longest_axis));
    cases
}

/// The case that samples values from a source without levels.
pub fn values(shape: Shape, format: Format, filters: Filters, precision: Precision, place: Place) -> Case {
    Spec { shape, format, filters, precision, place, mips: None, ask: Ask::Value, edges: false }.case()
}

impl Spec {
    fn case(self) -> Case {
        Case::new(self.to_string(), move |trial| self.run(trial))
    }

    fn is_valid(&self) -> bool {
        let Self { shape, filters, precision, mips, .. } = *self;
        // Gathers and loads ignore the filters, so one choice of them is enough.
        let unfiltered = filters == Filters::Nearest && mips != Some(LevelFilter::Linear);
        let votes = self.format.is_integer()
            && !shape.is_cube()
            && mips != Some(LevelFilter::Linear)
            && !matches!(self.ask, Ask::Anisotropic | Ask::Derivative);
        self.place.holds(shape, self.format)
            && (filters != Filters::Label || votes)
            && match self.ask {
                Ask::Texel if self.edges => false,
                Ask::Derivative => !shape.is_cube(),
                Ask::Gather => shape.dimensions() == 2 && unfiltered,
                Ask::Texel => unfiltered && precision == Precision::Hardware,
                _ => true,
            }
    }

    fn traits(&self) -> Traits<7, 4> {
        let Self { shape, format, filters, precision, place, mips, ask, .. } = *self;
        let storage = place as u8 + if mips == Some(LevelFilter::Nearest) { 8 } else { 0 };
        let paired = [
            shape as u8,
            format_class(format),
            format.channels() as u8,
            filters as u8,
            precision as u8,
            storage,
            ask as u8,
        ];
        let plain = matches!(ask, Ask::Value | Ask::Lods) && matches!(place, Place::Texture | Place::Chain);
        let in_unit = precision == Precision::Hardware && filters == Filters::Linear;
        let common = plain && filters == Filters::Linear && mips != Some(LevelFilter::Nearest);
        let single = [
            // Each format has its own row in a driver's tables, and its own conversion in exact mode.
            (plain && in_unit).then_some(format as u16),
            (precision == Precision::Exact && ask != Ask::Gather).then_some(format as u16),
            common.then_some(4 * shape as u16 + 2 * precision as u16 + u16::from(mips.is_some())),
            // How a LOD is found shows only on a chain.
            mips.map(|mips| 4 * ask as u16 + 2 * precision as u16 + mips as u16),
        ];
        Traits { paired, single }
    }

    /// The arrays' cases hold the pairs of filters and edges. These add what only textures have.
    fn traits_with_edges(&self) -> Traits<0, 8> {
        let Self { shape, format, filters, precision, place, mips, ask, .. } = *self;
        let blends = !matches!(filters, Filters::Nearest | Filters::Label);
        let (chain, wide) = (mips.is_some(), filters.sampler(precision).mag_filter.taps() > 4);
        let single = [
            Some(filters as u16),
            Some(2 * ask as u16 + u16::from(chain && ask != Ask::Gather)),
            blends.then_some(shape as u16),
            blends.then_some(format_class(format).into()),
            blends
                .then_some(4 * precision as u16 + 2 * u16::from(chain) + u16::from(self.weights_by_alpha())),
            (!chain).then_some(place as u16),
            (wide && shape.is_cube()).then_some(0),
            // Texture units could do these, but for the edges.
            (precision == Precision::Hardware
                && place == Place::Texture
                && ask == Ask::Value
                && !shape.is_cube())
            .then_some(filters as u16)
            .filter(|_| matches!(filters, Filters::Nearest | Filters::Linear | Filters::BSpline)),
        ];
        Traits { paired: [], single }
    }

    fn weights_by_alpha(&self) -> bool {
        let has_alpha =
            self.format.channels() == 4 && matches!(self.format.encoding(), Encoding::Unorm | Encoding::Srgb);
        self.edges && has_alpha && !matches!(self.ask, Ask::Derivative | Ask::Gather)
    }

    fn run(&self, trial: &mut Trial) -> Check {
        let Self { shape, format, place, mips, ask, .. } = *self;
        let mut base = self.filters.sampler(self.precision);
        base.level_filter = mips.unwrap_or(base.level_filter);
        base.straight_alpha = self.weights_by_alpha();
        let float = if self.precision == Precision::Double { Float::Double } else { Float::Single };
        let fetch = match ask {
            Ask::Derivative if self.edges => {
                Fetch::Derivative(random_orders(&mut trial.rng, shape.dimensions()))
            }
            Ask::Derivative => Fetch::slope(trial.rng.pick(&Axis::ALL[..shape.dimensions()])),
            Ask::Gather => Fetch::Gather(trial.rng.below(4.min(format.channels() as u32 + 1))),
            Ask::Texel => Fetch::Texel,
            _ => Fetch::Value,
        };
        for round in 0..ROUNDS {
            let content = if trial.rng.one_in(4) { Content::Wild } else { Content::Finite };
            let levels = random_levels(&mut trial.rng, shape, format, mips.is_some(), content);
            trial.scene = format!("round {round}: {:?} texels in {} level(s)", levels[0].size, levels.len());
            let (image, placed) =
                (trial.image(shape, &levels).loaded_as(float), Placed::new(trial, place, shape, &levels)?);

            let anisotropy = if ask == Ask::Anisotropic { trial.rng.pick(&[2, 3, 8, 16]) } else { 1 };
            let sampler = vary_sampler(&mut trial.rng, base.anisotropy(anisotropy), round);
            let sampler = if self.edges { vary_edges(&mut trial.rng, sampler, round) } else { sampler };
            let mut scatter = Scatter { rng: &mut trial.rng, image: &image, sampler: &sampler };
            let lod = match ask {
                Ask::Value => Lod::Fixed(scatter.lod()),
                Ask::Gather => Lod::Fixed(0.0),
                Ask::Gradients | Ask::Anisotropic => Lod::Gradients,
                Ask::Lods | Ask::Derivative | Ask::Texel => Lod::PerPoint,
            };
            let query = scatter.query(POINTS, lod, fetch);
            trial.expect_samples(placed.source()?, &image, &sampler, &query)?;
        }
        Ok(())
    }
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape, format, filters, precision, place, mips, ask, edges } = *self;
        let edges = if edges { "/edges" } else { "" };
        let mips = if mips == Some(LevelFilter::Nearest) { "-nearest" } else { "" };
        let (shape, precision, ask) =
            (shape.name(), precision_name(precision), format!("{ask:?}").to_lowercase());
        write!(f, "sample/{shape}/{format}/{filters}/{precision}/{place}{mips}/{ask}{edges}")
    }
}

/// Points in a view of a volume, and results stored in a format of their own.
fn from_device_points(trial: &mut Trial, format: Format, place: Place) -> Check {
    let (size, sampler) = ([7, 5, 3], SamplerDesc::linear().exact());
    let levels = [random_texels(&mut trial.rng, format, [9, 8, 1], Content::Finite)];
    let (image, source) =
        (trial.image(Shape::D2, &levels), Placed::new(trial, Place::Texture, Shape::D2, &levels)?);
    let query = Scatter { rng: &mut trial.rng, image: &image, sampler: &sampler }.query(
        7 * 5 * 3,
        Lod::Fixed(0.0),
        Fetch::Value,
    );

    let (device, mut target) = (trial.device.clone(), Placed::blank(trial, place, Shape::D3, format, size)?);
    let mut points = device.volume(Extent::d3(9, 7, 4), Format::Rg32Float)?;
    let mut view = points.view_mut().sub([1, 2, 1], Extent::new(size, 3))?;
    view.write(&query.records)?;
    device.sample(source.source()?, &device.sampler(&sampler)?, view.view(), target.target()?)?;

    let (oracle, probes) = (Oracle::new(&image, &sampler), query.probes(Shape::D2));
    let allowed =
        probes.iter().map(|probe| oracle::store(format, oracle.fetch(probe, Fetch::Value))).collect_vec();
    trial.expect(&target.read(trial)?, &allowed, Precision::Exact, &|i| {
        oracle.explain(&probes[i], Fetch::Value)
    })
}

/// Over a million points at once, which a backend may share out otherwise, read as they do a few at a time.
fn many_points(trial: &mut Trial) -> Check {
    const TIMES: usize = 10_831;
    let (device, sampler) = (trial.device.clone(), SamplerDesc::linear().exact());
    let levels = [random_texels(&mut trial.rng, Format::R32Float, [9, 8, 7], Content::Finite)];
    let source = Placed::new(trial, Place::Texture, Shape::D3, &levels)?;
    let few = (0..97).map(|_| [0; 3].map(|_| trial.rng.uniform(-1.0..10.0))).collect_vec();
    let sample = |points: &[[f32; 3]]| -> Check<Grid> {
        let line = Extent::d1(points.len() as u32);
        let points = device.volume_from(line, Format::Rgb32Float, points)?;
        let mut values = device.volume(line, Format::R32Float)?;
        device.sample(source.source()?, &device.sampler(&sampler)?, &points, &mut values)?;
        Grid::read(&device, &values)
    };
    let got = sample(&few.repeat(TIMES))?;
    got.expect("many samples", &Grid::new(Format::R32Float, got.size, sample(&few)?.bytes.repeat(TIMES)))
}

/// Loads of 32-bit integers, which no float holds, reach an integer target unchanged.
fn integer_loads(trial: &mut Trial) -> Check {
    for format in [Format::Rg32Uint, Format::Rgba32Sint] {
        let (device, texels) = (trial.device.clone(), Grid::noise(&mut trial.rng, format, [5, 4, 1]));
        let texture = device.texture_from(&TextureDesc::d2(5, 4, format), &texels.bytes)?;
        let points = texels.positions().map(|[x, y, _]| [x as f32, y as f32]).collect_vec();
        let mut loaded = device.volume(Extent::d2(5, 4), format)?;
        device.sample(
            &texture,
            &device.sampler(&SamplerDesc::linear())?,
            Points::from(&points).texels(),
            &mut loaded,
        )?;
        Grid::read(&device, &loaded)?.expect("loaded integers", &texels)?;
    }
    Ok(())
}

/// The modes of BC6H and BC7 that the oracle does not decode, against the library decoder in core.
fn every_block_mode(trial: &mut Trial, format: Format) -> Check {
    let blocks = blocks_of_every_mode(&mut trial.rng, format, [62, 31, 1]);
    let texels =
        Grid::new(format.decompressed(), blocks.size, format.decompress(&blocks.bytes, Extent::d2(62, 31))?);
    let (image, placed) =
        (trial.image(Shape::D2, &[texels]), Placed::new(trial, Place::Texture, Shape::D2, &[blocks])?);
    let centres = positions([62, 31, 1]).flat_map(|[x, y, _]| [x as f32 + 0.5, y as f32 + 0.5]);
    trial.expect_samples(
        placed.source()?,
        &image,
        &SamplerDesc::nearest().exact(),
        &Query::values(centres.collect()),
    )
}

/// How far the texture unit strays from true weights between texels of 0 and 1, in bits.
fn measure_weights(trial: &mut Trial, shape: Shape, format: Format) -> Check {
    let dimensions = shape.dimensions();
    let size = Extent::new([2; 3], dimensions).to_array();
    let one: &[u8] = if format == Format::R8Unorm { &[255] } else { &1f32.to_le_bytes() };
    let mut levels = [Grid::zeros(format, size)];
    levels[0].put(size.map(|n| n - 1), &Grid::new(format, [1; 3], one.to_vec()));
    let (image, placed) = (trial.image(shape, &levels), Placed::new(trial, Place::Texture, shape, &levels)?);

    let query = Query::values((0..2048 * dimensions).map(|_| trial.rng.uniform(0.5..1.5)).collect());
    let got = trial.device.sample_to_vec(
        placed.source()?,
        &trial.device.sampler(&SamplerDesc::linear())?,
        &query.records,
    )?;
    let right = query
        .records
        .chunks(dimensions)
        .map(|point| point.iter().map(|&x| f64::from(x) - 0.5).product::<f64>());
    let worst =
        got.iter().zip(right).map(|(got, right)| (f64::from(got[0]) - right).abs()).fold(0.0, f64::max);
    trial.measures.insert(format!("linear filter, {shape} {format}: bits"), (-worst.log2()).min(24.0));
    trial.expect_samples(placed.source()?, &image, &SamplerDesc::linear(), &query)
}

/// The far end of a long axis, where a normalized coordinate has few bits left for the fraction.
fn longest_axis(trial: &mut Trial) -> Check {
    // The least limit that OpenCL allows, so that the case is the same on every device.
    const WIDTH: u32 = 8191;
    ensure!(trial.device.info().limits.d2[0] >= WIDTH, "2D textures cannot be {WIDTH} wide");
    let levels = [random_texels(&mut trial.rng, Format::R32Float, [WIDTH, 2, 1], Content::Finite)];
    let (image, placed) =
        (trial.image(Shape::D2, &levels), Placed::new(trial, Place::Texture, Shape::D2, &levels)?);
    for (precision, round) in iproduct!(PRECISIONS, 0..ROUNDS) {
        let sampler = vary_sampler(&mut trial.rng, SamplerDesc::linear().precision(precision), round);
        let query = Scatter { rng: &mut trial.rng, image: &image, sampler: &sampler }.query(
            POINTS,
            Lod::Fixed(0.0),
            Fetch::Value,
        );
        trial.expect_samples(placed.source()?, &image, &sampler, &query)?;
    }
    Ok(())
}
