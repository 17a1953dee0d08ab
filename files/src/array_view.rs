//! Frames as arrays in host memory, which the CPU backend reads and writes in place.

use texelle_core::backend::zeroed;
use texelle_core::{ArrayView, ArrayViewMut, Axes, Error, Result, bf16, f16};

use crate::input::Bytes;
use crate::{Frame, Header, Scalar};

/// Evaluates `$body` with `$T` as the Rust type of a [`Scalar`].
macro_rules! with_type {
    ($scalar:expr, $T:ident => $body:expr) => {
        with_type!($scalar, $T => $body; U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64, F16 f16, Bf16 bf16, F32 f32)
    };
    ($scalar:expr, $T:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $scalar {
            $(Scalar::$name => { type $T = $type; $body })*
            _ => { type $T = f64; $body }
        }
    };
}

/// Bytes that are aligned for any number.
struct Aligned {
    words: Vec<u64>,
    length: usize,
}

impl Aligned {
    fn zeroed(length: u64) -> Result<Self> {
        Ok(Self { words: zeroed(length.div_ceil(8))?, length: length as usize })
    }

    fn as_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.length]
    }
}

impl AsRef<[u8]> for Aligned {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.length]
    }
}

impl Header {
    /// The type and the axes of level 0 as an array, whose batch counts layers and faces.
    fn array(&self) -> Result<(Scalar, Axes)> {
        self.check()?;
        let scalar = self.texel.format().map_or(Some(self.texel.scalar()), Scalar::of_format);
        let refused = || {
            Error::invalid(
                "view a frame as an array",
                "the texel",
                self.texel,
                "is neither integers nor floats",
            )
        };
        let channels = u32::try_from(self.texel.channels()).map_err(|_| refused())?;
        Ok((scalar.ok_or_else(refused)?, Axes::interleaved(self.images(), channels, self.extent)))
    }
}

impl Frame {
    /// Lends level 0 to `read` as an array in host memory, whose batch counts layers and faces. It is copied only
    /// if it is not aligned. This fails unless the texels are integers or floats.
    pub fn with_view<T>(&self, read: impl FnOnce(ArrayView<'_>) -> Result<T>) -> Result<T> {
        let ((scalar, axes), mut bytes, mut copy) = (self.header.array()?, self.as_bytes(), None);
        if !bytes.as_ptr().addr().is_multiple_of(scalar.bytes()) {
            let copy = copy.insert(Aligned::zeroed(bytes.len() as u64)?);
            copy.as_mut().copy_from_slice(bytes);
            bytes = (*copy).as_ref();
        }
        read(with_type!(scalar, Item => ArrayView::from_slice::<Item>(bytemuck::cast_slice(bytes), axes))?)
    }

    /// The frame of one level that `write` fills, as an array like that of [`with_view`](Self::with_view).
    pub fn from_view(header: Header, write: impl FnOnce(ArrayViewMut<'_>) -> Result<()>) -> Result<Self> {
        let ((scalar, axes), mut texels) = (header.array()?, Aligned::zeroed(header.level_bytes(0))?);
        let bytes = texels.as_mut();
        write(
            with_type!(scalar, Item => ArrayViewMut::from_slice::<Item>(bytemuck::cast_slice_mut(bytes), axes))?,
        )?;
        Self::from_levels(header, vec![Bytes::new(texels)])
    }
}
