//! Whole images in host memory, and the copies between them and a tile's tight buffer.

use std::ops::Range;
use std::ptr::NonNull;

use rayon::prelude::*;
use texelle_core::backend::Host;
use texelle_core::{Element, Extent, HostData, HostDataMut, Result, TextureDesc};
use texelle_cpu::{CpuDevice, CpuMipChain};

/// Host memory that covers its descriptor.
pub struct Image<B> {
    pub desc: TextureDesc,
    texels: Host<B>,
}

/// The size of a texture, where z counts depth, or else layers and their faces.
pub fn grid(desc: &TextureDesc) -> [u32; 3] {
    let [width, height, depth] = desc.extent.to_array();
    [width, height, depth * desc.layers * desc.shape.faces()]
}

/// The y and z of each row of a box.
pub fn rows(origin: [u32; 3], size: [u32; 3]) -> impl Iterator<Item = (u32, u32)> {
    let range = move |axis: usize| origin[axis]..origin[axis] + size[axis];
    range(2).flat_map(move |z| range(1).map(move |y| (y, z)))
}

/// Levels in host memory as a chain of the CPU backend, to read in place.
///
/// # Safety
///
/// The levels stay borrowed while the chain lives.
pub unsafe fn borrow(cpu: &CpuDevice, levels: &[&Image<&[u8]>]) -> Result<CpuMipChain> {
    let places: Vec<_> =
        levels.iter().map(|level| (NonNull::from(level.texels.bytes).cast(), level.pitches())).collect();
    // SAFETY: each image covers its level's descriptor, and nothing writes through the chain.
    unsafe { cpu.adopt(&levels[0].desc, &places, false) }
}

impl<B> Image<B> {
    pub fn new(desc: TextureDesc, texels: Host<B>) -> Self {
        Self { desc, texels }
    }

    fn pitches(&self) -> [usize; 2] {
        [self.texels.row_pitch, self.texels.slice_pitch]
    }

    /// Where the texels of a row lie, or the blocks that hold them.
    fn locate(&self, x: Range<u32>, y: u32, z: u32) -> Range<usize> {
        let (block, bytes) = (Element::from(self.desc.format).block(), self.desc.format.bytes());
        let row = (y / block) as usize * self.texels.row_pitch + z as usize * self.texels.slice_pitch;
        row + (x.start / block) as usize * bytes..row + x.end.div_ceil(block) as usize * bytes
    }
}

impl Image<&[u8]> {
    pub fn data(&self) -> HostData<'_> {
        HostData::strided(self.texels.bytes, self.texels.row_pitch, self.texels.slice_pitch)
    }

    /// The bytes of some texels of a row, or of the blocks that hold them.
    pub fn run(&self, x: Range<u32>, y: u32, z: u32) -> &[u8] {
        &self.texels.bytes[self.locate(x, y, z)]
    }

    /// Copies the texels at every combination of these x, y and z into `tile`, decompressed.
    pub fn gather(&self, [xs, ys, zs]: [&[Range<u32>]; 3], tile: &mut [u8]) -> Result<()> {
        let (format, texel) = (self.desc.format, self.desc.format.decompressed().bytes());
        let [ys, zs] = [ys, zs].map(|runs| runs.iter().cloned().flatten().collect::<Vec<_>>());
        let row = xs.iter().map(Range::len).sum::<usize>() * texel;
        fill_rows(tile, [row, ys.len(), zs.len()], [row, row * ys.len()], |y, z, mut row| {
            let (y, z) = (ys[y], zs[z]);
            for x in xs {
                let (from, to);
                (from, (to, row)) = (self.run(x.clone(), y, z), row.split_at_mut(x.len() * texel));
                if format.is_compressed() {
                    let width = x.end - x.start / 4 * 4;
                    let band = format.decompress(from, Extent::d2(width, y % 4 + 1))?;
                    to.copy_from_slice(&band[band.len() - to.len()..]);
                } else {
                    to.copy_from_slice(from);
                }
            }
            Ok(())
        })
    }
}

impl Image<&mut [u8]> {
    pub fn data_mut(&mut self) -> HostDataMut<'_> {
        HostDataMut::strided(self.texels.bytes, self.texels.row_pitch, self.texels.slice_pitch)
    }

    /// It as a chain of the CPU backend, to write in place.
    ///
    /// # Safety
    ///
    /// It stays borrowed, and is not used otherwise, while the chain lives.
    pub unsafe fn borrow_mut(&mut self, cpu: &CpuDevice) -> Result<CpuMipChain> {
        let place = (NonNull::from(&mut *self.texels.bytes).cast(), self.pitches());
        // SAFETY: it covers its descriptor.
        unsafe { cpu.adopt(&self.desc, &[place], true) }
    }

    /// Copies `tile` into the box at `origin`.
    pub fn scatter(&mut self, [x, y, z]: [u32; 3], size: [u32; 3], tile: &[u8]) -> Result<()> {
        let first = self.locate(x..x + size[0], y, z);
        let span @ [row, rows, _] = [first.len(), size[1] as usize, size[2] as usize];
        let pitches = self.pitches();
        fill_rows(&mut self.texels.bytes[first.start..], span, pitches, |y, z, to| {
            to.copy_from_slice(&tile[(y + z * rows) * row..][..row]);
            Ok(())
        })
    }
}

/// Hands `fill` the y, the z and the bytes of each row of a box, on many threads: one cannot keep a GPU fed.
fn fill_rows(
    bytes: &mut [u8],
    [row, rows, slices]: [usize; 3],
    [row_pitch, slice_pitch]: [usize; 2],
    fill: impl Fn(usize, usize, &mut [u8]) -> Result<()> + Sync,
) -> Result<()> {
    /// Bytes that are worth a thread.
    const PIECE: usize = 256 << 10;
    let slices = bytes.par_chunks_mut(slice_pitch).take(slices).with_min_len(PIECE / (row * rows));
    slices.enumerate().try_for_each(|(z, slice)| {
        let rows = slice.par_chunks_mut(row_pitch).take(rows).with_min_len(PIECE / row);
        rows.enumerate().try_for_each(|(y, bytes)| fill(y, z, &mut bytes[..row]))
    })
}
