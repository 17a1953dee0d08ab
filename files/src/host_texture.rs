//! A texture in host memory.

use std::fmt::{self, Debug, Display};

use bytemuck::Pod;
use texelle_core::backend::zeroed;
use texelle_core::{
    Device, Error, Extent, Format, Levels, MipChain, Result, Shape, Texture, TextureDesc, Transform,
};

use crate::Geometry;
use crate::input::Bytes;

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
    pub(crate) desc: TextureDesc,
    pub(crate) levels: Vec<Bytes>,
    pub(crate) geometry: Option<Geometry>,
    grey: bool,
    pub(crate) notes: Vec<String>,
}

impl HostTexture {
    /// Takes the bytes of one or more levels, largest first.
    pub fn new(desc: &TextureDesc, levels: Vec<Vec<u8>>) -> Result<Self> {
        Self::from_levels(desc.clone(), levels.into_iter().map(Bytes::from).collect())
    }

    /// Copies one level from bytes, channels or whole texels.
    pub fn from_texels<T: Pod>(desc: &TextureDesc, texels: &[T]) -> Result<Self> {
        Self::new(desc, vec![copied(bytemuck::try_cast_slice(texels).unwrap_or_default())?])
    }

    pub(crate) fn from_levels(desc: TextureDesc, levels: Vec<Bytes>) -> Result<Self> {
        check_layout(&desc, levels.len())?;
        for (level, bytes) in (0..).zip(&levels) {
            let needed = level_bytes(&desc, level);
            if bytes.len() as u64 != needed {
                let rule = format_args!("is not the {needed} bytes of level {level}");
                return Err(Error::invalid(CREATE, "length", bytes.len(), rule));
            }
        }
        Ok(Self { desc, levels, geometry: None, grey: false, notes: Vec::new() })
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
        (0..).zip(&self.levels).try_for_each(|(level, bytes)| chain.level(level)?.write(&**bytes))?;
        Ok(chain)
    }

    /// The descriptor of level 0. A file's name is its label.
    pub fn desc(&self) -> &TextureDesc {
        &self.desc
    }

    /// Its shape.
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

    /// Its format.
    pub fn format(&self) -> Format {
        self.desc.format
    }

    /// How many levels it has.
    pub fn levels(&self) -> u32 {
        self.levels.len() as u32
    }

    /// The bytes of level 0.
    pub fn as_bytes(&self) -> &[u8] {
        &self.levels[0]
    }

    /// Copies level 0 into a vector of bytes, channels or whole texels.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        copied(self.as_bytes())
    }

    /// Where it lies in the world, if its file tells.
    pub fn geometry(&self) -> Option<&Geometry> {
        self.geometry.as_ref()
    }

    /// Places it in the world, or takes it out.
    #[must_use]
    pub fn with_geometry(self, geometry: Option<Geometry>) -> Self {
        Self { geometry, ..self }
    }

    /// Whether its first channel is grey and its second, if it has one, alpha. A device knows nothing of that,
    /// and samples them as red and green.
    pub fn is_grey(&self) -> bool {
        self.grey
    }

    /// Marks it as [grey](Self::is_grey), or not. A texture of over two channels never is.
    #[must_use]
    pub fn with_grey(self, grey: bool) -> Self {
        Self { grey: grey && self.format().channels() <= 2, ..self }
    }

    /// What reading changed or left out, in words for the user: that `f64` became `f32`, say.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// One level as a texture of its own, which shares the texels and covers the same part of the world.
    pub fn level(&self, level: u32) -> Result<Self> {
        let Some(bytes) = self.levels.get(level as usize) else {
            let rule = format_args!("is past the last, which is {}", self.levels() - 1);
            return Err(Error::invalid("take a level", "level", level, rule));
        };
        let mut desc = self.desc.clone();
        desc.extent = desc.extent.level(level);
        let shrink = Transform::resize(self.extent(), desc.extent);
        let geometry = self.geometry().and_then(|geometry| geometry.warped(&shrink));
        Ok(Self { desc, levels: vec![bytes.clone()], geometry, ..self.clone() })
    }

    /// The same bytes in another shape: the slowest axis as layers or faces, or those as an axis.
    pub fn reshaped(&self, shape: Shape) -> Result<Self> {
        let (old, stacked) = (self.shape(), |shape: Shape| shape.is_array() || shape.is_cube());
        let mut axes = self.extent().to_array()[..old.dimensions()].to_vec();
        axes.extend(stacked(old).then_some(images(&self.desc)));
        let kept = axes.len() <= shape.dimensions() + usize::from(stacked(shape));
        axes.resize(4, 1);
        let mut desc = self.desc.clone();
        desc.extent = Extent::new([axes[0], axes[1], axes[2]], shape.dimensions());
        (desc.shape, desc.layers) = (shape, axes[shape.dimensions()] / shape.faces());
        match Self::from_levels(desc, self.levels.clone()) {
            Ok(Self { desc, .. }) if kept => Ok(Self { desc, ..self.clone() }),
            _ => Err(Error::invalid("reshape", "the shape", shape, format_args!("does not fit {self}"))),
        }
    }

    /// The texture whose channels are these of its own, which is not marked as grey. `[0, 0, 0, 1]` makes RGBA
    /// of grey and alpha.
    pub fn swizzled(&self, channels: &[usize]) -> Result<Self> {
        let mut plain = self.decompressed()?.with_grey(false);
        let from = plain.format();
        let with = |count| Format::from_channels(count, from.bits(), from.encoding());
        let suits = with(from.channels()) == Some(from) && channels.iter().all(|&c| c < from.channels());
        let Some(to) = with(channels.len()).filter(|_| suits) else {
            let rule = format_args!("do not suit {from}");
            return Err(Error::invalid("swizzle", "channels", format_args!("{channels:?}"), rule));
        };
        let item = from.bits() as usize / 8;
        let places = Vec::from_iter(channels.iter().flat_map(|&c| c * item..(c + 1) * item));
        for level in &mut plain.levels {
            let mut bytes = zeroed::<u8>((level.len() / from.bytes()) as u64 * to.bytes() as u64)?;
            for (to, from) in bytes.chunks_exact_mut(to.bytes()).zip(level.chunks_exact(from.bytes())) {
                to.iter_mut().zip(&places).for_each(|(byte, &place)| *byte = from[place]);
            }
            *level = bytes.into();
        }
        plain.desc.format = to;
        Ok(plain)
    }

    /// The same texture with BC1 to BC7 decoded. Any other format stays as it is.
    pub fn decompressed(&self) -> Result<Self> {
        let (format, mut plain) = (self.format(), self.clone());
        if format.is_compressed() {
            plain.desc.format = format.decompressed();
            plain.levels = self.decompressed_levels()?.into_iter().map(Bytes::from).collect();
        }
        Ok(plain)
    }

    /// The texels of each level of a compressed texture.
    pub(crate) fn decompressed_levels(&self) -> Result<Vec<Vec<u8>>> {
        let decode = |(level, blocks): (u32, &Bytes)| {
            let [width, height, depth] = self.extent().level(level).to_array();
            self.format().decompress(blocks, Extent::d3(width, height, depth * images(&self.desc)))
        };
        (0..).zip(&self.levels).map(decode).collect()
    }
}

impl Display for HostTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.shape(), self.extent(), self.format())?;
        if self.shape().is_array() {
            write!(f, ", {} layers", self.layers())?;
        }
        if self.levels() > 1 {
            write!(f, ", {} levels", self.levels())?;
        }
        Ok(())
    }
}

impl Debug for HostTexture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostTexture({self})")
    }
}

const CREATE: &str = "create a host texture";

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

/// How many layers and faces there are in all.
pub(crate) fn images(desc: &TextureDesc) -> u32 {
    desc.layers.saturating_mul(desc.shape.faces())
}

/// The bytes in a level, or `u64::MAX` if that is more.
pub(crate) fn level_bytes(desc: &TextureDesc, level: u32) -> u64 {
    desc.format.size_of(desc.extent.level(level)).saturating_mul(images(desc).into())
}

/// The rules that a texture obeys on any device.
pub(crate) fn check_layout(desc: &TextureDesc, levels: usize) -> Result<()> {
    let TextureDesc { shape, extent, layers, .. } = *desc;
    let (most, full) = (Extent::MAX_AXIS, extent.level_count() as usize);
    let most_layers = if shape.is_array() { most / shape.faces() } else { 1 };
    let refuse = |field, value: &dyn Display, rule: String| Err(Error::invalid(CREATE, field, value, rule));
    if !extent.to_array().iter().all(|n| (1..=most).contains(n)) {
        refuse("size", &extent, format!("has an axis outside the limits of 1 to {most}"))
    } else if extent.dimensions() != shape.dimensions()
        || shape.is_cube() && extent.width() != extent.height()
    {
        refuse("size", &extent, format!("does not suit a {shape} texture"))
    } else if !(1..=most_layers).contains(&layers) {
        refuse(
            "layer count",
            &layers,
            format!("is outside the limits of 1 to {most_layers} for {shape} textures"),
        )
    } else if !(1..=full).contains(&levels) {
        refuse("level count", &levels, format!("is outside the limits of 1 to {full} for a size of {extent}"))
    } else {
        Ok(())
    }
}
