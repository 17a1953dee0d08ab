//! The geometry of cubes.

use std::array::from_fn;

use super::Interval;
use super::image::{Level, Texel};

/// Vulkan's table: for each face, the axis and sign of the direction that gives s, t and the major axis.
const FRAMES: [[(usize, i32); 3]; 6] = [
    [(2, -1), (1, -1), (0, 1)],
    [(2, 1), (1, -1), (0, -1)],
    [(0, 1), (2, 1), (1, 1)],
    [(0, 1), (2, -1), (1, -1)],
    [(0, 1), (1, -1), (2, 1)],
    [(0, -1), (1, -1), (2, -1)],
];

/// A vector as (s, t, major) of a face.
fn in_frame(face: usize, vector: [Interval; 3]) -> [Interval; 3] {
    FRAMES[face].map(|(axis, sign)| vector[axis] * Interval::of(sign))
}

/// The faces that a direction may point at. Ties go to z, then y.
pub fn faces(direction: [Interval; 3]) -> impl Iterator<Item = usize> {
    (0..6).filter(move |&face| {
        let (own, major) = (face / 2, in_frame(face, direction)[2].hi);
        let beats = |other: usize| {
            let rival = direction[other].abs().lo;
            if other < own { major >= rival } else { major > rival }
        };
        major > 0.0 && (0..3).all(|other| other == own || beats(other))
    })
}

/// Where a direction meets a face, from 0 to 1.
pub fn position(face: usize, direction: [Interval; 3]) -> [Interval; 3] {
    let ([s, t, major], half) = (in_frame(face, direction), Interval::of(0.5));
    let [x, y] = [s, t].map(|along| along.over(major).fma(half, half).clamp(0.0, 1.0));
    [x, y, Interval::of(0)]
}

/// How that position moves as the direction moves along `gradient`: the quotient rule.
pub fn slope(face: usize, direction: [Interval; 3], gradient: [Interval; 3]) -> [Interval; 3] {
    let (at, along) = (in_frame(face, direction), in_frame(face, gradient));
    let [x, y] = from_fn(|a| (-at[a].over(at[2])).fma(along[2], along[a]).over(at[2]) * Interval::of(0.5));
    [x, y, Interval::of(0)]
}

/// Texel (i, j) of face `z % 6`, which may lie beyond the face's edges.
pub fn tap(level: &Level, [i, j, z]: [i64; 3]) -> Texel {
    let n = i64::from(level.size[0]);
    let outside = |k: i64| !(0..n).contains(&k);
    if outside(i) && outside(j) {
        let ([x, y], [past_x, past_y]) = ([i, j].map(|k| k.clamp(0, n - 1)), [i, j].map(|k| k.clamp(-1, n)));
        let three = [[x, y, z], [past_x, y, z], [x, past_y, z]].map(|at| tap(level, at));
        let mean = |of: &dyn Fn(&Texel) -> f64| three.iter().map(of).sum::<f64>() / 3.0;
        let error = |texel: &Texel, c: usize| {
            texel.slack[c] + 4.0 * super::ROUNDING * Interval::of(texel.value[c]).magnitude()
        };
        return Texel {
            value: from_fn(|c| mean(&|t| t.value[c])),
            slack: from_fn(|c| mean(&|t| error(t, c))),
        };
    }

    // In half texels from the cube's centre, fold what sticks out past an edge down the next side.
    let [s, t] = [i, j].map(|k| 2 * k + 1 - n);
    let excess = (s.abs().max(t.abs()) - n).clamp(0, 2 * n - 1);
    let mut point = [0; 3];
    for ((axis, sign), along) in
        FRAMES[z as usize % 6].into_iter().zip([s.clamp(-n, n), t.clamp(-n, n), n - excess])
    {
        point[axis] = i64::from(sign) * along;
    }
    let seen_from = |face: usize| FRAMES[face].map(|(axis, sign)| point[axis] * i64::from(sign));
    let face = (0..6).find(|&face| seen_from(face)[2] == n).expect("the point lies on the cube");
    let [s, t, _] = seen_from(face);
    *level.get([(s + n - 1) / 2, (t + n - 1) / 2, z - z % 6 + face as i64])
}
