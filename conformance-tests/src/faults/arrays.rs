//! Faults in arrays, edges, maps, labels and alpha.

use texelle_core::backend::{Fetch, Mapping, Matrices, Op, Operand, Strided};
use texelle_core::*;

use super::rig::{Rig, plant_without_doubles};
use super::{cases, caught, faults};
use crate::Status;
use crate::failure::Check;

faults! {
    mirror_doubles_its_edge in "array/points/": |rig, op| address(rig, op, Address::MirrorAtCentre, Address::MirrorRepeat);
    mirror_doubles_its_edge_in_textures in "sample/": |rig, op| address(rig, op, Address::MirrorAtCentre, Address::MirrorRepeat);
    fill_stops_at_the_centres in "array/affine/": |rig, op| rule(rig, op, Outside::Fill, Outside::FillBeyondCentres);
    fill_ignored_in_chains in "warp/": |rig, op| match op {
        Op::Warp { from, .. } if from.levels() > 1 => rule(rig, op, Outside::Fill, Outside::Extend),
        _ => rig.run(op),
    };
    wrap_has_the_whole_period in "array/field/": |rig, op| rig.with_sampler(op, |s| {
        for axis in (0..3).filter(|&axis| s.outside[axis] == Outside::Wrap).collect::<Vec<_>>() {
            (s.outside[axis], s.address[axis]) = (Outside::Extend, Address::Repeat);
        }
    });
    clamp_keeps_its_slope in "array/derivative/": |rig, op| rule(rig, op, Outside::Clamp, Outside::Extend);
    one_rule_for_all_axes in "array/matrices/": |rig, op| rig.with_sampler(op, |s| s.outside = [s.outside[0]; 3]);
    ties_always_go_up in "array/points/nearest/": |rig, op| rig.with_sampler(op, |s| s.ties = Ties::Up);
    keys_parameter_a_little_off in "array/projective/keys/": |rig, op| filter(rig, op, Filter::keys(-0.75), Filter::keys(-0.749));
    quintic_as_quartic in "array/coarse/quintic/": |rig, op| filter(rig, op, Filter::Quintic, Filter::Quartic);
    border_as_an_f32 in "array/": |rig, op| rig.with_sampler(op, |s| s.border = s.border_f32().map(f64::from));
    second_derivative_as_first in "array/derivative/": |rig, mut op| {
        if let Op::Sample { fetch: Fetch::Derivative(orders), .. } = &mut op {
            *orders = orders.map(|order| order.min(1));
        }
        rig.run(op)
    };
    corners_aligned_the_other_way in "array/points/": |rig, mut op| {
        if let Op::Sample { coordinates: coordinates @ Coordinates::SignedCentres, .. } = &mut op {
            *coordinates = Coordinates::Signed;
        }
        rig.run(op)
    };
    doubles_blended_in_singles in "array/points/": |rig, op| rig.with_sampler(op, |s| s.precision = Precision::Exact);
    wide_integers_blended_in_singles in "array/worked/wide-integers": |rig, op| rig.with_sampler(op, |s| s.precision = Precision::Exact);

    matrix_as_f32s in "array/affine/": |rig, op| map(rig, op, |mapping| {
        if let (Matrices::One(matrix), [0, 0, 0]) = (&mut mapping.matrices, mapping.origin) {
            *matrix = Transform::projective_3d(matrix.rows().map(|row| row.map(|m| (m as f32).into())));
        }
    });
    a_hair_beside_the_centre in "array/worked/quarter-turn": |rig, op| map(rig, op, |mapping| {
        if let Matrices::One(matrix) = &mut mapping.matrices {
            *matrix = matrix.then(Transform::translation([-1e-7, 0.0, 0.0]));
        }
    });
    homography_keeps_its_sign in "array/worked/homography": |rig, op| map(rig, op, |mapping| {
        if let Matrices::One(matrix) = &mut mapping.matrices {
            *matrix = Transform::projective_3d(matrix.rows());
        }
    });
    first_matrix_for_all in "array/affine/": |rig, op| map(rig, op, |mapping| {
        if let Matrices::Host(&[first, ..]) = mapping.matrices {
            mapping.matrices = Matrices::One(first);
        }
    });
    x_always_first in "array/matrices/": |rig, op| map(rig, op, |mapping| {
        if let Matrices::Device { reversed, .. } = &mut mapping.matrices {
            *reversed = false;
        }
    });
    field_not_scaled in "array/field/": |rig, op| map(rig, op, |mapping| mapping.field_scale = 1.0);
    first_field_for_all in "array/field/": |rig, op| map(rig, op, |mapping| {
        if let Some(Operand::Array(field)) = &mut mapping.field {
            field.axes.batch_stride = 0;
        }
    });
    control_points_as_texels in "array/coarse/": |rig, op| map(rig, op, |mapping| {
        mapping.coarse = mapping.coarse.map(|(_, to_field)| (Filter::Linear, to_field));
    });
    tile_forgets_its_frame in "array/same-bits/tiles": |rig, op| arrays(rig, op, |from, _| from.frame = None);

    first_entry_for_all in "array/points/": |rig, op| arrays(rig, op, |from, _| from.axes.batch_stride = 0);
    channels_past_the_fourth_are_lost in "array/affine/": |rig, op| arrays(rig, op, |from, to| {
        (from.axes.channels, to.axes.channels) = (from.axes.channels.min(4), to.axes.channels.min(4));
    });
    strides_lose_their_sign in "array/copy/": |rig, op| arrays(rig, op, |from, _| {
        let (length, stride) = from.axes.all()[0];
        let back = stride.min(0) * i64::from(length - 1) * from.scalar.bytes() as i64;
        (from.start, from.axes.strides[0]) = (from.start.wrapping_add_signed(back), stride.abs());
    });
    gaps_are_written in "array/copy/": fill_first;
    ties_always_stored_to_even in "array/convert/": |rig, op| arrays(rig, op, |_, to| to.rounding = Rounding::TiesToEven);

    label_as_nearest in "label/affine/": |rig, op| filter(rig, op, Filter::Label, Filter::Nearest);
    label_as_linear in "label/points/": |rig, op| filter(rig, op, Filter::Label, Filter::Linear);
    labels_lose_their_sign in "label/worked/votes": |rig, op| arrays(rig, op, |from, to| {
        (from.scalar, to.scalar) = (Scalar::U32, Scalar::U32);
    });
    alpha_ignored in "alpha/points/": |rig, op| rig.with_sampler(op, |s| s.straight_alpha = false);
    alpha_ignored_in_textures in "sample/": |rig, op| rig.with_sampler(op, |s| s.straight_alpha = false);
}

fn address(rig: &Rig, op: Op<'_>, right: Address, wrong: Address) -> Check {
    rig.with_sampler(op, |s| s.address = s.address.map(|mode| if mode == right { wrong } else { mode }))
}

fn rule(rig: &Rig, op: Op<'_>, right: Outside, wrong: Outside) -> Check {
    rig.with_sampler(op, |s| s.outside = s.outside.map(|rule| if rule == right { wrong } else { rule }))
}

fn filter(rig: &Rig, op: Op<'_>, right: Filter, wrong: Filter) -> Check {
    rig.with_sampler(op, |s| {
        if s.mag_filter == right {
            (s.mag_filter, s.min_filter) = (wrong, wrong);
        }
    })
}

fn map(rig: &Rig, mut op: Op<'_>, change: impl Fn(&mut Mapping<'_>)) -> Check {
    if let Op::Warp { mapping, .. } = &mut op {
        change(mapping);
    }
    rig.run(op)
}

/// Changes the source and the target, if both are arrays.
fn arrays(rig: &Rig, mut op: Op<'_>, change: impl Fn(&mut Strided<'_>, &mut Strided<'_>)) -> Check {
    if let Op::Sample { from, to, .. } | Op::Warp { from, to, .. } | Op::Rearrange { from, to, .. } = &mut op
        && let (Operand::Array(from), Operand::Array(to)) = (from, to)
    {
        change(from, to);
    }
    rig.run(op)
}

/// Clears all the memory of a target before it is written.
fn fill_first(rig: &Rig, op: Op<'_>) -> Check {
    if let Op::Rearrange { to: Operand::Array(to), .. } = &op
        && let Some(volume) = to.volume().and_then(|volume| rig.parent(volume))
    {
        rig.run(Op::Fill { to: Target::from(&volume), element: &[0; 8][..to.scalar.bytes()] })?;
    }
    rig.run(op)
}

/// What needs doubles is refused by name, and the rest still has the committed bits.
#[test]
fn a_device_without_doubles_passes() {
    let device = plant_without_doubles(|rig, op| rig.run(op));
    for case in ["array/", "label/", "alpha/", "warp/affine/"].into_iter().flat_map(cases) {
        let outcome = case.run_on(&device);
        assert_eq!(outcome.status, Status::Passed, "{}: {}", outcome.name, outcome.message);
    }
}
