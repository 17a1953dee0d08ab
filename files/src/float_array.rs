//! NPY arrays that are no texture.

use std::io::Write;
use std::path::Path;

use bytemuck::Pod;
use texelle_core::backend::zeroed;

use crate::array::{Array, product};
use crate::error::{Step, ensure};
use crate::formats::npy;
use crate::job::Job;
use crate::layout::Data;
use crate::reader::guarded;
use crate::scalar::Numbers;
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

/// As [`FloatArray`], in `f64`: points in the world, say.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DoubleArray {
    /// The length of each axis, slowest first, as NumPy has it.
    pub shape: Vec<u64>,
    /// The values, in C order.
    pub values: Vec<f64>,
}

impl DoubleArray {
    /// An array of this shape.
    pub fn new(shape: Vec<u64>, values: Vec<f64>) -> Self {
        Self { shape, values }
    }
}

impl ReadOptions {
    /// Reads an NPY file of any number type and shape. Of the options, only the limit applies.
    pub fn open_array(&self, path: impl AsRef<Path>) -> Result<FloatArray> {
        self.open_as(path.as_ref(), Scalar::F32, |shape, values, notes| FloatArray { shape, values, notes })
    }

    /// As [`open_array`](Self::open_array), in `f64`.
    pub fn open_doubles(&self, path: impl AsRef<Path>) -> Result<DoubleArray> {
        self.open_as(path.as_ref(), Scalar::F64, |shape, values, _| DoubleArray { shape, values })
    }

    fn open_as<T: Pod, A>(
        &self,
        path: &Path,
        scalar: Scalar,
        make: fn(Vec<u64>, Vec<T>, Vec<String>) -> A,
    ) -> Result<A> {
        guarded(path, || {
            let mut job = Job::new(self.clone());
            let mut input = job.open(path)?;
            let layout = npy::read_header(&mut input)?;
            let mut data = Data::new(&layout, input, &mut job)?;
            job.allow(product(&layout.sizes).saturating_mul(scalar.bytes() as u64))?;
            let bytes = data.read(&layout, 0, layout.stored_bytes()?, &job)?;
            let mut array =
                Array { sizes: layout.sizes, scalar: layout.scalar, bytes }.permuted(&layout.space)?;
            if array.scalar.bytes() > scalar.bytes() {
                job.note(format!(
                    "its {} values are converted to float32, which keeps about 7 digits",
                    array.scalar.name()
                ));
            }
            if array.scalar != scalar {
                array = array.mapped(scalar, |value| value)?;
            }
            let mut values = zeroed(product(&array.sizes))?;
            bytemuck::cast_slice_mut(&mut values).copy_from_slice(&array.bytes);
            Ok(make(array.sizes.into_iter().rev().collect(), values, job.notes))
        })
    }
}

impl WriteOptions<'_> {
    /// Fails now if [`save_array`](Self::save_array) would refuse the path, so that no work is wasted.
    pub fn check_array(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        check_name(path).and_then(|()| self.check_path(path)).map_err(|cause| Error::writing(path, cause))
    }

    /// Writes an NPY file, whole or not at all.
    pub fn save_array(&self, array: &FloatArray, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(path.as_ref(), &array.shape, Scalar::F32, bytemuck::cast_slice(&array.values))
    }

    /// As [`save_array`](Self::save_array), in `f64`.
    pub fn save_doubles(&self, array: &DoubleArray, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(path.as_ref(), &array.shape, Scalar::F64, bytemuck::cast_slice(&array.values))
    }

    fn save_as(&self, path: &Path, shape: &[u64], scalar: Scalar, bytes: &[u8]) -> Result<()> {
        let write = || {
            let count = (bytes.len() / scalar.bytes()) as u64;
            check_name(path)?;
            ensure!(shape.len() <= 32, "its {} axes are over NumPy's limit of 32", shape.len());
            ensure!(product(shape) == count, "{count} values do not fill {shape:?}");
            let staged = self.stage(path, |out| {
                npy::write_header(shape, scalar, out)?;
                Ok(out.write_all(bytes)?)
            });
            staged?.commit()
        };
        write().map_err(|cause| Error::writing(path, cause))
    }
}

fn check_name(path: &Path) -> Step<()> {
    ensure!(FileKind::from_extension(path) == Some(FileKind::Npy), "its name does not end in .npy");
    Ok(())
}
