//! What registration tools write of how two scans align: ITK's linear transforms, and displacement fields.

mod chain;
mod itk;

use std::path::Path;

use texelle_core::Transform;

pub use chain::TexelMap;

use crate::error::{ensure, invalid, unsupported};
use crate::formats::nifti;
use crate::job::Job;
use crate::reader::guarded;
use crate::{FileKind, Frame, Header, ReadOptions, Reader, Result, Scalar, Texel};

/// A map from points of the fixed scan to points of the moving one, as ITK and ANTs write it. Both are in ITK's
/// world: millimetres towards the patient's left, back and top. [`Geometry::to_lps`](crate::Geometry::to_lps) leads
/// there from a grid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Registration {
    /// An affine map. That of two dimensions leaves z alone.
    Affine(Transform),
    /// A grid of displacements, which are added to the points. They are floats, with a channel for each dimension,
    /// and the header has a geometry. ITK blends them linearly, and takes them as zero beyond the grid.
    Field(Box<Frame>),
}

impl Registration {
    /// The displacement field in a NIfTI, NRRD or MetaImage file.
    ///
    /// It fails unless the file has one vector of two or three parts in each texel, and a place in the world.
    pub fn from_field(reader: &mut Reader) -> Result<Self> {
        let (header, kind, path) = (reader.header().clone(), reader.kind(), &reader.files()[0].clone());
        let axes = header.texel.channels();
        let geometry = guarded(path, || {
            ensure!(
                matches!(kind, FileKind::Nifti | FileKind::Nrrd | FileKind::MetaImage),
                "it is {kind}, and a displacement field in the world is NIfTI, NRRD or MetaImage"
            );
            ensure!(
                header.frames == 1,
                "it is a series of {} frames, and no field of vectors; FSL and SPM write theirs so, in conventions of their own",
                header.frames
            );
            if let Some(tool) = header.metadata.nifti.as_ref().and_then(nifti::Entries::foreign_field) {
                return Err(unsupported!(
                    "it is a field of {tool}'s, in a convention of its own, and Texelle applies ITK's displacements"
                ));
            }
            let flat = axes == 2 && header.extent.depth() == 1 && header.extent.dimensions() >= 2;
            ensure!(
                flat || axes == 3 && header.extent.dimensions() == 3,
                "it is {header}, and no field of a vector for each texel"
            );
            header
                .geometry
                .as_ref()
                .ok_or_else(|| invalid!("it does not tell where its grid lies in the world"))
        })?;
        let field = reader.read(0)?;
        guarded(path, || {
            let floats = Texel::numbers(
                if header.texel.scalar().bytes() == 8 { Scalar::F64 } else { Scalar::F32 },
                axes,
            );
            let field = match header.has_ras_vectors() {
                true => field.adjusted(floats, &header.metadata, |vector| {
                    vector[..2].iter_mut().for_each(|part| *part = -*part)
                }),
                false => field.converted(floats, &header.metadata),
            };
            let plain = Header::new(texelle_core::Extent::new(header.extent.to_array(), axes), floats);
            let placed = Header { geometry: Some(geometry.as_itk_reads_it().clone()), ..plain };
            Ok(Self::Field(field?.with_header(placed)?.into()))
        })
    }
}

impl ReadOptions {
    /// Reads a linear transform of ITK or ANTs, as text (`.tfm`, `.txt`) or in MATLAB's format (`.mat`). It gives the
    /// affine map of a [`Registration`], and its count of dimensions.
    ///
    /// It fails, with the name, for other tools' files and for transforms that are not linear.
    pub fn open_transform(&self, path: impl AsRef<Path>) -> Result<(Transform, usize)> {
        guarded(path.as_ref(), || {
            let mut job = Job::new(self.clone());
            let mut input = job.open(path.as_ref())?;
            itk::parse(&input.vec(job.allow(input.length)?)?)
        })
    }
}
