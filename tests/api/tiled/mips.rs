//! Tiles of mip chains.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use texelle::{LevelFilter, Shape};

use super::*;

fn mip_sampler() -> impl Strategy<Value = SamplerDesc> {
    let filter = || select(&[Filter::Nearest, Filter::Linear, Filter::Linear, Filter::CatmullRom][..]);
    let mode = || select(&[ClampToEdge, ClampToBorder, Repeat, MirrorRepeat, MirrorAtCentre][..]);
    let lods = (
        select(&[LevelFilter::Nearest, LevelFilter::Linear][..]),
        select(&[0.0f32, 0.0, -0.7, 1.5][..]),
        select(&[[0.0, f32::INFINITY], [0.0, f32::INFINITY], [1.25, 2.5], [-1.0, 0.0]][..]),
    );
    let rule = || prop_oneof![2 => Just(Outside::Extend), 1 => select(&RULES[..])];
    (
        filter(),
        filter(),
        ([mode(), mode(), mode()], [rule(), rule(), rule()]),
        lods,
        select(&[1, 1, 3, 16][..]),
    )
        .prop_map(|(mag, min, (modes, rules), (mip, bias, [least, most]), anisotropy)| {
            let desc = SamplerDesc::new(mag)
                .min_filter(min)
                .level_filter(mip)
                .address_per_axis(modes)
                .outside_per_axis(rules);
            desc.lod_bias(bias).lod_range(least..=most).anisotropy(anisotropy).border([0.3; 4]).exact()
        })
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
            resize: None,
            transform,
            field,
        },
    )
}

/// Runs seeded cases in budgets that double until there are tiles, and compares them to the CPU's whole.
fn mip_cases_agree(device: &impl Device, count: usize) -> Result<()> {
    let (mut runner, mut tiled) = (TestRunner::deterministic(), 0);
    for _ in 0..count {
        let case = mip_case().new_tree(&mut runner).unwrap().current();
        let wanted = case.whole(&CpuDevice::new())?;
        let mut runs = (0..6).map(|doublings| case.tiles(device, case.memory << doublings, &wanted));
        tiled += usize::from(runs.find(|tiles| *tiles != Ok(1)).transpose()?.is_some());
    }
    assert!(2 * tiled > count, "only {tiled} of {count} cases had tiles");
    Ok(())
}

#[test]
fn mip_levels_of_any_shape_sampler_and_map() -> Result<()> {
    mip_cases_agree(&Limited::new(), 600)
}

#[test]
fn mip_levels_on_every_device() -> Result<()> {
    common::devices()
        .iter()
        .filter(|device| !device.info().host_arrays)
        .try_for_each(|device| mip_cases_agree(device, 12))
}

#[test]
fn a_tile_holds_only_the_levels_that_it_needs() -> Result<()> {
    let (device, from) = (Limited::new(), TextureDesc::d2(1023, 1025, Format::Bc1RgbaUnorm));
    let to = TextureDesc::d2(60, 60, Format::Rgba8Unorm);
    let transform = Transform::resize(from.extent, to.extent);
    // Levels 4 and 5 take 20 kB, and level 3 would take 65 kB more.
    let case = Case { levels: Levels::Full, to, transform, ..Case::new(from, Filter::Linear, 80_000) };
    let wanted = case.whole(&device)?;
    assert_eq!((case.tiles(&device, case.memory, &wanted)?, device.2.load(Relaxed)), (1, 2));
    Ok(())
}
