//! A warp in tiles has the bits of the same warp in one piece.

pub mod limited;
mod mips;
mod running;

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use texelle::Address::*;
use texelle::cpu::CpuDevice;
use texelle::prelude::*;
use texelle::{HostMap, Map, Outside, Resize, Result, Source, TiledWarp};

use self::limited::Limited;
use crate::common;

#[derive(Clone, Debug)]
struct Case {
    from: TextureDesc,
    levels: Levels,
    to: TextureDesc,
    sampler: SamplerDesc,
    prefiltered: bool,
    transform: Transform,
    field: Option<Field>,
    /// Takes the place of the transform.
    resize: Option<Resize>,
    memory: u64,
}

/// Displacements, which take the place of the transform.
#[derive(Clone, Copy, Debug)]
struct Field {
    /// Whether they start from the transform's, or from zero.
    follows_transform: bool,
    /// The width of the noise that is added.
    jitter: f32,
    /// The share of them that is NaN.
    holes: f32,
}

impl Field {
    fn noise(jitter: f32) -> Option<Self> {
        Some(Self { follows_transform: false, jitter, holes: 0.0 })
    }
}

fn grid(desc: &TextureDesc) -> [u32; 3] {
    let [x, y, z] = desc.extent.to_array();
    [x, y, z * desc.layers]
}

impl Case {
    fn new(from: TextureDesc, filter: Filter, memory: u64) -> Self {
        let turn = Transform::rotation_about(from.extent, [0.0, 0.0, 1.0], 0.4);
        Self {
            to: from.clone(),
            transform: Transform::scale([1.7, 1.4, 1.3])
                .then(Transform::translation([-21.3, -9.1, -4.0]))
                .then(turn),
            from,
            levels: Levels::Count(1),
            sampler: SamplerDesc::new(filter).border([-1000.3, 0.3, 7.0, 0.5]).exact(),
            prefiltered: false,
            field: None,
            resize: None,
            memory,
        }
    }

    fn address(&self, modes: [Address; 3]) -> Self {
        Self { sampler: self.sampler.address_per_axis(modes), ..self.clone() }
    }

    /// Each level is noise of its own, so no level can stand in for another.
    fn levels(&self) -> Vec<Vec<u8>> {
        let level = |level| {
            let [x, y, z] = self.from.extent.level(level).to_array();
            common::texels(self.from.format, [x, y, z * self.from.layers])
        };
        (0..self.levels.count(self.from.extent)).map(level).collect()
    }

    fn displacements(&self) -> Option<Vec<[f32; 3]>> {
        let (field, [width, height, depth], mut noise) = (self.field?, grid(&self.to), common::noise(1));
        let texel = |i: u32| {
            let centre = [i % width, i / width % height, i / width / height].map(|n| f64::from(n) + 0.5);
            let moved = if field.follows_transform { self.transform.apply(centre) } else { centre };
            std::array::from_fn(|axis| match noise() {
                chance if chance < field.holes => f32::NAN,
                _ => (moved[axis] - centre[axis]) as f32 + field.jitter * (noise() - 0.5),
            })
        };
        Some((0..width * height * depth).map(texel).collect())
    }

    /// The result of a plain warp.
    fn whole(&self, device: &impl Device) -> Result<Vec<u8>> {
        let (chain, sampler) = (device.mip_chain(&self.from, self.levels)?, device.sampler(&self.sampler)?);
        (0..).zip(self.levels()).try_for_each(|(level, texels)| chain.level(level)?.write(&texels))?;
        let spline = self.prefiltered.then(|| device.prefilter(&chain, &sampler)).transpose()?;
        let size = Extent::new(grid(&self.to), 3);
        let field = self.displacements().map(|field| device.volume_from(size, Format::Rgb32Float, &field));
        let (field, whole) = (field.transpose()?, device.texture(&self.to)?);
        let map = field.as_ref().map_or(Map::from(&self.transform), Map::field);
        if let Some(resize) = &self.resize {
            return device.resize_with(&chain, &sampler, resize, &whole).and_then(|()| whole.to_vec());
        }
        device.warp(spline.as_ref().map_or(Source::from(&chain), Source::from), &sampler, map, &whole)?;
        whole.to_vec()
    }

    /// Checks the result and the reports of a warp within a budget, and gives its count of tiles. In one piece
    /// or in place, that is 1.
    fn tiles(&self, device: &impl Device, memory: u64, wanted: &[u8]) -> Result<usize> {
        let (levels, field) = (self.levels(), self.displacements());
        let map = field
            .as_ref()
            .map_or((&self.transform).into(), |field| HostMap::field(Format::Rgb32Float, field));
        let map = self.resize.as_ref().map_or(map, HostMap::from);
        let (mut output, mut reports) = (vec![0xAAu8; wanted.len()], Vec::new());
        let warp = TiledWarp::new(&self.from, &levels[0], &self.sampler, map).mips(&levels[1..]);
        let warp = warp.memory(memory).progress(|done, all| {
            reports.push((done, all));
            ControlFlow::Continue(())
        });
        if self.prefiltered { warp.prefiltered() } else { warp }.run(device, &self.to, &mut output)?;

        let (id, total) = (&device.info().id, Extent::new(grid(&self.to), 3).count());
        let wrong = output.iter().zip(wanted).position(|(got, wanted)| got != wanted);
        assert_eq!(wrong, None, "first wrong byte on {id} in {memory} bytes of {self:#?}");
        assert!(reports.is_sorted() && reports[0].0 == 0 && reports.ends_with(&[(total, total)]));
        Ok(reports.len() - 1)
    }

    /// Compares the warp within the budget to a plain one, whichever way it runs, and gives its count of tiles.
    fn agrees(&self, device: &impl Device) -> Result<usize> {
        self.tiles(device, self.memory, &self.whole(device)?)
    }

    /// Compares the warp within the budget, with no budget and with no memory, to a plain one.
    fn check(&self, device: &impl Device) -> Result<()> {
        let wanted = self.whole(device)?;
        assert!(self.tiles(device, self.memory, &wanted)? > 1, "one tile of {self:#?}");
        assert_eq!(self.tiles(device, u64::MAX, &wanted)?, 1, "{self:#?}");
        assert_eq!(self.tiles(device, 0, &wanted)?, 1, "{self:#?}");
        Ok(())
    }
}

const MODES: [[Address; 3]; 6] = [
    [ClampToEdge; 3],
    [ClampToBorder; 3],
    [Repeat; 3],
    [MirrorRepeat; 3],
    [Repeat, ClampToBorder, ClampToEdge],
    [MirrorAtCentre; 3],
];

const RULES: [Outside; 5] =
    [Outside::Fill, Outside::FillBeyondCentres, Outside::Clamp, Outside::Wrap, Outside::Reflect];

/// Its w changes sign within the output.
const HORIZON: Transform =
    Transform::projective_2d([[1.1, 0.2, -5.0], [-0.1, 0.9, 3.0], [0.002, -0.021, 1.0]]);

#[test]
fn every_filter_address_mode_and_map_in_2d() -> Result<()> {
    let device = Limited::new();
    let filters = [Filter::Nearest, Filter::Linear, Filter::CatmullRom, Filter::BSpline];
    for (filter, modes) in filters.into_iter().flat_map(|filter| MODES.map(|modes| (filter, modes))) {
        let prefiltered = filter == Filter::BSpline;
        let case = Case::new(
            TextureDesc::d2(93, 61, Format::R16Unorm),
            filter,
            if prefiltered { 78_000 } else { 6000 },
        );
        let case = Case { prefiltered, to: TextureDesc::d2(80, 70, Format::R32Float), ..case }.address(modes);
        case.check(&device)?;
        Case { transform: HORIZON, ..case.clone() }.agrees(&device)?;
        Case { field: Field::noise(19.0), ..case }.check(&device)?;
    }
    Ok(())
}

#[test]
fn every_shape() -> Result<()> {
    let device = Limited::new();
    let shapes = [
        (TextureDesc::d1(2000, Format::Rgb8Snorm), 4000, 20_000),
        (TextureDesc::d1_array(700, 3, Format::R32Float), 2000, 8000),
        (TextureDesc::d2_array(40, 30, 3, Format::Rgba8UnormSrgb), 6000, 200_000),
        (TextureDesc::d3(77, 59, 53, Format::R32Float), 100_000, 4_500_000),
        (TextureDesc::d2(1, 900, Format::R32Float), 2000, 6000),
    ];
    for ((desc, memory, for_spline), modes) in
        shapes.iter().flat_map(|shape| MODES.map(|modes| (shape, modes)))
    {
        Case::new(desc.clone(), Filter::Linear, *memory).address(modes).check(&device)?;
        // Without padding along x, the other splines would fit whole.
        if matches!(modes[0], ClampToEdge | ClampToBorder) || desc.extent.dimensions() == 3 {
            let case = Case::new(desc.clone(), Filter::BSpline, *for_spline).address(modes);
            let halved = Transform::scale([0.6; 3]).then(Transform::translation([-3.0; 3]));
            Case { prefiltered: true, transform: halved, ..case }.check(&device)?;
        }
    }
    Ok(())
}

#[test]
fn copied_bits_blocks_and_wild_fields() -> Result<()> {
    let device = Limited::new();
    Case::new(TextureDesc::d2(50, 40, Format::Rg32Uint), Filter::Nearest, 5000).check(&device)?;
    let blocks = Case::new(TextureDesc::d2(50, 41, Format::Bc7RgbaUnorm), Filter::Linear, 3000);
    Case { to: TextureDesc::d2(50, 41, Format::Rgba8Unorm), ..blocks }.address([Repeat; 3]).check(&device)?;
    for (modes, reach) in
        MODES.into_iter().flat_map(|modes| [(modes, 1e10), (modes, f32::INFINITY), (modes, 1e3)])
    {
        let case =
            Case::new(TextureDesc::d2(600, 500, Format::R8Unorm), Filter::Linear, 200_000).address(modes);
        let mut case =
            Case { to: TextureDesc::d2(20, 20, Format::R8Unorm), field: Field::noise(reach), ..case };
        case.memory = if reach > 1e3 { 4000 } else { case.memory };
        case.agrees(&device)?;
    }
    Ok(())
}

#[test]
fn on_every_device() -> Result<()> {
    for device in common::devices().into_iter().filter(|device| !device.info().host_arrays) {
        let case =
            Case::new(TextureDesc::d2(193, 161, Format::R32Float), Filter::Linear, 100_000).address(MODES[4]);
        case.check(&device)?;
        Case { field: Field::noise(9.0), ..case.clone() }.check(&device)?;
        let field = Some(Field { follows_transform: false, jitter: 9.0, holes: 0.05 });
        Case { field, ..case.clone() }.address([ClampToBorder; 3]).check(&device)?;
        let sampler = case.sampler.mag_filter(Filter::BSpline).min_filter(Filter::BSpline);
        Case { sampler, prefiltered: true, memory: 400_000, ..case }.check(&device)?;
    }
    Ok(())
}

#[test]
fn missing_data_in_a_field_does_not_shrink_tiles() -> Result<()> {
    let (device, desc) = (Limited::new(), TextureDesc::d2(300, 200, Format::R32Float));
    let texels = common::texels(desc.format, grid(&desc));
    let cubic = SamplerDesc::new(Filter::CatmullRom).exact();
    for sampler in [cubic.fill(0.5), cubic.address(ClampToBorder)] {
        let tiles = |mark: f32, memory| {
            let field: Vec<_> = (0..300 * 200).map(|i| [if i % 97 == 0 { mark } else { 1.25 }; 2]).collect();
            let (mut output, mut reports) = (texels.clone(), 0);
            let warp = TiledWarp::new(&desc, &texels, &sampler, HostMap::field(Format::Rg32Float, &field));
            let count = |_, _| {
                reports += 1;
                ControlFlow::Continue(())
            };
            warp.memory(memory)
                .progress(count)
                .run(&device, &desc, &mut output)
                .map(|()| (reports - 1, output))
        };
        let (plain, _) = tiles(1.25, 100_000)?;
        for mark in [f32::NAN, -9999.0, f32::INFINITY, 1e10] {
            assert!(plain > 1 && tiles(mark, 100_000)? == (plain, tiles(mark, u64::MAX)?.1), "{mark}");
        }
    }
    Ok(())
}

#[test]
fn jobs_whose_tiles_would_be_tiny_go_to_the_cpu() -> Result<()> {
    let repeating =
        Case::new(TextureDesc::d2(1024, 1024, Format::R8Unorm), Filter::Linear, 1 << 19).address([Repeat; 3]);
    let layers = Case::new(TextureDesc::d2_array(2, 2, 20_000, Format::R8Unorm), Filter::Linear, 1 << 16);
    for case in [Case { transform: Transform::scale([50.0, 50.0, 1.0]), ..repeating }, layers] {
        let device = Limited::new();
        assert_eq!(case.tiles(&device, case.memory, &case.whole(&CpuDevice::new())?)?, 1);
        assert_eq!(device.2.load(Relaxed), 0, "{case:?}");
    }
    Ok(())
}

#[test]
fn rules_for_positions_with_splines_and_labels() -> Result<()> {
    let (device, mut tiled) = (Limited::new(), 0);
    for (rule, modes) in RULES.into_iter().flat_map(|rule| MODES.map(|modes| (rule, modes))) {
        for filter in [Filter::Label, Filter::Quadratic, Filter::Quintic] {
            let prefiltered = filter.needs_prefilter();
            let memory = if prefiltered { 250_000 } else { 8000 };
            let case = Case::new(TextureDesc::d2(283, 171, Format::R16Sint), filter, memory).address(modes);
            let to = TextureDesc::d2(210, 150, Format::R16Sint);
            let case = Case { sampler: case.sampler.outside(rule), prefiltered, to, ..case };
            tiled += usize::from(case.agrees(&device)? > 1);
        }
    }
    assert!(tiled > 75, "only {tiled} of 90 cases had tiles");
    Ok(())
}

#[test]
fn resizes() -> Result<()> {
    let device = Limited::new();
    let shapes = [
        (TextureDesc::d2(301, 203, Format::Rgba8Uint), TextureDesc::d2(97, 260, Format::Rgba8Uint), 200_000),
        (
            TextureDesc::d2_array(150, 90, 3, Format::R32Sint),
            TextureDesc::d2_array(70, 40, 3, Format::R32Sint),
            100_000,
        ),
        (TextureDesc::d3(120, 90, 9, Format::R16Uint), TextureDesc::d3(50, 100, 9, Format::R16Uint), 200_000),
    ];
    let shifted = Resize::new().scale([2.5, 0.9, 1.0]).offset([-30.5, 20.25, 0.0]).antialias(false);
    for (from, to, memory) in shapes {
        for filter in [Filter::Nearest, Filter::Label, Filter::Lanczos, Filter::BSpline] {
            for (resize, modes) in [(Resize::new(), MODES[0]), (shifted, MODES[4])] {
                // A blend also takes scratch, between each two passes.
                let between = from.extent.dimensions() as u64 - 1;
                let memory = if filter.picks() { memory } else { 2 * between * memory };
                let case = Case::new(from.clone(), filter, memory).address(modes);
                Case { to: to.clone(), resize: Some(resize), ..case }.check(&device)?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_coarse_field_after_a_matrix_and_an_antialiased_warp() -> Result<()> {
    let (device, desc) = (Limited::new(), TextureDesc::d2(200, 150, Format::R32Float));
    let (texels, sampler) =
        (common::texels(desc.format, grid(&desc)), SamplerDesc::linear().exact().fill(0.5));
    let (coarse, mut noise) = (Extent::d2(40, 31), common::noise(2));
    let field: Vec<_> = (0..coarse.count()).map(|_| [9.0 * noise(), -7.0 * noise()]).collect();
    let (turn, to_field) = (Transform::rotation(desc.extent, 0.3), Transform::resize(coarse, desc.extent));
    let (source, shifts) =
        (device.texture_from(&desc, &texels)?, device.volume_from(coarse, Format::Rg32Float, &field)?);
    let (whole, mut output) = (device.texture(&desc)?, texels.clone());

    device.warp(
        &source,
        &sampler,
        Map::from(&turn).with_field(&shifts).coarse(Filter::BSpline, &to_field),
        &whole,
    )?;
    let map =
        HostMap::from(&turn).with_field(Format::Rg32Float, &field).coarse(Filter::BSpline, &to_field, coarse);
    for (memory, warps) in [(0, 0..1), (60_000, 2..99), (u64::MAX, 1..2)] {
        device.2.store(0, Relaxed);
        TiledWarp::new(&desc, &texels, &sampler, map).memory(memory).run(&device, &desc, &mut output)?;
        assert!(
            output == whole.to_vec::<u8>()? && warps.contains(&device.2.load(Relaxed)),
            "in {memory} bytes"
        );
    }

    let shrink = turn.then(Transform::scale([3.0, 1.0, 1.0]));
    device.warp_antialiased(&source, &sampler, &shrink, &whole)?;
    for memory in [0, u64::MAX] {
        TiledWarp::new(&desc, &texels, &sampler, &shrink).antialiased().memory(memory).run(
            &device,
            &desc,
            &mut output,
        )?;
        assert!(output == whole.to_vec::<u8>()?, "in {memory} bytes");
    }
    Ok(())
}
