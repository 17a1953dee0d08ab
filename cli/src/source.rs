//! A file on a device, in the form that its sampler needs.

use anyhow::Result;
use texelle::files::HostTexture;
use texelle::{
    AnyDevice, AnyMipChain, AnySampler, AnyTexture, AnyVolume, Device, Info, Levels, MipFilter, Source,
    Spline,
};

use crate::mips;
use crate::progress::Progress;

pub enum Uploaded {
    Texture(AnyTexture),
    Volume(AnyVolume),
    Chain(AnyMipChain),
    Spline(Spline<AnyTexture>),
}

impl Uploaded {
    /// Level 0, or its spline.
    pub fn plain(
        device: &AnyDevice,
        texture: &HostTexture,
        sampler: &AnySampler,
        prefilter: bool,
    ) -> Result<Self> {
        let _progress = Progress::new("uploading");
        let flat = !texture.shape().is_array() && !texture.shape().is_cube();
        // A volume is sampled in place, and has none of a texture's limits on its axes.
        let uploaded = if flat && Info::texture(device.info(), texture.desc(), Levels::Count(1)).is_err() {
            let plain = texture.level(0)?.decompressed()?;
            Self::Volume(device.volume_from(plain.extent(), plain.format(), plain.bytes())?)
        } else {
            Self::Texture(texture.upload(device)?)
        };
        Ok(if prefilter { Self::Spline(device.prefilter(uploaded.source(), sampler)?) } else { uploaded })
    }

    /// The file's levels, or box mips if it has none.
    pub fn chain(device: &AnyDevice, texture: &HostTexture) -> Result<Self> {
        Ok(Self::Chain(match texture.levels() {
            1 => mips::generate(device, texture, Levels::Full, MipFilter::Box.into())?,
            _ => texture.upload_chain(device)?,
        }))
    }

    pub fn source(&self) -> Source<'_> {
        match self {
            Self::Texture(texture) => texture.into(),
            Self::Volume(volume) => volume.into(),
            Self::Chain(chain) => chain.into(),
            Self::Spline(spline) => spline.into(),
        }
    }
}
