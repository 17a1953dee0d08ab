//! Mosaics, by which the texture units can filter tight textures. A driver pads each slice of an image to whole tiles, so the slices are
//! laid side by side in one 2D image instead, which is padded only once. Padding is reckoned as on NVIDIA.

use texelle_core::{Extent, Format};

/// NVIDIA's tile of a 2D image: bytes across, and rows. A lower image has lower tiles.
const TILE: [u64; 2] = [64, 128];
/// Its driver gives out large allocations in pages of so many bytes.
const PAGE: u64 = 2 << 20;
/// Further along, an `f32` position has under 8 bits of fraction.
const LONGEST_SIDE: u32 = 1 << 16;
/// With more, a kernel could not divide by the rows with one multiplication.
const MOST_SLICES: u32 = 1 << 15;

/// A texture's slices or layers as the cells of a grid, down one column and then the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mosaic {
    cell: [u32; 2],
    columns: u32,
    rows: u32,
}

impl Mosaic {
    /// The best for a box of texels, if any fits the device's `limits` and takes at most 5% more than the texels'
    /// bytes, or else no more pages than they would. One within `max_gather` comes first.
    pub fn plan(
        [width, height, slices]: [u32; 3],
        format: Format,
        limits: [u32; 2],
        max_gather: [u32; 2],
    ) -> Option<Self> {
        let bytes = format.size_of(Extent::d3(width, height, slices));
        let page = if bytes > PAGE / 2 { PAGE } else { TILE[0] * TILE[1] };
        let allowed = bytes.next_multiple_of(page).max((bytes + bytes / 20) / page * page);
        let [widest, highest] = limits.map(|limit| limit.min(LONGEST_SIDE));
        (1..=slices.min(widest / width))
            .map(|columns| Self { cell: [width, height], columns, rows: slices.div_ceil(columns) })
            .filter(|mosaic| slices <= MOST_SLICES && mosaic.rows <= highest / height)
            .filter(|mosaic| mosaic.padded_bytes(format) <= allowed)
            .min_by_key(|mosaic| (!mosaic.is_within(max_gather), mosaic.padded_bytes(format)))
    }

    /// The one that was planned for a box, from its image's extent.
    pub fn of([width, height, _]: [u32; 3], image: Extent) -> Self {
        Self { cell: [width, height], columns: image.width() / width, rows: image.height() / height }
    }

    /// The extent of its image.
    pub fn extent(self) -> Extent {
        Extent::d2(self.columns * self.cell[0], self.rows * self.cell[1])
    }

    /// Whether its image is no wider or higher than this.
    pub fn is_within(self, [width, height]: [u32; 2]) -> bool {
        self.extent().width() <= width && self.extent().height() <= height
    }

    /// Whether every cell starts at a multiple of 16 bytes.
    pub fn has_aligned_cells(self, format: Format) -> bool {
        self.columns == 1 || (self.cell[0] as usize * format.bytes()).is_multiple_of(16)
    }

    /// Where a texel lies in the image.
    pub fn locate(self, [x, y, z]: [u32; 3]) -> [u32; 3] {
        [z / self.rows * self.cell[0] + x, z % self.rows * self.cell[1] + y, 0]
    }

    /// How many slices of a box so high, from slice `z` on, make one rectangle of the image.
    pub fn stacked(self, height: u32, z: u32) -> u32 {
        if height == self.cell[1] { self.rows - z % self.rows } else { 1 }
    }

    /// The `tx_mosaic` by which a kernel does as [`locate`](Self::locate) does.
    pub fn state(self) -> [u32; 4] {
        [self.cell[0], self.cell[1], self.rows, (1u32 << 31).div_ceil(self.rows)]
    }

    fn padded_bytes(self, format: Format) -> u64 {
        let [width, height, _] = self.extent().to_array().map(u64::from);
        let tile_height = height.next_power_of_two().clamp(8, TILE[1]);
        (width * format.bytes() as u64).next_multiple_of(TILE[0]) * height.next_multiple_of(tile_height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GATHERED: [u32; 2] = [1 << 15; 2];

    fn plan(size: [u32; 3]) -> Option<Mosaic> {
        Mosaic::plan(size, Format::R32Float, [131072, 65536], GATHERED)
    }

    #[test]
    fn padding_is_what_the_driver_asks_for() {
        // By `cuArrayGetMemoryRequirements`, over the texels' bytes.
        for (size, wanted) in [([1458, 2916], 1.021), ([10000, 12500], 1.004), ([8192, 513], 1.248)] {
            let padded = Mosaic { cell: size, columns: 1, rows: 1 }.padded_bytes(Format::R32Float);
            assert!((padded as f64 / f64::from(4 * size[0] * size[1]) - wanted).abs() < 0.002, "{size:?}");
        }
    }

    #[test]
    fn awkward_volumes_have_one_within_five_percent_or_the_fewest_pages() {
        for size in [[500; 3], [162; 3], [181, 217, 181], [200, 130, 400], [2048, 2048, 17], [3, 5, 16384]] {
            let (mosaic, bytes) = (plan(size).unwrap(), 4 * Extent::new(size, 3).count());
            let pages = |bytes: u64| bytes.div_ceil(PAGE);
            let taken = pages(mosaic.padded_bytes(Format::R32Float));
            assert!(taken == pages(bytes) || taken * PAGE * 20 <= bytes * 21, "{size:?} as {mosaic:?}");
            assert!(mosaic.columns * mosaic.rows >= size[2]);
            assert_eq!(Mosaic::of(size, mosaic.extent()), mosaic);
        }
    }

    #[test]
    fn there_is_none_that_is_padded_much_or_too_long() {
        assert_eq!(plan([8192, 513, 1]), None);
        assert_eq!(plan([65537, 128, 1]), None);
        assert_eq!(plan([2048, 2048, 1025]), None);
        assert_eq!(Mosaic::plan([512; 3], Format::R32Float, [8192; 2], GATHERED), None);
    }

    #[test]
    fn one_that_can_be_gathered_from_comes_first() {
        assert!(plan([1024; 3]).unwrap().is_within(GATHERED));
        assert!(plan([512, 512, 127]).unwrap().is_within(GATHERED));
        assert!(!plan([1024, 1024, 1040]).unwrap().is_within(GATHERED));
    }

    #[test]
    fn stacked_slices_follow_one_another_down_the_image() {
        let mosaic = Mosaic { cell: [5, 3], columns: 2, rows: 4 };
        assert_eq!([0, 3, 4, 5].map(|z| mosaic.stacked(3, z)), [4, 1, 4, 3]);
        assert_eq!([2, 3, 4].map(|z| mosaic.locate([1, 0, z])), [[1, 6, 0], [1, 9, 0], [6, 0, 0]]);
        assert_eq!(mosaic.stacked(2, 0), 1);
    }

    #[test]
    fn a_kernel_s_multiplication_finds_the_column_of_any_slice() {
        for rows in (1..=MOST_SLICES).step_by(7).chain([MOST_SLICES]) {
            let [.., per_row] = Mosaic { cell: [1; 2], columns: 1, rows }.state();
            let last_column = MOST_SLICES / rows * rows;
            for z in [0, rows - 1, rows, last_column - 1, last_column, MOST_SLICES] {
                assert_eq!((u64::from(2 * z) * u64::from(per_row)) >> 32, u64::from(z / rows));
            }
        }
    }
}
