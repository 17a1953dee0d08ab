//! The dialect's maths, vectors and groups of threads.

use itertools::Itertools;
use texelle_core::*;

use super::{Checks, case};
use crate::Case;
use crate::failure::{Check, ensure_eq};
use crate::fixtures::positions;
use crate::trial::Trial;

pub fn cases() -> Vec<Case> {
    vec![
        case("kernel/dialect/maths", |trial| arithmetic(trial, include_str!("c/maths.c"))),
        case("kernel/dialect/vectors", |trial| arithmetic(trial, include_str!("c/vectors.c"))),
        case("kernel/dialect/groups", groups),
    ]
}

fn arithmetic(trial: &mut Trial, body: &str) -> Check {
    let checks = Checks::new(Kernel::builder("arithmetic").scalar::<f32>("one").scalar::<i32>("two"), body)?;
    let launch = trial.device.launch(&checks.kernel).scalar("one", 1f32).scalar("two", 2);
    checks.run(&trial.device, launch, Extent::d1(1))
}

/// Indices, local memory, barriers, sums and atomics, over an extent that no group divides.
fn groups(trial: &mut Trial) -> Check {
    let (device, extent, room) = (&trial.device, Extent::d3(13, 5, 3), Extent::d3(16, 6, 4));
    let builder = Kernel::builder("groups")
        .scalar::<[i32; 3]>("shape")
        .output("marks")
        .array_mut::<u32>("tickets")
        .array_mut::<u32>("counter")
        .array_mut::<f32>("sums")
        .helpers(include_str!("c/groups.h"))
        .group([4, 2, 2]);
    let checks = Checks::new(builder, include_str!("c/groups.c"))?;
    for own in [None, Some([7, 3, 1])] {
        let words = |extent| device.volume(extent, Format::R32Uint);
        let (mut marks, mut tickets, mut counter) = (words(room)?, words(room)?, words(Extent::d1(1))?);
        let mut sums = device.volume(Extent::d1(4), Format::R32Float)?;
        let launch = device
            .launch(&checks.kernel)
            .scalar("shape", own.unwrap_or([4, 2, 2]).map(u32::cast_signed))
            .output("marks", &mut marks)
            .array_mut("tickets", &mut tickets)
            .array_mut("counter", &mut counter)
            .array_mut("sums", &mut sums);
        checks.run(device, own.into_iter().fold(launch, Launch::group), extent)?;

        let inside = positions(room.to_array()).map(|[x, y, z]| u32::from(x < 13 && y < 5 && z < 3));
        ensure_eq!(marks.to_vec::<u32>()?, inside.collect_vec());
        let drawn = tickets.to_vec::<u32>()?.into_iter().filter(|&ticket| ticket > 0).sorted().collect_vec();
        ensure_eq!(drawn, (1..=13 * 5 * 3).collect_vec());
        ensure_eq!(sums.to_vec::<f32>()?, [32.5, 32.5, 32.5, 0.0]);
    }
    Ok(())
}
