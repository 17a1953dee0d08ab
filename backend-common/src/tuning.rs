//! Every threshold by which an operation picks a route or a size, worked out from the device's [`Capabilities`].
//!
//! A route is one of several kernels that can do an operation. It affects only the time: all give the same bits. The constants were measured on an NVIDIA H200, which has
//! 132 processors, and are scaled from there. A CPU runtime takes the plain routes, which compile quickest.

use std::ops::RangeInclusive;

use texelle_core::{Axes, Extent};

use crate::Capabilities;

/// A threshold that nothing reaches.
const NEVER: u64 = u64::MAX;

/// The thresholds of one device.
#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    /// A source of fewer bytes stays in the cache, so no route needs to care about the order of its fetches.
    pub cached_bytes: u64,
    /// The local memory that a kernel may fill. The compiler needs a little for itself.
    pub local_bytes: u32,

    /// From so many bytes of source on, a linear warp of a volume prefetches. That gains 13% at 512³.
    pub prefetch_from_bytes: u64,
    /// From so many texels on, a cubic warp of a volume stages its taps in local memory, which is 2.4 times as
    /// quick at 512³. Fewer would not give each processor half a tile.
    pub stage_from_texels: u64,

    /// From so many points on, they are sorted before a volume is sampled, which halves the time of 2²⁴ scattered
    /// points in 512³. Fewer do not earn back the three further launches.
    sort_from_points: u64,
    /// The most points that are sorted at a time, which bounds the scratch memory.
    pub sort_batch: u64,
    /// From so many exact samples of a volume on, unsorted points go in groups of one warp. With fewer in flight,
    /// they do not evict each other's taps, which gains 15%.
    pub throttle_from_points: u64,
    /// From so many values on, a planar array may be copied with its channels together before it is sampled. Fewer
    /// do not earn back the further launch.
    interleave_from_values: u64,

    /// From so many texels on, a chain is worth mip kernels that take longer to compile.
    pub large_chain_texels: u64,
    /// From so many texels on, a level with an odd side is made in strips, and its tiles may overlap only a
    /// little. With the small tiles below, that gains 40% at 4095².
    pub large_level_texels: u64,
    /// From so many texels on, a level has threads to spare: strips are longer, and tiles of sRGB or halves span
    /// fewer levels, so that fewer threads idle through the last ones. That gains 12% at 4096².
    pub huge_level_texels: u64,
    /// Up to so many texels, a level is made in small tiles, or it would have too few groups to fill the device.
    pub small_level_texels: u64,
    /// Up to so many groups, a mip pass leaves processors idle, and is done sooner with larger groups.
    pub few_groups: u64,
    /// The words of local memory for a mip pass's first tile. Its second takes half as many.
    pub mip_tile_words: u32,

    /// From so many taps on, a resize or a prefilter is worth kernels that take longer to compile.
    pub separable_from_taps: u64,
    /// So many threads keep the device busy to the end of a kernel. More only add the work of starting them.
    pub filling_threads: u64,
    /// The scratch memory of a resize or a prefilter. Strips that fit the cache are 20% slower: each of their many
    /// kernels ends with processors idle.
    pub separable_scratch_bytes: u64,
    /// From so many bytes on, a kernel copies to or from an image, 2 to 5 times as quickly as the driver. Below,
    /// the driver is as quick, and nothing needs compiling.
    pub copy_by_kernel_from_bytes: u64,
    /// The bytes of a gradient's integer sums that are worked on at a time, if its entries allow. That bounds the
    /// scratch memory; parts that fit the cache were no quicker.
    pub sums_bytes: u64,
}

impl Tuning {
    pub fn new(device: &Capabilities) -> Self {
        // A power of two, so that work of the usual sizes does not lie just under a threshold.
        let processors = 1u64 << device.processors.max(1).ilog2();
        let scaled = |each: u64| if device.gpu { each * processors } else { NEVER };
        let only_if = |able: bool, threshold: u64| if able { threshold } else { NEVER };
        let cached_bytes = device.cache_bytes.filter(|_| device.gpu).unwrap_or(NEVER);
        let local_bytes = device.local_bytes.min(48 << 10);
        Self {
            cached_bytes,
            local_bytes: local_bytes.saturating_sub(512),
            prefetch_from_bytes: only_if(device.texture_quads, cached_bytes),
            stage_from_texels: scaled(512),
            // A group sorts 4096 floats in local memory, beside its counters.
            sort_from_points: only_if(local_bytes >= 20 << 10, scaled(32 << 10)),
            sort_batch: scaled(128 << 10).min(1 << 24),
            throttle_from_points: only_if(device.warp_threads.is_some(), scaled(8 << 10)),
            interleave_from_values: scaled(2 << 10),
            large_chain_texels: scaled(2 << 10),
            large_level_texels: scaled(4 << 10),
            huge_level_texels: scaled(16 << 10),
            small_level_texels: if device.gpu { scaled(512) } else { 0 },
            few_groups: if device.gpu { processors } else { 0 },
            // Both tiles take 6 bytes for each word, and the tables of sRGB 2 KiB.
            mip_tile_words: 1 << (local_bytes.saturating_sub(2 << 10) / 6).clamp(256, 4096).ilog2(),
            separable_from_taps: scaled(16 << 10),
            filling_threads: scaled(8 << 10),
            separable_scratch_bytes: scaled(1 << 20).min(128 << 20),
            copy_by_kernel_from_bytes: scaled(8 << 10),
            sums_bytes: cached_bytes.saturating_mul(8).min(512 << 20),
        }
    }

    /// Whether a planar source is worth copying with its channels together, for a batch of points of some size.
    ///
    /// That is so if they are scattered, and not far fewer than the texels. Asking the device would cost a smooth
    /// grid a tenth of its time, so their shape has to tell: a list has fewer axes than the source. And where they
    /// far outnumber the texels, the copy costs little in any case.
    pub fn interleaves(&self, source: &Axes, size: [u32; 3], batch: u32) -> bool {
        let long_axes = |size: [u32; 3]| size.iter().filter(|&&n| n > 1).count();
        let points = Extent::new(size, 3).count().saturating_mul(batch.into());
        let values = points.saturating_mul(source.channels.into());
        let is_list = long_axes(size) < long_axes(source.extent.to_array()).max(2);
        let least = if is_list { source.count() / 8 } else { source.count().saturating_mul(4) };
        values >= self.interleave_from_values.max(least)
    }

    /// The sizes of a volume, in bytes, for which so many points are worth sorting. In a larger one, even sorted
    /// points lie too far apart to share lines of the cache.
    pub fn sorted_source_bytes(&self, points: u64) -> RangeInclusive<u64> {
        const MOST_BYTES_A_POINT: u64 = 170;
        let enough = points >= self.sort_from_points;
        self.cached_bytes..=if enough { points.min(self.sort_batch) * MOST_BYTES_A_POINT } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Syntax;

    fn hopper() -> Capabilities {
        let mut device = Capabilities::new(Syntax::Cuda, None);
        device.describe_nvidia_gpu();
        Capabilities { processors: 132, cache_bytes: Some(50 << 20), local_bytes: 48 << 10, ..device }
    }

    #[test]
    fn hopper_has_the_thresholds_that_were_measured_on_it() {
        let tuning = Tuning::new(&hopper());
        assert_eq!((tuning.stage_from_texels, tuning.local_bytes / 16), (1 << 16, 3040));
        assert_eq!((tuning.sort_from_points, tuning.sort_batch), (1 << 22, 1 << 24));
        assert_eq!((tuning.large_level_texels, tuning.mip_tile_words), (1 << 19, 4096));
        assert_eq!((tuning.separable_scratch_bytes, tuning.copy_by_kernel_from_bytes), (128 << 20, 1 << 20));
        assert!(tuning.sorted_source_bytes(1 << 24).contains(&(512 << 20)));
        assert!(tuning.sorted_source_bytes((1 << 22) - 1).is_empty());
    }

    #[test]
    fn nothing_is_sorted_or_prefetched_on_a_cpu_or_for_a_cache_of_unknown_size() {
        for device in
            [Capabilities { gpu: false, ..hopper() }, Capabilities { cache_bytes: None, ..hopper() }]
        {
            let tuning = Tuning::new(&device);
            assert!(tuning.sorted_source_bytes(1 << 30).is_empty() && tuning.prefetch_from_bytes == NEVER);
        }
    }

    #[test]
    fn lists_of_points_get_the_channels_together_and_grids_like_the_source_do_not() {
        let (tuning, planes) = (Tuning::new(&hopper()), Axes::planar(3, 32, Extent::d2(512, 512)));
        let sizes = [[1 << 20, 1, 1], [1, 1 << 16, 1], [1024, 1024, 1], [512, 512, 1], [4096, 1, 1]];
        assert_eq!(sizes.map(|size| tuning.interleaves(&planes, size, 3)), [true, true, true, false, false]);
    }

    #[test]
    fn tiles_fit_a_small_local_memory() {
        let tuning = Tuning::new(&Capabilities { local_bytes: 16 << 10, ..hopper() });
        assert!(6 * tuning.mip_tile_words + 2048 <= 16 << 10 && tuning.local_bytes < 16 << 10);
        assert!(tuning.sorted_source_bytes(1 << 24).is_empty());
    }
}
