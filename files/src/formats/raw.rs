//! Bare texels, whose size and format the caller gives.

use texelle_core::{Extent, Format};

use crate::error::{Step, ensure};
use crate::input::Input;
use crate::reader::Opened;
use crate::scalar::swap_bytes;
use crate::{Frame, Header};

/// What a file of bare texels holds, for [`ReadOptions::raw`](crate::ReadOptions::raw).
///
/// ```no_run
/// # use texelle_core::{Extent, Format};
/// # use texelle_files::{RawDesc, ReadOptions};
/// let desc = RawDesc::new(Extent::d3(256, 256, 128), Format::R16Uint).offset(6).big_endian();
/// let scan = ReadOptions::new().raw(desc).open("scan.dat")?;
/// # Ok::<(), texelle_files::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct RawDesc {
    extent: Extent,
    format: Format,
    offset: u64,
    big_endian: bool,
}

impl RawDesc {
    /// Little-endian texels from the first byte to the last.
    pub const fn new(extent: Extent, format: Format) -> Self {
        Self { extent, format, offset: 0, big_endian: false }
    }

    /// Sets how many bytes come before the first texel.
    pub const fn offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// Says that the most significant byte of a channel comes first.
    pub const fn big_endian(self) -> Self {
        Self { big_endian: true, ..self }
    }
}

pub fn open(mut input: Input, raw: RawDesc) -> Step<Opened> {
    let RawDesc { extent, format, offset, big_endian } = raw;
    let header = Header::new(extent, format);
    let (needed, held) = (header.frame_bytes(), input.length.saturating_sub(offset));
    ensure!(held == needed, "it holds {held} bytes of texels, where {extent} {format} takes {needed}");
    Ok(Opened::new(header, move |header, _, job| {
        input.go_to(offset)?;
        let bytes = if big_endian && !format.is_compressed() {
            let mut bytes = input.vec(needed)?;
            swap_bytes(
                &mut bytes,
                if format == Format::Rgb10a2Unorm { 4 } else { format.bits() as usize / 8 },
            );
            bytes.into()
        } else {
            input.bytes(needed, &job.options)?
        };
        Ok(Frame::from_levels(header.clone(), vec![bytes])?)
    }))
}
