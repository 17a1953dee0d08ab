//! The faces of a cube, and the texels beyond their edges.

use std::ops::Neg;

use crate::lanes::Float;

/// Vulkan's table: a vector as `(sc, tc, a)` on a face.
fn onto_face<T: Neg<Output = T>>(face: usize, [x, y, z]: [T; 3]) -> [T; 3] {
    match face {
        0 => [-z, -y, x],
        1 => [z, -y, -x],
        2 => [x, z, y],
        3 => [x, -z, -y],
        4 => [x, -y, z],
        _ => [-x, -y, -z],
    }
}

/// The inverse of [`onto_face`].
fn from_face(face: usize, [s, t, a]: [i64; 3]) -> [i64; 3] {
    match face {
        0 => [a, -t, -s],
        1 => [-a, -t, s],
        2 => [s, a, t],
        3 => [s, -a, -t],
        4 => [s, -t, a],
        _ => [-s, -t, -a],
    }
}

fn face_of<T: Copy + Default + PartialOrd>(vector: [T; 3], abs: impl Fn(T) -> T) -> usize {
    let [x, y, z] = vector.map(abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    2 * axis + usize::from(vector[axis] < T::default())
}

/// Where a direction meets the cube.
pub struct Hit {
    pub face: usize,
    /// From −1 to 1 across the face.
    place: [f32; 2],
    major: f32,
}

impl Hit {
    pub fn new(direction: [f32; 3]) -> Self {
        let face = face_of(direction, f32::abs);
        let [s, t, major] = onto_face(face, direction);
        let major = major.abs();
        Self { face, place: [s / major, t / major], major }
    }

    /// Its position in texels on a face of `size`.
    #[inline(always)]
    pub fn texels(&self, size: f32) -> [f32; 2] {
        let along = |q: f32| (q.mul_add(0.5, 0.5) * size).max(0.0).min(size);
        [along(self.place[0]), along(self.place[1])]
    }

    /// A gradient of the direction, in texels on a face of `size`.
    pub fn gradient(&self, gradient: [f32; 3], size: f32) -> [f32; 3] {
        let [s, t, major] = onto_face(self.face, gradient);
        let along = |q: f32, g: f32| ((-q).mul_add(major, g) / self.major) * (0.5 * size);
        [along(self.place[0], s), along(self.place[1], t), 0.0]
    }
}

/// The tap at (x, y) of a face or beyond its edges. `load` takes an x, a y and a face.
pub fn tap<R: Float>(face: usize, [x, y]: [i64; 2], size: i64, load: impl Fn([usize; 3]) -> R) -> R {
    let [near_x, near_y] = [x, y].map(|i| i.clamp(0, size - 1));
    if [x, y] == [near_x, near_y] {
        return load([x as usize, y as usize, face]);
    }
    let load = |texel| load(fold(face, texel, size));
    if x == near_x || y == near_y {
        return load([x, y]);
    }
    let (own, across_x, across_y) =
        (load([near_x, near_y]), load([x.clamp(-1, size), near_y]), load([near_x, y.clamp(-1, size)]));
    ((own + across_x) + across_y) * R::of(1.0 / 3.0)
}

/// The x, y and face of a texel that lies beyond at most one edge.
fn fold(face: usize, texel: [i64; 2], size: i64) -> [usize; 3] {
    // In half texels from the cube's centre, faces lie at ±size, and texel centres between.
    let [s, t] = texel.map(|i| 2 * i + 1 - size);
    let overhang = (s.abs().max(t.abs()) - size).clamp(0, 2 * size - 1);
    let point = from_face(face, [s.clamp(-size, size), t.clamp(-size, size), size - overhang]);
    let face = face_of(point, i64::abs);
    let [s, t, _] = onto_face(face, point);
    [((s + size - 1) / 2) as usize, ((t + size - 1) / 2) as usize, face]
}
