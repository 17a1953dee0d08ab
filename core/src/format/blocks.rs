//! Decoding of BC1 to BC7 on the host.

use super::{Encoding, Format};
use crate::error::require;
use crate::memory::zeroed;
use crate::{Extent, Result};

impl Format {
    /// Decodes compressed `blocks` on the host into texels of [`decompressed`](Self::decompressed). Neither has
    /// gaps between rows, and each slice along z has its own blocks.
    ///
    /// It fails if the format is not compressed, the length does not fit the extent, or memory runs out.
    pub fn decompress(self, blocks: &[u8], extent: Extent) -> Result<Vec<u8>> {
        const OPERATION: &str = "decompress";
        extent.check(OPERATION)?;
        require!(self.is_compressed(), OPERATION, "format", self, "is not compressed");
        let needed = self.size_of(extent);
        require!(
            blocks.len() as u64 == needed,
            OPERATION,
            "length",
            blocks.len(),
            "is not the {needed} bytes of {extent} {self}"
        );

        let texel = self.decompressed().bytes();
        let row = extent.width() as usize * texel;
        let mut texels = zeroed::<u8>(self.decompressed().size_of(extent))?;
        let bands =
            texels.chunks_mut(row * extent.height() as usize).flat_map(|slice| slice.chunks_mut(4 * row));
        for (band, blocks) in bands.zip(blocks.chunks(extent.width().div_ceil(4) as usize * self.bytes())) {
            for (block, left) in blocks.chunks(self.bytes()).zip((0..row).step_by(4 * texel)) {
                let decoded = self.decode_block(block, texel);
                let width = (4 * texel).min(row - left);
                for (to, from) in band.chunks_mut(row).zip(bytemuck::bytes_of(&decoded).chunks(4 * texel)) {
                    to[left..left + width].copy_from_slice(&from[..width]);
                }
            }
        }
        Ok(texels)
    }

    /// Decodes one block into its sixteen texels of `texel` bytes each.
    fn decode_block(self, block: &[u8], texel: usize) -> [u16; 48] {
        let mut halves = [0u16; 48];
        let (bytes, pitch) = (bytemuck::bytes_of_mut(&mut halves), 4 * texel);
        let signed = self.encoding() == Encoding::Snorm;
        match self {
            Self::Bc1RgbaUnorm | Self::Bc1RgbaUnormSrgb => bcdec_rs::bc1(block, bytes, pitch),
            Self::Bc2RgbaUnorm | Self::Bc2RgbaUnormSrgb => bcdec_rs::bc2(block, bytes, pitch),
            Self::Bc3RgbaUnorm | Self::Bc3RgbaUnormSrgb => bcdec_rs::bc3(block, bytes, pitch),
            Self::Bc4RUnorm | Self::Bc4RSnorm => bcdec_rs::bc4(block, bytes, pitch, signed),
            Self::Bc5RgUnorm | Self::Bc5RgSnorm => bcdec_rs::bc5(block, bytes, pitch, signed),
            Self::Bc7RgbaUnorm | Self::Bc7RgbaUnormSrgb => bcdec_rs::bc7(block, bytes, pitch),
            _ => bcdec_rs::bc6h_half(block, &mut halves, 12, self == Self::Bc6hRgbFloat),
        }
        halves
    }
}
