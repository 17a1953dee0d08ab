//! Textures and mip chains.

use pyo3::prelude::*;
use texelle::backend::Frame;
use texelle::{AnyMipChain, AnyTexture, Device, Levels, MipChain, Source, Target, TextureDesc};

use crate::descriptions::{Named, Texel, extent};
use crate::device::Queue;
use crate::errors::detached;

/// A texture, with or without mip levels.
#[pyclass(frozen, module = "texelle._native")]
pub struct Texels {
    first: AnyTexture,
    pub chain: Option<AnyMipChain>,
}

impl Texels {
    pub fn source<'a>(&'a self, frame: Option<&'a Frame>) -> Source<'a> {
        let source = self.chain.as_ref().map_or_else(|| Source::from(&self.first), Source::from);
        frame.map_or(source, |frame| source.in_frame(frame))
    }

    pub fn target(&self) -> Target<'_> {
        (&self.first).into()
    }
}

#[pymethods]
impl Texels {
    #[new]
    fn new(py: Python<'_>, queue: &Queue, shape: Vec<u32>, texel: Texel, mips: bool) -> PyResult<Self> {
        detached(py, || {
            let desc = TextureDesc::new(extent(&shape), texel.format()?);
            if !mips {
                return Ok(Self { first: queue.device.texture(&desc)?, chain: None });
            }
            let chain = queue.device.mip_chain(&desc, Levels::Full)?;
            Ok(Self { first: chain.level(0)?, chain: Some(chain) })
        })
    }

    #[getter]
    fn levels(&self) -> u32 {
        self.chain.as_ref().map_or(1, MipChain::levels)
    }

    /// One level, which shares this one's storage.
    fn level(&self, py: Python<'_>, level: u32) -> PyResult<Self> {
        let first =
            detached(py, || self.chain.as_ref().map_or(Ok(self.first.clone()), |chain| chain.level(level)))?;
        Ok(Self { first, chain: None })
    }

    /// Computes each level from the one before it.
    fn generate(&self, py: Python<'_>, queue: &Queue, filter: Named<texelle::MipFilter>) -> PyResult<()> {
        let generate = |chain| queue.device.run(texelle::Operation::generate(chain, filter.0)?);
        detached(py, || self.chain.as_ref().map_or(Ok(()), generate))
    }
}
