//! A warp in tiles has the bits of the same warp in one piece.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use texelle::Address::*;
use texelle::backend::{Allocation, Backend, Contents, Op, resources};
use texelle::cpu::CpuDevice;
use texelle::prelude::*;
use texelle::{
    DeviceInfo, Error, HostData, HostDataMut, HostMap, Info, LevelFilter, Map, Result, Shape, Source,
    Support, TiledWarp, Usage,
};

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
        device.warp(spline.as_ref().map_or(Source::from(&chain), Source::from), &sampler, map, &whole)?;
        whole.to_vec()
    }

    /// Checks the result and the reports of a warp within a budget, and gives its count of tiles.
    fn tiles(&self, device: &impl Device, memory: u64, wanted: &[u8]) -> Result<usize> {
        let (levels, field) = (self.levels(), self.displacements());
        let map = field
            .as_ref()
            .map_or((&self.transform).into(), |field| HostMap::field(Format::Rgb32Float, field));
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

    /// Compares the warp within the budget, and with no budget, to a plain one.
    fn check(&self, device: &impl Device) -> Result<()> {
        let wanted = self.whole(device)?;
        assert!(self.tiles(device, self.memory, &wanted)? > 1, "one tile of {self:#?}");
        assert_eq!(self.tiles(device, u64::MAX, &wanted)?, 1, "{self:#?}");
        Ok(())
    }
}

const MODES: [[Address; 3]; 5] = [
    [ClampToEdge; 3],
    [ClampToBorder; 3],
    [Repeat; 3],
    [MirrorRepeat; 3],
    [Repeat, ClampToBorder, ClampToEdge],
];

/// Its w changes sign within the output.
const HORIZON: Transform =
    Transform::projective_2d([[1.1, 0.2, -5.0], [-0.1, 0.9, 3.0], [0.002, -0.021, 1.0]]);

#[test]
fn every_filter_address_mode_and_map_in_2d() -> Result<()> {
    let device = CpuDevice::new();
    let filters = [Filter::Nearest, Filter::Linear, Filter::CatmullRom, Filter::BSpline];
    for (filter, modes) in filters.into_iter().flat_map(|filter| MODES.map(|modes| (filter, modes))) {
        let prefiltered = filter == Filter::BSpline;
        let case = Case::new(
            TextureDesc::d2(93, 61, Format::R16Unorm),
            filter,
            if prefiltered { 70_000 } else { 6000 },
        );
        let case = Case { prefiltered, to: TextureDesc::d2(80, 70, Format::R32Float), ..case }.address(modes);
        case.check(&device)?;
        Case { transform: HORIZON, ..case.clone() }.check(&device)?;
        Case { field: Field::noise(19.0), ..case }.check(&device)?;
    }
    Ok(())
}

#[test]
fn every_shape() -> Result<()> {
    let device = CpuDevice::new();
    let shapes = [
        (TextureDesc::d1(2000, Format::Rgb8Snorm), 4000, 20_000),
        (TextureDesc::d1_array(700, 3, Format::R32Float), 2000, 8000),
        (TextureDesc::d2_array(40, 30, 3, Format::Rgba8UnormSrgb), 6000, 200_000),
        (TextureDesc::d3(77, 59, 53, Format::R32Float), 100_000, 3_400_000),
        (TextureDesc::d2(1, 900, Format::R32Float), 2000, 100_000),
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
    let device = CpuDevice::new();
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
        case.check(&device)?;
    }
    Ok(())
}

#[test]
fn on_every_device() -> Result<()> {
    for device in common::devices() {
        let case =
            Case::new(TextureDesc::d2(193, 161, Format::R32Float), Filter::Linear, 100_000).address(MODES[4]);
        case.check(&device)?;
        Case { field: Field::noise(9.0), ..case.clone() }.check(&device)?;
        let field = Some(Field { follows_transform: false, jitter: 9.0, holes: 0.05 });
        Case { field, ..case.clone() }.check(&device)?;
        let sampler = case.sampler.mag_filter(Filter::BSpline).min_filter(Filter::BSpline);
        Case { sampler, prefiltered: true, memory: 400_000, ..case }.check(&device)?;
    }
    Ok(())
}

fn mip_sampler() -> impl Strategy<Value = SamplerDesc> {
    let filter = || select(&[Filter::Nearest, Filter::Linear, Filter::Linear, Filter::CatmullRom][..]);
    let mode = || select(&[ClampToEdge, ClampToBorder, Repeat, MirrorRepeat][..]);
    let lods = (
        select(&[LevelFilter::Nearest, LevelFilter::Linear][..]),
        select(&[0.0f32, 0.0, -0.7, 1.5][..]),
        select(&[[0.0, f32::INFINITY], [0.0, f32::INFINITY], [1.25, 2.5], [-1.0, 0.0]][..]),
    );
    (filter(), filter(), [mode(), mode(), mode()], lods, select(&[1, 1, 3, 16][..])).prop_map(
        |(mag, min, modes, (mip, bias, [least, most]), anisotropy)| {
            let desc = SamplerDesc::new(mag).min_filter(min).level_filter(mip).address_per_axis(modes);
            desc.lod_bias(bias).lod_range(least..=most).anisotropy(anisotropy).border([0.3; 4]).exact()
        },
    )
}

/// From an output's centre to somewhere around a source: it stretches each axis, turns, and may tilt.
fn mip_transform(from: Extent, to: Extent) -> impl Strategy<Value = Transform> {
    let stretch = || prop_oneof![select(&[1.0, 2.0, 4.0][..]), (-1.0..3.5).prop_map(f64::exp2)];
    let turn = prop_oneof![Just(0.0), -3.0..3.0];
    let tilt = prop::option::weighted(0.4, [-1.5..1.5, -1.5..1.5, -1.5..1.5]);
    let place = || prop_oneof![3 => -0.1..1.1, 1 => -3.0..4.0];
    let (from, to) = (from.to_array().map(f64::from), to.to_array().map(f64::from));
    ([stretch(), stretch(), stretch()], turn, tilt, [place(), place(), place()]).prop_map(
        move |(stretch, turn, tilt, place)| {
            let mut rows = Transform::scale(stretch).rows();
            tilt.into_iter().flatten().enumerate().for_each(|(axis, tilt)| rows[3][axis] = tilt / to[axis]);
            Transform::translation(to.map(|n| -n / 2.0))
                .then(Transform::projective_3d(rows))
                .then(Transform::rotation_about(Extent::d1(1), [0.2, 0.1, 1.0], turn))
                .then(Transform::translation([0, 1, 2].map(|axis| place[axis] * from[axis])))
        },
    )
}

fn mip_case() -> impl Strategy<Value = Case> {
    use {Format::*, Shape::*};
    let desc = |shape: Shape, longest: [u32; 3], format| {
        let side = move || prop_oneof![1 => 1..4u32, 9 => longest[shape.dimensions() - 1] / 3..longest[shape.dimensions() - 1]];
        [side(), side(), side()].prop_map(move |size| {
            let layers = if shape.is_array() { 2 } else { 1 };
            TextureDesc::with_shape(shape, Extent::new(size, shape.dimensions()), layers, format)
        })
    };
    let shapes =
        [[D1; 2], [D2; 2], [D2; 2], [D3; 2], [D1Array; 2], [D2Array; 2], [D3, D2], [D2, D3], [D2, D1]];
    let formats = [[R32Float; 2], [R8Unorm, R32Float], [Rgb8UnormSrgb; 2]];
    let descs =
        (select(shapes.to_vec()), select(formats.to_vec())).prop_flat_map(move |(shapes, formats)| {
            (desc(shapes[0], [3000, 300, 70], formats[0]), desc(shapes[1], [300, 40, 12], formats[1]))
        });
    let field = (select(&[0.0f32, 0.5, 6.0][..]), select(&[0.0f32, 0.0, 0.01][..]))
        .prop_map(|(jitter, holes)| Field { follows_transform: true, jitter, holes });
    let levels = select(&[Levels::Full, Levels::Full, Levels::Count(3), Levels::Count(1)][..]);
    let placed = descs.prop_flat_map(|(from, to)| (mip_transform(from.extent, to.extent), Just((from, to))));
    (placed, levels, mip_sampler(), prop::option::weighted(0.35, field)).prop_map(
        |((transform, (from, to)), levels, sampler, field)| Case {
            memory: from.format.size_of(from.extent) / 32 + 1,
            from,
            levels,
            to,
            sampler,
            prefiltered: false,
            transform,
            field,
        },
    )
}

/// Runs seeded cases, each in about the least budget that it accepts, and compares them to the CPU's whole.
fn mip_cases_agree(device: &impl Device, count: usize) -> Result<()> {
    let (mut runner, mut tiled) = (TestRunner::deterministic(), 0);
    for _ in 0..count {
        let case = mip_case().new_tree(&mut runner).unwrap().current();
        let wanted = case.whole(&CpuDevice::new())?;
        let mut runs = (0..20).map(|doublings| case.tiles(device, case.memory << doublings, &wanted));
        let accepted = runs.find(|run| !run.as_ref().is_err_and(|e| e.to_string().contains("memory budget")));
        tiled += usize::from(accepted.expect("some budget is enough")? > 1);
    }
    assert!(2 * tiled > count, "only {tiled} of {count} cases had tiles");
    Ok(())
}

#[test]
fn mip_levels_of_any_shape_sampler_and_map() -> Result<()> {
    mip_cases_agree(&CpuDevice::new(), 1000)
}

#[test]
fn mip_levels_on_every_device() -> Result<()> {
    common::devices().iter().try_for_each(|device| mip_cases_agree(device, 12))
}

#[test]
fn a_tile_holds_only_the_levels_that_it_needs() -> Result<()> {
    let (device, from) = (CpuDevice::new(), TextureDesc::d2(1023, 1025, Format::Bc1RgbaUnorm));
    let to = TextureDesc::d2(60, 60, Format::Rgba8Unorm);
    let transform = Transform::resize(from.extent, to.extent);
    // Levels 4 and 5 take 20 kB, and level 3 would take 65 kB more.
    let case = Case { levels: Levels::Full, to, transform, ..Case::new(from, Filter::Linear, 80_000) };
    assert_eq!(case.tiles(&device, case.memory, &case.whole(&device)?)?, 1);
    Ok(())
}

#[test]
fn nan_in_a_field_does_not_shrink_tiles() -> Result<()> {
    let device = CpuDevice::new();
    let filters = [Filter::Nearest, Filter::Linear, Filter::CatmullRom];
    let samplers = filters.into_iter().flat_map(|filter| MODES.map(|modes| (filter, modes)));
    for (filter, modes) in samplers.chain([(Filter::BSpline, MODES[0])]) {
        let case = Case::new(TextureDesc::d2(300, 200, Format::R32Float), filter, 100_000).address(modes);
        let [plain, holed] = [0.0, 0.05].map(|holes| {
            let case =
                Case { field: Some(Field { follows_transform: false, jitter: 3.0, holes }), ..case.clone() };
            case.tiles(&device, case.memory, &case.whole(&device)?)
        });
        assert_eq!(holed?, plain?, "{filter:?}, {modes:?}");
    }
    Ok(())
}

#[test]
fn strided_data_keeps_its_gaps() -> Result<()> {
    let (desc, source) =
        (TextureDesc::d2(30, 20, Format::R8Uint), common::texels(Format::R8Uint, [32, 20, 1]));
    let mut output = vec![0u8; 40 * 20];
    TiledWarp::new(&desc, HostData::strided(&source, 32, 0), &SamplerDesc::nearest(), &Transform::IDENTITY)
        .memory(500)
        .run(&CpuDevice::new(), &desc, HostDataMut::strided(&mut output, 40, 0))?;
    for (got, source) in output.chunks(40).zip(source.chunks(32)) {
        assert_eq!(got.split_at(30), (&source[..30], &[0; 10][..]));
    }
    Ok(())
}

#[test]
fn cancelling_stops_after_the_tile_at_hand() {
    let (desc, source) = (TextureDesc::d2(64, 64, Format::R8Uint), [1u8; 4096]);
    let (mut output, mut reported) = ([0u8; 4096], 0);
    let result = TiledWarp::new(&desc, &source, &SamplerDesc::nearest(), &Transform::IDENTITY)
        .memory(2000)
        .progress(|done, all| {
            reported = done;
            if done < all / 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
        .run(&CpuDevice::new(), &desc, &mut output);
    assert_eq!(result, Err(Error::Cancelled));
    assert_eq!((reported, output.iter().filter(|&&texel| texel == 1).count()), (2048, 2048));
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let (desc, source) = (TextureDesc::d2(64, 64, Format::R8Uint), [1u8; 4096]);
    let (linear, identity) = (SamplerDesc::linear(), HostMap::from(&Transform::IDENTITY));
    let refusal = |source: &[u8], map, memory| {
        let mut output = [0u8; 4096];
        let warp = TiledWarp::new(&desc, source, &linear, map).memory(memory);
        let error = warp.run(&CpuDevice::new(), &desc, &mut output).unwrap_err();
        assert_eq!(output, [0; 4096]);
        error.to_string()
    };
    assert_eq!(
        refusal(&source, identity, 73),
        "cannot warp: memory budget 73 is under the 74 bytes that the smallest tiles take"
    );
    for memory in [2000, u64::MAX] {
        assert!(refusal(&source[1..], identity, memory).contains("length in bytes 4095"));
        assert!(refusal(&source, (&Transform::scale([1e300; 3])).into(), memory).contains("not finite"));
        assert!(refusal(&source, HostMap::field(Format::R8Sint, &source), memory).contains("fewer channels"));
    }
}

#[test]
fn levels_that_do_not_suit_the_source_are_refused() {
    let (desc, levels) = (TextureDesc::d1(4, Format::R8Uint), [&[0u8; 2][..], &[0], &[0]]);
    let warp = || TiledWarp::new(&desc, &[0u8; 4], &SamplerDesc::linear(), &Transform::IDENTITY);
    let refusal =
        |warp: TiledWarp<'_>| warp.run(&CpuDevice::new(), &desc, &mut [0u8; 4]).unwrap_err().to_string();
    assert_eq!(
        refusal(warp().mips(levels)),
        "cannot warp: mip count 3 is over the 2 levels that follow one of 4"
    );
    assert!(refusal(warp().mips([levels[1]])).contains("length in bytes 1 is not the 2"));
    assert!(refusal(warp().mips([levels[0]]).prefiltered()).contains("a spline has one level"));
}

/// The CPU backend with a GPU's kind of limits, made small. It counts the warps that it is given.
#[derive(Clone, Debug)]
struct Limited(CpuDevice, Arc<DeviceInfo>, Arc<AtomicU32>);

resources! {
    device: Limited,
    texture: LimitedTexture, mip_chain: LimitedMipChain, volume: LimitedVolume, sampler: LimitedSampler,
}

// SAFETY: it is its own backend.
unsafe impl Device for Limited {
    type Texture = LimitedTexture;
    type Sampler = LimitedSampler;
    type MipChain = LimitedMipChain;
    type Volume = LimitedVolume;

    fn backend(&self) -> &dyn Backend {
        self
    }
}

// SAFETY: the CPU backend holds the memory and does the work.
unsafe impl Backend for Limited {
    fn info(&self) -> &Arc<DeviceInfo> {
        &self.1
    }

    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        self.0.support(shape, format, usage)
    }

    unsafe fn allocate(&self, info: &Info, contents: Contents) -> Result<Allocation> {
        // SAFETY: the CPU backend takes any description.
        unsafe { self.0.backend().allocate(info, contents) }
    }

    unsafe fn run(&self, op: Op<'_>) -> Result<()> {
        self.2.fetch_add(matches!(op, Op::Warp { .. }).into(), Relaxed);
        // SAFETY: the resources are the CPU backend's.
        unsafe { self.0.backend().run(op) }
    }
}

#[test]
fn device_limits_cause_tiles_as_a_budget_does() -> Result<()> {
    let cpu = CpuDevice::new();
    let (desc, texels) =
        (TextureDesc::d2(150, 90, Format::R32Float), common::texels(Format::R32Float, [150, 90, 1]));
    let (sampler, turn) = (SamplerDesc::new(Filter::BSpline).exact(), Transform::rotation(desc.extent, 1.0));
    let warp = |prefiltered: bool, side: u32, bytes: u64| {
        let (mut info, mut output) = (DeviceInfo::clone(cpu.info()), vec![0u8; texels.len()]);
        (info.limits.d2, info.limits.bytes) = ([side; 2], bytes);
        let (warp, device) = (
            TiledWarp::new(&desc, &texels, &sampler, &turn),
            Limited(cpu.clone(), info.into(), Arc::default()),
        );
        if prefiltered { warp.prefiltered() } else { warp }.run(&device, &desc, &mut output).map(|()| output)
    };
    for prefiltered in [false, true] {
        let whole = warp(prefiltered, 1000, u64::MAX)?;
        assert!(warp(prefiltered, 64, u64::MAX)? == whole && warp(prefiltered, 1000, 40_000)? == whole);
    }
    assert!(matches!(warp(true, 32, u64::MAX), Err(Error::Unsupported { .. })));
    Ok(())
}

#[test]
fn a_chain_past_the_device_s_limit_is_tiled() -> Result<()> {
    let cpu = CpuDevice::new();
    let mut info = DeviceInfo::clone(cpu.info());
    info.limits.mip_chain = 64;
    let case = Case::new(TextureDesc::d2(150, 90, Format::R32Float), Filter::Linear, u64::MAX);
    let (case, device) =
        (Case { levels: Levels::Full, ..case }, Limited(cpu.clone(), info.into(), Arc::default()));
    assert!(case.tiles(&device, case.memory, &case.whole(&cpu)?)? > 1);
    Ok(())
}

#[test]
fn the_next_tile_is_queued_before_one_is_waited_for() -> Result<()> {
    let cpu = CpuDevice::new();
    let device = Limited(cpu.clone(), cpu.info().clone(), Arc::default());
    let (desc, texels) = (TextureDesc::d2(128, 128, Format::R8Unorm), vec![7u8; 128 * 128]);
    let mut queued = Vec::new();
    TiledWarp::new(&desc, &texels, &SamplerDesc::linear(), &Transform::IDENTITY)
        .memory(20_000)
        .progress(|_, _| {
            queued.push(device.2.load(Relaxed));
            ControlFlow::Continue(())
        })
        .run(&device, &desc, &mut texels.clone())?;
    assert_eq!(queued, [0, 2, 3, 4, 4]);
    Ok(())
}

#[test]
fn a_spline_over_the_limits_blames_its_padding() -> Result<()> {
    let cpu = CpuDevice::new();
    let mut info = DeviceInfo::clone(cpu.info());
    info.limits.d2 = [64; 2];
    let device = Limited(cpu, info.into(), Arc::default());
    let texture = device.texture(&TextureDesc::d2(60, 2, Format::R8Unorm).label("scan"))?;
    let error = device.prefilter(&texture, &SamplerDesc::new(Filter::BSpline)).unwrap_err().to_string();
    assert!(["scan", "12 more at both ends", "84", "64"].iter().all(|part| error.contains(part)), "{error}");
    Ok(())
}
