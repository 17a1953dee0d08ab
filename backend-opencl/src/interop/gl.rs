//! OpenGL's textures, which this backend does not map.

use std::convert::Infallible;

use texelle_core::{Encoding, Error, Result};

use crate::OpenClDevice;

impl OpenClDevice {
    /// Always [`Error::Unsupported`]. Share the texture through CUDA or Vulkan; or make an image of it with
    /// `clCreateFromGLTexture`, [adopt](Self::adopt_image) that, and acquire and release it yourself.
    pub fn register_gl_texture(
        &self,
        _name: u32,
        _target: u32,
        _encoding: impl Into<Option<Encoding>>,
    ) -> Result<Infallible> {
        let reason = "the OpenCL backend maps none: use CUDA, or adopt an image from clCreateFromGLTexture";
        Err(Error::unsupported("register an OpenGL texture", reason))
    }
}
