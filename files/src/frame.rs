//! The texels of one frame in host memory, whether or not a texture could hold them.

use std::fmt::{self, Debug};

use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Error, Extent, Format, Result, Shape, Transform};

use crate::header::CREATE;
use crate::input::Bytes;
use crate::scalar::Numbers;
use crate::{Alpha, Curve, Header, Metadata, Texel};

/// One frame of a file in host memory, with any number of channels of any type.
///
/// Each level is tight and little-endian. It runs along channels, then x, y, and depth or layers and their faces.
/// Clones share their texels. [`HostTexture`](crate::HostTexture) is a frame that a texture can hold.
#[derive(Clone)]
pub struct Frame {
    pub(crate) header: Header,
    pub(crate) levels: Vec<Bytes>,
}

impl Frame {
    /// Takes the bytes of the header's levels, largest first. Fails unless each has the header's size.
    pub fn new(header: Header, levels: Vec<Vec<u8>>) -> Result<Self> {
        Self::from_levels(header, levels.into_iter().map(Bytes::from).collect())
    }

    pub(crate) fn from_levels(mut header: Header, levels: Vec<Bytes>) -> Result<Self> {
        header.levels = u32::try_from(levels.len()).unwrap_or(u32::MAX);
        header.check()?;
        for (level, bytes) in (0..).zip(&levels) {
            let needed = header.level_bytes(level);
            if bytes.len() as u64 != needed {
                let rule = format_args!("is not the {needed} bytes of level {level}");
                return Err(Error::invalid(CREATE, "length", bytes.len(), rule));
            }
        }
        // What is said of channels that the texels lack would mislead a writer.
        let (channels, metadata) = (header.texel.channels(), &mut header.metadata);
        metadata.grey &= channels <= 2;
        if !matches!(channels, 2 | 4) {
            metadata.alpha = Alpha::None;
        }
        if header.texel != Format::R8Uint.into() {
            metadata.palette = None;
        }
        Ok(Self { header, levels })
    }

    /// The same bytes under another header. Fails unless they have its size.
    pub fn with_header(&self, header: Header) -> Result<Self> {
        Self::from_levels(header, self.levels.clone())
    }

    /// The header of the series that it belongs to.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The bytes of level 0.
    pub fn as_bytes(&self) -> &[u8] {
        &self.levels[0]
    }

    /// One level as a frame of its own, which shares the texels and covers the same part of the world.
    pub fn level(&self, level: u32) -> Result<Self> {
        let Some(bytes) = self.levels.get(level as usize) else {
            let rule = format_args!("is past the last, which is {}", self.levels.len() - 1);
            return Err(Error::invalid("take a level", "level", level, rule));
        };
        let header = match level {
            0 => self.header.clone(),
            _ => self.header.resized(self.header.extent.level(level)),
        };
        Self::from_levels(header, vec![bytes.clone()])
    }

    /// A copy of one slice, layer or face of level 0, which stays where it was in the world.
    pub fn slice(&self, index: u32) -> Result<Self> {
        let Header { extent, texel, geometry, .. } = &self.header;
        let flat = Extent::new(extent.to_array(), extent.dimensions().min(2));
        let mut slices = self.as_bytes().chunks(texel.size_of(flat) as usize);
        let rule = format!("is past the last, which is {}", slices.len() - 1);
        let bytes =
            slices.nth(index as usize).ok_or_else(|| Error::invalid("take a slice", "slice", index, rule))?;
        let shift = Transform::translation([0.0, 0.0, index.into()]);
        let header =
            self.header.resampled(flat, geometry.as_ref().and_then(|geometry| geometry.warped(&shift)));
        let mut copy = zeroed(bytes.len() as u64)?;
        copy.copy_from_slice(bytes);
        Self::new(Header { shape: Header::new(flat, *texel).shape, layers: 1, ..header }, vec![copy])
    }

    /// The same bytes in another shape: the slowest axis as layers or faces, or those as an axis. Fails unless
    /// they fit it.
    pub fn reshaped(&self, shape: Shape) -> Result<Self> {
        self.with_header(self.header.reshaped(shape)?)
    }

    /// The frame whose channels are these of its own, which is not marked as grey. `[0, 0, 0, 1]` makes RGBA of
    /// grey and alpha. Fails if it lacks one of them, or if they are packed or in another order than RGBA.
    pub fn swizzled(&self, channels: &[usize]) -> Result<Self> {
        let plain = self.decompressed()?;
        let (from, mut header) = (plain.header.texel, plain.header.clone());
        let with = |count| match from.encoding() {
            Encoding::Uint | Encoding::Sint | Encoding::Float => Some(Texel::numbers(from.scalar(), count)),
            other => Format::from_channels(count, from.scalar().bits(), other).map(Texel::from),
        };
        let suits = with(from.channels()) == Some(from) && channels.iter().all(|&c| c < from.channels());
        let Some(to) = with(channels.len()).filter(|_| suits && !channels.is_empty()) else {
            let rule = format_args!("do not suit {from}");
            return Err(Error::invalid("swizzle", "channels", format_args!("{channels:?}"), rule));
        };
        (header.texel, header.metadata.grey) = (to, false);
        if channels.last() != Some(&(from.channels() - 1)) {
            header.metadata.alpha = Alpha::None;
        }
        let item = from.scalar().bytes();
        let places = Vec::from_iter(channels.iter().flat_map(|&c| c * item..(c + 1) * item));
        plain.map_texels(header, |from, to| {
            to.iter_mut().zip(&places).for_each(|(byte, &place)| *byte = from[place]);
        })
    }

    /// The same frame with BC1 to BC7 decoded. Any other stays as it is.
    pub fn decompressed(&self) -> Result<Self> {
        let Some(format) = self.header.texel.format().filter(|format| format.is_compressed()) else {
            return Ok(self.clone());
        };
        let decode = |(level, blocks): (u32, &Bytes)| {
            let [width, height, depth] = self.header.extent.level(level).to_array();
            format.decompress(blocks, Extent::d3(width, height, depth * self.header.images()))
        };
        let levels = (0..).zip(&self.levels).map(decode).collect::<Result<_>>()?;
        Self::new(Header { texel: format.decompressed().into(), ..self.header.clone() }, levels)
    }

    /// The colours that its indices stand for. A frame without a palette stays as it is.
    pub fn without_palette(&self) -> Result<Self> {
        let Some(palette) = &self.header.metadata.palette else { return Ok(self.clone()) };
        let channels = palette.channels();
        self.map_texels(self.header.without_palette(), |index, texel| {
            let colour = palette.colour(index[0]);
            texel.iter_mut().zip(channels).for_each(|(code, &channel)| *code = colour[channel]);
        })
    }

    /// The frame with this header whose every texel `map` writes from one of its own, which are uncompressed.
    pub(crate) fn map_texels(&self, header: Header, mut map: impl FnMut(&[u8], &mut [u8])) -> Result<Self> {
        let (from, to) = (self.header.texel.bytes(), header.texel.bytes());
        let mut levels = Vec::new();
        for level in &self.levels {
            let mut bytes = zeroed::<u8>(((level.len() / from) as u64).saturating_mul(to as u64))?;
            level.chunks_exact(from).zip(bytes.chunks_exact_mut(to)).for_each(|(from, to)| map(from, to));
            levels.push(bytes);
        }
        Self::new(header, levels)
    }
}

impl Header {
    /// The header of [`Frame::without_palette`].
    pub(crate) fn without_palette(&self) -> Self {
        let Some(palette) = &self.metadata.palette else { return self.clone() };
        let (channels, curve) = (palette.channels().len(), self.metadata.curve);
        let srgb = channels >= 3 && curve != Some(Curve::Linear);
        let format = Format::from_channels(channels, 8, if srgb { Encoding::Srgb } else { Encoding::Unorm });
        let metadata =
            Metadata { curve, profile: self.metadata.profile.clone(), ..Metadata::picture(channels) };
        Self { texel: format.map_or(self.texel, Texel::from), metadata, ..self.clone() }
    }
}

impl Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({})", self.header)
    }
}
