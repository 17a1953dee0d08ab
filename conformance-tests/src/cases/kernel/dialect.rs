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
        case("kernel/dialect/extremes", extremes),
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

/// Atomic minima and maxima, of both signs.
fn extremes(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let builder = Kernel::builder("extremes")
        .array_mut::<i32>("ints")
        .array_mut::<u32>("uints")
        .array_mut::<f32>("floats");
    let checks = Checks::new(builder.group([16, 1, 1]), include_str!("c/extremes.c"))?;
    let mut ints = device.volume_from(Extent::d1(3), Format::R32Sint, &[5, 5, 99])?;
    let mut uints = device.volume_from(Extent::d1(2), Format::R32Uint, &[5u32, 5])?;
    let mut floats = device.volume_from(Extent::d1(5), Format::R32Float, &[3f32, -3.0, 9.0, -9.0, -99.0])?;
    let launch = device.launch(&checks.kernel).array_mut("ints", &mut ints).array_mut("uints", &mut uints);
    checks.run(device, launch.array_mut("floats", &mut floats), Extent::d1(64))?;
    ensure_eq!(ints.to_vec::<i32>()?, [-20, 43, 99]);
    ensure_eq!(uints.to_vec::<u32>()?, [0, u32::MAX]);
    ensure_eq!(floats.to_vec::<f32>()?, [-10.0, 21.5, 1.0, -1.0, -99.0]);
    Ok(())
}
