//! Proof that the suite can fail: faults of real texture APIs, planted in a good backend.

mod arrays;
mod rig;

use std::cell::Cell;
use std::sync::LazyLock;

use texelle_core::backend::{
    Adjoint, Alpha, Fetch, Line, Lod, Mapping, Matrices, Method, Op, Places, Separable,
};
use texelle_core::*;

pub use rig::{Rig, plant};

use crate::failure::Check;
use crate::fixtures::{Grid, texture_desc};
use crate::{Case, Coverage, Outcome, Status, select};
use rig::{Asked, Fault};

/// Each fault is a test, and names the cases of the default run among which one must catch it. No digest
/// helps: the oracle and the host models do it alone.
macro_rules! faults {
    ($($name:ident in $prefix:literal: $fault:expr;)*) => {$(
        #[test]
        fn $name() {
            caught($prefix, $fault);
        }
    )*};
}

use faults;

/// The default cases with a prefix. Choosing them all takes longer than most faults take to catch.
fn cases(prefix: &str) -> impl Iterator<Item = &'static Case> {
    static ALL: LazyLock<Vec<Case>> = LazyLock::new(|| select("", Coverage::Pairs).unwrap());
    ALL.iter().filter(move |case| case.name().starts_with(prefix))
}

fn caught(prefix: &str, fault: Fault) -> Outcome {
    let device = plant(fault);
    let mut outcomes = cases(prefix).map(|case| case.run_against_oracle(&device));
    let failed = outcomes.find(|outcome| outcome.status == Status::Failed).expect("the fault went unseen");
    let by_accident =
        ["panicked", "cannot", "the device is lost"].iter().any(|start| failed.message.starts_with(start));
    assert!(!by_accident, "{}: {}", failed.name, failed.message);
    failed
}

faults! {
    half_texel_shift in "sample/2d/": |rig, op| rig.with_points(op, |p, asked| p[0] += if asked.sampler.normalized { 0.0 } else { 0.5 });
    swapped_axes in "sample/3d/": |rig, op| rig.with_points(op, |p, _| p.swap(1, 2));
    six_bit_weights in "sample/2d/": |rig, op| rig.with_points(op, |p, asked| snap(p, asked, Precision::Hardware, 64.0));
    fourteen_bit_weights_when_exact in "sample/2d/": |rig, op| rig.with_points(op, |p, asked| snap(p, asked, Precision::Exact, 16384.0));
    far_coordinates_overflow in "sample/1d/": |rig, op| rig.with_points(op, |p, _| p[0] = if p[0] >= 2_147_483_648.0 { -1e9 } else { p[0] });
    wrong_border_alpha in "sample/2d/": |rig, op| rig.with_sampler(op, |s| s.border[3] = 1.0);
    border_rounded_to_the_format in "sample/2d/": |rig, op| rig.with_sampler(op, |s| s.border = s.border.map(|v| v.clamp(0.0, 1.0)));
    nan_border_lost_in_hardware in "sample/2d/": |rig, op| rig.with_sampler(op, |s| {
        s.border = s.border.map(|v| if v.is_nan() && s.precision == Precision::Hardware { 0.0 } else { v });
    });
    wrap_as_clamp_in_texels in "sample/2d/": |rig, op| rig.with_sampler(op, |s| {
        s.address = s.address.map(|mode| if mode == Address::Repeat && !s.normalized { Address::ClampToEdge } else { mode });
    });
    one_address_mode_for_all_axes in "sample/3d/": |rig, op| rig.with_sampler(op, |s| s.address = [s.address[0]; 3]);
    missing_alpha_reads_zero in "sample/2d/": |rig, op| rig.with_results(op, |result, op| {
        result[3] *= f32::from(u8::from(op.sources().next().unwrap().window().element.format().unwrap().channels() == 4));
    });
    catmull_rom_as_bspline in "sample/1d/": |rig, op| rig.with_sampler(op, |s| {
        s.mag_filter = if s.mag_filter == Filter::CatmullRom { Filter::BSpline } else { s.mag_filter };
    });
    min_filter_ignored in "sample/2d/": |rig, op| rig.with_sampler(op, |s| s.min_filter = s.mag_filter);
    lod_pinned_to_zero in "sample/2d/": |rig, op| rig.with_sampler(op, |s| (s.min_lod, s.max_lod) = (0.0, 0.0));
    lod_bias_ignored in "sample/3d/": |rig, op| rig.with_sampler(op, |s| s.lod_bias = 0.0);
    lod_off_by_a_32nd_in_hardware in "sample/2d/": |rig, op| rig.with_sampler(op, |s| {
        s.lod_bias += if (s.precision, s.level_filter, s.min_filter) == (Precision::Hardware, LevelFilter::Linear, s.mag_filter) { 0.03125 } else { 0.0 };
    });
    nearest_level_rounds_ties_down in "sample/": |rig, op| rig.with_points(op, |p, asked| {
        if asked.lod == Lod::PerPoint && asked.sampler.level_filter == LevelFilter::Nearest && p[p.len() - 1].fract() == 0.5 {
            p[p.len() - 1] -= 0.01;
        }
    });
    anisotropy_stops_at_eight in "sample/": |rig, op| rig.with_sampler(op, |s| s.anisotropy = s.anisotropy.min(8));
    layer_taken_as_level in "sample/2d-array/": |rig, op| rig.with_points(op, |p, asked| {
        if asked.lod == Lod::PerPoint {
            p[3] = p[2];
        }
    });
    layer_before_the_first_is_the_last in "sample/1d-array/": |rig, op| rig.with_points(op, |p, _| p[1] = if p[1] == -1.0 { 1e6 } else { p[1] });
    cube_upside_down in "sample/cube/": |rig, op| rig.with_points(op, |p, _| p[1] = -p[1]);
    cube_ties_go_to_x in "sample/cube": |rig, op| rig.with_points(op, |p, _| p[0] = if p[0].abs() == p[2].abs() { p[0] * 1.0000002 } else { p[0] });
    gather_in_reading_order in "sample/2d/": |rig, op| rig.with_results(op, |result, op| {
        if matches!(op, Op::Sample { fetch: Fetch::Gather(_), .. }) {
            result.reverse();
        }
    });
    derivative_per_texel_when_normalized in "sample/1d/": |rig, op| rig.with_results(op, |result, op| {
        if let Op::Sample { fetch: Fetch::Derivative(_), sampler: SamplerDesc { normalized: true, .. }, from, .. } = op {
            result[0] /= from.size()[0] as f32;
        }
    });
    prefilter_ignores_the_border in "sample/spline/": |rig, op| with_plan(rig, op, |plan| plan.border = [0.0; 4]);
    resize_has_one_border_for_all_channels in "resize/array/": |rig, op| with_plan(rig, op, |plan| plan.border = [plan.border[0]; 4]);
    resize_blends_doubles_as_singles in "resize/array/": |rig, op| with_plan(rig, op, |plan| plan.double = false);
    resize_ignores_alpha in "resize/texels/": |rig, op| with_plan(rig, op, |plan| plan.alpha = Alpha::Plain);
    resize_overflows in "resize/worked/no-data": |rig, op| with_plan(rig, op, |plan| plan.method = Method::Sum);
    label_is_the_first_tap in "resize/label/": |rig, op| with_plan(rig, op, |plan| plan.method = Method::Move);
    resized_tile_forgets_its_origin in "resize/tiles/": |rig, op| with_plan(rig, op, |plan| plan.source_origin = [0; 3]);
    resize_backward_overwrites in "gradient/resize/": |rig, op| with_plan(rig, op, |plan| plan.accumulates = false);
    prefilter_backward_adds in "gradient/prefilter/": |rig, op| with_plan(rig, op, |plan| plan.accumulates = true);
    resize_aliases in "resize/worked/stripes": |rig, op| resize_otherwise(rig, op, SamplerDesc::linear(), Resize::new().antialias(false));
    resize_forgets_the_prefilter in "resize/array/bspline/": |rig, op| resize_otherwise(rig, op, SamplerDesc::new(Filter::BSpline), Resize::new().prefilter(false));
    resize_is_a_thousandth_of_a_texel_off in "resize/array/lanczos/": |rig, op| resize_otherwise(rig, op, SamplerDesc::new(Filter::Lanczos), Resize::new().offset([0.001, 0.0, 0.0]));
    warp_from_corners in "warp/affine/": |rig, mut op| {
        if let Op::Warp { mapping: Mapping { matrices: Matrices::One(transform), .. }, .. } = &mut op {
            *transform = transform.about([0.5; 3]);
        }
        rig.run(op)
    };
    warp_does_not_minify in "warp/field/": |rig, mut op| {
        if let Op::Warp { from, .. } = &mut op {
            *from = from.first_level();
        }
        rig.run(op)
    };
    tile_forgets_its_origin in "warp/tiles": |rig, mut op| {
        if let Op::Warp { mapping, .. } = &mut op {
            mapping.origin = [0; 3];
        }
        rig.run(op)
    };
    gradient_wraps_where_it_mirrors in "gradient/points/": |rig, op| with_adjoint(rig, op, |adjoint| {
        adjoint.sampler.address = adjoint.sampler.address.map(|mode| if mode == Address::MirrorAtCentre { Address::Repeat } else { mode });
    });
    gradient_has_a_slope_where_it_is_clamped in "gradient/": |rig, op| with_adjoint(rig, op, |adjoint| {
        adjoint.sampler.outside = adjoint.sampler.outside.map(|rule| if rule == Outside::Clamp { Outside::Extend } else { rule });
    });
    gradient_takes_the_border_for_zero in "gradient/": |rig, op| with_adjoint(rig, op, |adjoint| adjoint.sampler.border = [0.0; 4]);
    gradient_overwrites_what_it_should_add_to in "gradient/field/": |rig, op| with_adjoint(rig, op, |adjoint| adjoint.accumulate = false);
    gradient_drops_a_channel in "gradient/matrices/": |rig, op| with_adjoint(rig, op, |adjoint| adjoint.channels = (adjoint.channels - 1).max(1));
    gradient_stays_in_level_0 in "gradient/adjoint/chain/": |rig, op| with_adjoint(rig, op, |adjoint| adjoint.sampler.max_lod = 0.0);
    gradient_forgets_the_scale_of_its_field in "gradient/coarse/": |rig, op| with_adjoint(rig, op, |adjoint| {
        if let Places::Map(mapping) = &mut adjoint.places {
            mapping.field_scale = 1.0;
        }
    });
    gaussian_a_little_wide in "mips/2d/": |rig, mut op| {
        if let Op::Generate { filter: MipFilter::Gaussian { sigma }, .. } = &mut op {
            *sigma = (*sigma * 1.01).min(8.0);
        }
        rig.run(op)
    };
    alpha_weights_ignored in "mips/3d/": |rig, mut op| {
        if let Op::Generate { alpha_weighted, .. } = &mut op {
            *alpha_weighted = false;
        }
        rig.run(op)
    };
    srgb_mips_in_gamma in "mips/large/2d/rgba8unormsrgb": mips_in_gamma;
    truncating_stores in "copy/store/": truncate;
    view_forgets_its_parents_offset in "volume/views/": forget_offset;
    copy_one_row_too_long in "volume/views/": copy_a_row_more;
    host_slice_pitch_ignored in "copy/3d/": |rig, mut op| {
        if let Op::Write { from, to } = &mut op {
            from.slice_pitch = from.slice_pitch.min(from.row_pitch * to.window().span()[1] as usize);
        }
        rig.run(op)
    };
    one_upload_in_a_thousand_is_late in "queue/": |rig, op| match &op {
        Op::Write { from, .. } if from.pinned && from.bytes.starts_with(&998f32.to_le_bytes()) => Ok(()),
        _ => rig.run(op),
    };
}

fn with_plan(rig: &Rig, mut op: Op<'_>, change: fn(&mut Separable)) -> Check {
    if let Op::Separable { plan, .. } = &mut op {
        change(plan);
    }
    rig.run(op)
}

/// Gives each resize the weights of another along x, if it is a plain stretch with the sampler's filter.
fn resize_otherwise(rig: &Rig, mut op: Op<'_>, sampler: SamplerDesc, how: Resize) -> Check {
    thread_local!(static SEEN: Cell<Option<Line>> = const { Cell::new(None) });
    let spy = plant(|rig, op| with_plan(rig, op, |plan| SEEN.set(Some(plan.lines[0]))));
    if let Op::Separable { from, plan, .. } = &mut op {
        let axes = |length| Axes::planar(1, 1, Extent::d1(length));
        let (source, mut target) = (vec![0f32; from.size()[0] as usize], vec![0f32; plan.size[0] as usize]);
        let sampler = sampler.precision(if plan.double { Precision::Double } else { Precision::Exact });
        let mut line = |how: Resize| {
            let from = ArrayView::from_slice(&source, axes(source.len() as u32))?;
            let to = ArrayViewMut::from_slice(&mut target, axes(plan.size[0]))?;
            spy.resize_with(from, &sampler, &how, to)?;
            Check::Ok(SEEN.get().expect("a resize"))
        };
        if plan.lines[0] == line(Resize::new())? {
            plan.lines[0] = line(how)?;
        }
    }
    rig.run(op)
}

fn with_adjoint(rig: &Rig, mut op: Op<'_>, change: fn(&mut Adjoint<'_>)) -> Check {
    if let Op::Backward(adjoint) = &mut op {
        change(adjoint);
    }
    rig.run(op)
}

/// Truncates linear weights to so many steps.
fn snap(point: &mut [f32], Asked { shape, size, sampler, .. }: Asked, precision: Precision, steps: f32) {
    if (sampler.precision, sampler.min_filter) == (precision, Filter::Linear) {
        for (x, n) in point.iter_mut().zip(size).take(shape.dimensions()).filter(|(x, _)| x.abs() < 100.0) {
            let steps = steps * if sampler.normalized { n as f32 } else { 1.0 };
            *x = (*x * steps).floor() / steps;
        }
    }
}

fn mips_in_gamma(rig: &Rig, op: Op<'_>) -> Check {
    let Op::Generate { chain, filter, .. } = op else { return rig.run(op) };
    let (good, window) = (rig.good(), *chain.window());
    let plain = good.mip_chain(
        &texture_desc(window.shape, window.size, Format::Rgba8Unorm),
        Levels::Count(window.levels),
    )?;
    good.copy(*chain, &plain.level(0)?)?;
    plain.generate(filter)?;
    (1..window.levels).try_for_each(|level| Ok(good.copy(&plain.level(level)?, chain.level(level)?)?))
}

fn truncate(rig: &Rig, op: Op<'_>) -> Check {
    match op {
        Op::Convert { from, to } if to.window().element == Format::Rgba8Unorm.into() => {
            let values: Vec<f32> = bytemuck::pod_collect_to_vec(&Grid::read(&rig.good(), from)?.bytes);
            let codes: Vec<u8> = values.iter().map(|value| (value * 255.0) as u8).collect();
            Ok(rig.good().run(Operation::write(&codes, to)?)?)
        }
        _ => rig.run(op),
    }
}

fn forget_offset(rig: &Rig, op: Op<'_>) -> Check {
    let Op::Fill { to, element } = op else { return rig.run(op) };
    let parent = rig.parent(&to).expect("a volume");
    rig.run(Op::Fill { to: Target::from(&parent).part([0; 3], to.window().size)?, element })
}

fn copy_a_row_more(rig: &Rig, op: Op<'_>) -> Check {
    if let Op::Copy { from, to } = &op
        && let (Some(source), Some(target)) = (rig.parent(from), rig.parent(to))
    {
        let ([width, height, depth], mut target) = (to.window().size, Target::from(&target));
        let size = [width, height + 1, depth];
        let longer = Source::from(&source).part(from.window().origin, size);
        // Where there is no such row, the copy is right.
        if longer.and_then(|from| rig.good().copy(from, target.part(to.window().origin, size)?)).is_ok() {
            return Ok(());
        }
    }
    rig.run(op)
}

#[test]
fn a_last_bit_escapes_the_oracle_but_not_the_digest() {
    let device = plant(|rig, op| {
        rig.with_results(op, |result, _| {
            result[0] = if result[0].to_bits() % 64 == 1 {
                f32::from_bits(result[0].to_bits() - 1)
            } else {
                result[0]
            }
        })
    });
    assert!(cases("sample/3d/").any(|case| case.run_on(&device).message.contains("their bits differ")));
}

#[test]
fn a_failure_shows_its_taps_weights_interval_and_picture() {
    let failed = caught("sample/weights/2d/", |rig, op| rig.with_points(op, |p, _| p[0] += 0.25));
    for part in ["allowed: [", "Value at (", "mag_filter: Linear", "tap [1, 1] weight 0."] {
        assert!(failed.message.contains(part), "no {part:?} in: {}", failed.message);
    }
    assert!(failed.picture.is_some());
}
