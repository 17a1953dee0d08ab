//! A texture in host memory.

use std::fmt::{self, Debug, Display};

use bytemuck::Pod;
use texelle_core::backend::zeroed;
use texelle_core::{Device, Error, Extent, Format, Levels, MipChain, Result, Shape, Texture, TextureDesc};

use crate::header::CREATE;
use crate::{Frame, Geometry, Header, Metadata};

/// A texture in host memory, with its mip levels and its place in the world.
///
/// Each level is tight and little-endian. It runs along x, then y, then depth, or layers and their
/// faces, as a [`Texture`] takes it. Clones share their texels.
///
/// ```
/// # use texelle_core::{Format, TextureDesc};
/// # use texelle_files::HostTexture;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("ramp.npy");
/// let texels = [10.0f32, 20.0, 30.0];
/// HostTexture::from_texels(&TextureDesc::d1(3, Format::R32Float), &texels)?.save(&path)?;
/// assert_eq!(HostTexture::open(&path)?.to_vec::<f32>()?, texels);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct HostTexture {
    desc: TextureDesc,
    frame: Frame,
    notes: Vec<String>,
}

impl HostTexture {
    /// Takes the bytes of one or more levels, largest first. Fails unless each has the size that `desc` gives it.
    pub fn new(desc: &TextureDesc, levels: Vec<Vec<u8>>) -> Result<Self> {
        let frame = Frame::new(Header::of_texture(desc, 1), levels)?;
        Ok(Self { desc: desc.clone(), frame, notes: Vec::new() })
    }

    /// Copies one level from bytes, channels or whole texels.
    pub fn from_texels<T: Pod>(desc: &TextureDesc, texels: &[T]) -> Result<Self> {
        Self::new(desc, vec![copied(bytemuck::try_cast_slice(texels).unwrap_or_default())?])
    }

    /// The texture of a frame, which shares its texels. Numbers of 64 bits become ones of 32, with a
    /// [note](Self::notes). It fails if there are more than four channels.
    pub fn from_frame(frame: &Frame) -> Result<Self> {
        let mut notes = Vec::new();
        let frame = frame.narrowed(&mut notes)?;
        let header = Header { frames: 1, time_step: None, ..frame.header.clone() };
        let refused =
            || Error::invalid(CREATE, "the texel", header.texel, "is of no format that a texture has");
        Ok(Self { desc: header.desc().ok_or_else(refused)?, frame: frame.with_header(header)?, notes })
    }

    /// As [`from_frame`](Self::from_frame), with a label, and with notes that come before its own.
    pub(crate) fn labelled(frame: &Frame, label: &str, notes: &[String]) -> Result<Self> {
        let mut texture = Self::from_frame(frame)?;
        (texture.desc.label, texture.notes) = (label.into(), [notes, &texture.notes].concat());
        Ok(texture)
    }

    /// Another frame under its label and notes.
    fn derived(&self, frame: Frame) -> Result<Self> {
        Self::labelled(&frame, &self.desc.label, &self.notes)
    }

    /// Its texels and their header.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// Copies a texture from its device.
    pub fn download(texture: &impl Texture) -> Result<Self> {
        Self::new(&texture.desc(), vec![texture.to_vec()?])
    }

    /// Copies all levels of a mip chain from its device.
    pub fn download_chain(chain: &impl MipChain) -> Result<Self> {
        let levels = (0..chain.levels()).map(|level| chain.level(level)?.to_vec());
        Self::new(&chain.desc(), levels.collect::<Result<_>>()?)
    }

    /// A texture that holds level 0.
    pub fn upload<D: Device>(&self, device: &D) -> Result<D::Texture> {
        device.texture_from(&self.desc, self.as_bytes())
    }

    /// A mip chain that holds all its levels.
    pub fn upload_chain<D: Device>(&self, device: &D) -> Result<D::MipChain> {
        let chain = device.mip_chain(&self.desc, Levels::Count(self.levels()))?;
        (0..).zip(&self.frame.levels).try_for_each(|(level, bytes)| chain.level(level)?.write(&**bytes))?;
        Ok(chain)
    }

    /// The descriptor of level 0. A file's name is its label.
    pub fn desc(&self) -> &TextureDesc {
        &self.desc
    }

    /// Its axes, and whether it has layers or faces.
    pub fn shape(&self) -> Shape {
        self.desc.shape
    }

    /// The extent of one layer or face of level 0.
    pub fn extent(&self) -> Extent {
        self.desc.extent
    }

    /// Its layers, where a cube is one; 1 if it is no array.
    pub fn layers(&self) -> u32 {
        self.desc.layers
    }

    /// The format of its texels.
    pub fn format(&self) -> Format {
        self.desc.format
    }

    /// How many levels it has.
    pub fn levels(&self) -> u32 {
        self.frame.header.levels
    }

    /// The bytes of level 0.
    pub fn as_bytes(&self) -> &[u8] {
        self.frame.as_bytes()
    }

    /// Copies level 0 into a vector of bytes, channels or whole texels.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        copied(self.as_bytes())
    }

    /// Where it lies in the world, if its file tells.
    pub fn geometry(&self) -> Option<&Geometry> {
        self.frame.header.geometry.as_ref()
    }

    /// Places it in the world, or takes it out.
    #[must_use]
    pub fn with_geometry(mut self, geometry: Option<Geometry>) -> Self {
        self.frame.header.geometry = geometry;
        self
    }

    /// What its file says that its values mean.
    pub fn metadata(&self) -> &Metadata {
        &self.frame.header.metadata
    }

    /// Says what its values mean, as when a download is to be saved like the texture that it was made from.
    #[must_use]
    pub fn with_metadata(mut self, metadata: Metadata) -> Self {
        let header = Header { metadata, ..self.frame.header.clone() };
        self.frame = self.frame.with_header(header).expect("metadata changes no size");
        self
    }

    /// Whether its first channel is grey and its second, if it has one, alpha. A device knows nothing of that,
    /// and samples them as red and green.
    pub fn is_grey(&self) -> bool {
        self.metadata().grey
    }

    /// Marks it as [grey](Self::is_grey), or not. A texture of over two channels never is.
    #[must_use]
    pub fn with_grey(self, grey: bool) -> Self {
        let metadata = Metadata { grey, ..self.metadata().clone() };
        self.with_metadata(metadata)
    }

    /// What reading changed or left out, in words for the user: that `f64` became `f32`, say.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// One level as a texture of its own, which shares the texels and covers the same part of the world.
    pub fn level(&self, level: u32) -> Result<Self> {
        self.derived(self.frame.level(level)?)
    }

    /// The same bytes in another shape: the slowest axis as layers or faces, or those as an axis.
    pub fn reshaped(&self, shape: Shape) -> Result<Self> {
        self.derived(self.frame.reshaped(shape)?)
    }

    /// The texture whose channels are these of its own, which is not marked as grey. `[0, 0, 0, 1]` makes RGBA
    /// of grey and alpha.
    pub fn swizzled(&self, channels: &[usize]) -> Result<Self> {
        self.derived(self.frame.swizzled(channels)?)
    }

    /// The same texture with BC1 to BC7 decoded. Any other format stays as it is.
    pub fn decompressed(&self) -> Result<Self> {
        self.derived(self.frame.decompressed()?)
    }

    /// Its light as `f32`, if its codes lie on an sRGB curve that its format does not undo, as those of a 16-bit
    /// photograph do. Any other texture stays as it is.
    pub fn linearized(&self) -> Result<Self> {
        self.derived(self.frame.linearized()?)
    }
}

impl Display for HostTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.frame.header, f)
    }
}

impl Debug for HostTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostTexture({self})")
    }
}

fn copied<T: Pod>(bytes: &[u8]) -> Result<Vec<T>> {
    let item = size_of::<T>();
    if item == 0 || !bytes.len().is_multiple_of(item) {
        let rule = format_args!("does not divide the {} bytes of the texture", bytes.len());
        return Err(Error::invalid("copy texels", "item size", item, rule));
    }
    let mut items = zeroed::<T>((bytes.len() / item) as u64)?;
    bytemuck::cast_slice_mut(&mut items).copy_from_slice(bytes);
    Ok(items)
}
