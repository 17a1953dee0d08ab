//! How threads are put into groups, and groups into launches.

use crate::Capabilities;

/// What a launch asks of its groups.
#[derive(Clone, Copy)]
pub(super) enum Group {
    /// Whatever suits the work, so many threads wide where it can be.
    Any {
        width: u32,
    },
    /// This shape, or a smaller one if need be.
    Preferred([u32; 3]),
    Exact([u32; 3]),
}

impl Group {
    /// Its shape for a box of threads.
    pub fn shape(self, device: &Capabilities, threads: [u32; 3]) -> [u32; 3] {
        let most = usual_threads(device);
        match self {
            Self::Exact(group) => group,
            Self::Preferred(group) => shrunk(group, device.max_group),
            // PoCL compiles once more for each shape of group.
            Self::Any { .. } if !device.gpu => [most, 1, 1],
            Self::Any { width } => {
                let [x, y, z] = threads.map(u32::next_power_of_two);
                let down = y.min(most / x.min(width).min(most));
                // Along z may lie the entries of a batch. Taking one at a time keeps its source in the cache.
                let across = x.min(most / down);
                [across, down, z.min(most / across / down).min(64)]
            }
        }
    }
}

/// The threads in a group whose kernel has no wishes: a power of two that the device allows.
pub(crate) fn usual_threads(device: &Capabilities) -> u32 {
    1 << device.max_group.clamp(1, if device.gpu { 256 } else { 64 }).ilog2()
}

pub(crate) fn threads_in(group: [u32; 3]) -> u32 {
    group.iter().product()
}

/// Halves a group until it has at most so many threads. Its rows are the last to shrink, since neighbours in a
/// row share lines of memory.
pub(super) fn shrunk(mut group: [u32; 3], most: u32) -> [u32; 3] {
    while threads_in(group) > most.max(1) {
        let axis = if group[2] > group[1] { 2 } else { usize::from(group[1] > 1) };
        group[axis] /= 2;
    }
    group
}

/// The first group and the count of groups of each launch that a grid needs: CUDA has at most 65535 along
/// y and z.
pub(super) fn grid_parts(extent: [u32; 3], group: [u32; 3]) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    const MOST: u32 = 65535;
    let [x, y, z] = std::array::from_fn(|axis| extent[axis].div_ceil(group[axis]));
    let starts = |n| (0..n).step_by(MOST as usize);
    starts(z).flat_map(move |k| starts(y).map(move |j| ([0, j, k], [x, MOST.min(y - j), MOST.min(z - k)])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Syntax;

    #[test]
    fn a_group_takes_several_slices_only_if_one_cannot_fill_it() {
        let gpu = Capabilities { gpu: true, max_group: 1024, ..Capabilities::new(Syntax::Cuda, None) };
        let shape = |threads| Group::Any { width: 32 }.shape(&gpu, threads);
        assert_eq!(shape([500, 500, 500]), [32, 8, 1]);
        assert_eq!(shape([1 << 20, 1, 8]), [256, 1, 1]);
        assert_eq!(shape([30, 2, 100]), [32, 2, 4]);
        assert_eq!(shape([1, 1, 1000]), [1, 1, 64]);
    }

    #[test]
    fn a_group_shrinks_to_its_limit_and_keeps_its_rows_longest() {
        assert_eq!(shrunk([16, 8, 4], 512), [16, 8, 4]);
        assert_eq!(shrunk([16, 8, 4], 64), [16, 2, 2]);
        assert_eq!(shrunk([64, 2, 2], 48), [32, 1, 1]);
        assert_eq!(shrunk([8, 1, 8], 0), [1; 3]);
    }
}
