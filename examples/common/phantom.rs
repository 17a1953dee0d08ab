//! A soft body with three organs and a hollow, inside a dense coil.

use std::f32::consts::TAU;

use rayon::prelude::*;

/// The centre, radius and value of each organ, and of the hollow.
const BALLS: [([f32; 3], f32, f32); 4] = [
    ([0.14, 0.02, 0.08], 0.24, 0.55),
    ([-0.16, -0.04, -0.26], 0.17, 0.55),
    ([-0.1, 0.05, 0.42], 0.11, 0.55),
    ([-0.25, 0.1, 0.06], 0.12, 0.0),
];

/// The voxels of a cube with so many along each side.
pub fn voxels(size: usize) -> Vec<f32> {
    let radius = size as f32 / 2.0;
    let place =
        |i: usize| [i % size, i / size % size, i / size / size].map(|i| (i as f32 + 0.5) / radius - 1.0);
    (0..size.pow(3)).into_par_iter().map(|i| value(place(i), radius)).collect()
}

/// The value at a place from −1 to 1, which is `radius` voxels.
fn value([x, y, z]: [f32; 3], radius: f32) -> f32 {
    let length = |[x, y, z]: [f32; 3]| (x * x + y * y + z * z).sqrt();
    // Paints what lies at a negative distance, with an edge that is three voxels wide.
    let paint = |old: f32, new: f32, distance: f32| {
        let t = (0.5 - distance * radius / 3.0).clamp(0.0, 1.0);
        old + (new - old) * t * t * (3.0 - 2.0 * t)
    };
    let body = paint(0.0, 0.25, 0.75 * (length([x / 0.8, y / 0.72, z / 0.9]) - 1.0));
    let organs = BALLS
        .iter()
        .fold(body, |old, &([a, b, c], size, new)| paint(old, new, length([x - a, y - b, z - c]) - size));

    let turns = z / 0.36 - y.atan2(x) / TAU;
    let from_axis = length([x, y, 0.0]) - 0.56 * (1.0 - 1.5 * z * z).max(0.0).sqrt();
    paint(organs, 1.0, length([from_axis, 0.36 * (turns - turns.round()), (z.abs() - 0.62).max(0.0)]) - 0.06)
}
