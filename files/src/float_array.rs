//! NPY arrays that are no texture.

use std::path::Path;

use texelle_core::backend::zeroed;

use crate::array::product;
use crate::error::{Step, ensure};
use crate::formats::npy;
use crate::input::Input;
use crate::job::Job;
use crate::layout::Stream;
use crate::output::{replace, staging_file};
use crate::scalar::Scalar;
use crate::{Error, FileKind, ReadOptions, Result, WriteOptions};

/// An NPY array that is no texture: points to sample at, say, or the results.
///
/// [`ReadOptions::open_array`] reads one, and [`WriteOptions::save_array`] writes one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloatArray {
    /// The length of each axis, slowest first, as NumPy has it.
    pub shape: Vec<u64>,
    /// The values, in C order.
    pub values: Vec<f32>,
    /// What reading changed, in words for the user.
    pub notes: Vec<String>,
}

impl FloatArray {
    /// An array without notes.
    pub fn new(shape: Vec<u64>, values: Vec<f32>) -> Self {
        Self { shape, values, notes: Vec::new() }
    }
}

impl ReadOptions {
    /// Reads an NPY file of any number type and shape. Of the options, only the limit applies.
    pub fn open_array(&self, path: impl AsRef<Path>) -> Result<FloatArray> {
        let read = || {
            let (input, mut job) = (&mut Input::open(path.as_ref())?, Job::new(self));
            let (mut layout, order) = npy::read_header(input)?;
            layout.scale = Some([1.0, 0.0]);
            let array = layout.read(Stream::Plain(input), &mut job)?.permuted(&order)?;
            let mut values = zeroed(product(&array.sizes))?;
            bytemuck::cast_slice_mut(&mut values).copy_from_slice(&array.bytes);
            Ok(FloatArray { shape: array.sizes.into_iter().rev().collect(), values, notes: job.notes })
        };
        read().map_err(|cause| Error::reading(path.as_ref(), cause))
    }
}

impl WriteOptions<'_> {
    /// Fails now if [`save_array`](Self::save_array) would refuse the path, so that no work is wasted.
    pub fn check_array(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let checked = check_name(path).and_then(|()| staging_file(path)).map(drop);
        checked.map_err(|cause| Error::writing(path, cause))
    }

    /// Writes an NPY file, whole or not at all.
    pub fn save_array(&self, array: &FloatArray, path: impl AsRef<Path>) -> Result<()> {
        let (path, FloatArray { shape, values, .. }) = (path.as_ref(), array);
        let write = || {
            check_name(path)?;
            ensure!(shape.len() <= 32, "its {} axes are over NumPy's limit of 32", shape.len());
            ensure!(product(shape) == values.len() as u64, "{} values do not fill {shape:?}", values.len());
            replace(path, self.progress, |out| {
                npy::write_array(shape, Scalar::F32, bytemuck::cast_slice(values), out)
            })
        };
        write().map_err(|cause| Error::writing(path, cause))
    }
}

fn check_name(path: &Path) -> Step<()> {
    ensure!(FileKind::from_extension(path) == Some(FileKind::Npy), "its name does not end in .npy");
    Ok(())
}
