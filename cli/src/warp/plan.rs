//! What the options of `warp` ask for: the result's grid, and where each of its texels comes from.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use texelle::files::{FileKind, Geometry, Header, Registration, TexelMap};
use texelle::{Extent, Resize, Transform};

use super::Arguments;
use super::resample::Method;
use super::size::Size;
use crate::parse::Numbers;
use crate::terminal::{note, require};

pub struct Plan {
    pub extent: Extent,
    pub geometry: Option<Geometry>,
    /// The extent that the source is resized to first, against aliasing.
    pub shrunk: Option<Extent>,
    pub method: Method,
}

impl Plan {
    fn new(extent: Extent, geometry: Option<Geometry>, method: Method) -> Self {
        Self { extent, geometry, shrunk: None, method }
    }
}

impl Arguments {
    /// The plan for a source from this kind of file. `averages` tells whether antialiasing is allowed.
    pub(super) fn plan(&self, source: &Header, kind: FileKind, averages: bool) -> Result<Plan> {
        require!(
            !(self.antialias && self.uses_mips()),
            "--antialias takes the place of mip levels, which an option asks for"
        );
        let size = self.size.as_ref().map(|size| size.of(source.extent)).transpose()?;
        if let Some(path) = &self.field {
            self.through_field(source, path, size)
        } else if self.matrix.is_some() || self.rotate.is_some() {
            self.in_texels(source, kind, size, self.antialias && averages)
        } else if self.like.is_some() || !self.transform.is_empty() {
            self.in_world(source, size, averages && !self.uses_mips())
        } else {
            let (extent, geometry, map) = self.new_grid(source.extent, source.geometry.as_ref(), size)?;
            // A chain that the file brings, or an option that acts on levels, asks for a warp through mips.
            if self.uses_mips() && (source.levels > 1 || self.sampler.needs_mips()) {
                return Ok(Plan::new(extent, geometry, map.into()));
            }
            let rows = map.rows();
            let resize = match self.spacing {
                Some(_) => {
                    Resize::new().scale([0, 1, 2].map(|a| rows[a][a])).offset([0, 1, 2].map(|a| rows[a][3]))
                }
                None => Resize::new(),
            };
            Ok(Plan::new(extent, geometry, Method::Resize(resize.antialias(averages))))
        }
    }

    /// The grid that `--spacing` or `--size` lays over the source's, and the map from it to that.
    fn new_grid(
        &self,
        from: Extent,
        geometry: Option<&Geometry>,
        size: Option<Extent>,
    ) -> Result<(Extent, Option<Geometry>, Transform)> {
        let Some(Numbers(steps)) = &self.spacing else {
            let (extent, map) = (size.unwrap_or(from), Transform::resize(from, size.unwrap_or(from)));
            return Ok((extent, geometry.and_then(|geometry| geometry.warped(&map)), map));
        };
        let (count, axes) = (steps.len(), from.dimensions());
        require!(
            count == 1 || count == axes,
            "--spacing has {count} numbers for the {axes} axes of the source"
        );
        let geometry = geometry.context("--spacing needs a source that tells its own; --size resizes any")?;
        let mut spacing = [0, 1, 2].map(|axis| steps[axis.min(count - 1)]);
        if count == 1 && from.depth() == 1 {
            // One slice stays one, however thick it is.
            spacing[2] = geometry.spacing()[2];
        }
        let (extent, geometry, map) = geometry.respaced(from, spacing)?;
        Ok((extent, Some(geometry), map))
    }

    fn through_field(&self, source: &Header, path: &Path, size: Option<Extent>) -> Result<Plan> {
        // Other kinds hold fields in millimetres, which would be misread as texels.
        require!(
            FileKind::from_extension(path) == Some(FileKind::Npy),
            "--field takes an NPY array in texels; --transform takes fields in millimetres"
        );
        let options = self.input.options().channels().shape(source.shape);
        let field = self.input.open_other(&options, path).and_then(|mut file| file.take(0));
        let field = field
            .context("--field takes an array [z, y, x, axis], without the axes that the source lacks")?;
        let (Header { extent, layers, frames, .. }, axes) =
            (field.header().clone(), source.shape.dimensions());
        let channels = field.header().texel.channels();
        ensure!(
            channels == axes,
            "{path:?} has {channels} displacements a texel, for the source's {axes} axes"
        );
        ensure!(layers == source.layers, "{path:?} has {layers} layers, for the source's {}", source.layers);
        ensure!(frames == 1, "{path:?} has {frames} fields, and --field takes one for all frames");
        require!(size.is_none_or(|size| size == extent), "--size is not the field's, {extent}");
        let method = Method::Warp { matrix: Transform::IDENTITY, field: Some(field.into()) };
        Ok(Plan::new(extent, source.geometry.clone(), method))
    }

    /// The plan for `--matrix` or `--rotate`.
    fn in_texels(
        &self,
        source: &Header,
        kind: FileKind,
        size: Option<Extent>,
        antialias: bool,
    ) -> Result<Plan> {
        let (from, axes, mut geometry) = (source.extent, source.shape.dimensions(), source.geometry.clone());
        let (mut extent, mut spacing) =
            (size.unwrap_or(from), geometry.as_ref().map_or([1.0; 3], Geometry::spacing));
        let map = if let Some(matrix) = &self.matrix {
            matrix.transform(from, &self.input)?
        } else {
            require!(
                axes == 3 || axes == 2 && self.axis.is_none(),
                "a {} source cannot turn about that axis",
                source.shape
            );
            if self.size.as_ref().is_some_and(Size::keeps_aspect) {
                note(
                    "with --rotate, --size crops or pads, and does not scale; resize in a command of its own",
                );
            }
            let (degrees, is_picture) =
                (self.rotate.unwrap_or(0.0), axes == 2 && (geometry.is_none() || kind == FileKind::Tiff));
            if is_picture && size.is_none() && degrees.rem_euclid(180.0) == 90.0 {
                // The canvas turns too, so each texel keeps its shape.
                extent = Extent::d2(from.height(), from.width());
                if let Some(geometry) = geometry.as_mut() {
                    geometry.directions =
                        Geometry::from_spacing([spacing[1], spacing[0], spacing[2]]).directions;
                }
                spacing = [1.0; 3];
            } else if !self.move_grid {
                // A larger or smaller grid keeps its centre.
                geometry = geometry.and_then(|geometry| geometry.warped(&centring(from, extent)));
            }
            rotation(from, extent, spacing, self.axis.unwrap_or([0.0, 0.0, 1.0]), degrees.to_radians())?
        };
        require!(
            !self.antialias || map.is_affine(),
            "--antialias takes an affine matrix; give --mips or --anisotropy for this one"
        );
        if self.move_grid
            && let Some(old) = &source.geometry
        {
            geometry = old.warped(&map);
            require!(
                geometry.is_some(),
                "--move-grid takes an affine matrix, since any other gives no even grid"
            );
            require!(
                map.inverse().is_ok(),
                "--move-grid takes a matrix that has an inverse, and this one is flat"
            );
            if geometry.as_ref().is_some_and(Geometry::is_sheared) {
                note("the moved grid is sheared, which ITK does not read");
            }
        }
        Ok(match if antialias { Resize::before_warp(from, &map, axes)? } else { None } {
            Some((shrunk, rest)) => Plan { extent, geometry, shrunk: Some(shrunk), method: rest.into() },
            None => Plan::new(extent, geometry, map.into()),
        })
    }

    /// The plan for `--like` or `--transform`.
    fn in_world(&self, source: &Header, size: Option<Extent>, averages: bool) -> Result<Plan> {
        let (axes, registered) = (source.extent.dimensions(), !self.transform.is_empty());
        // ITK gives a picture a spacing of 1, and what it registers is meant in those terms.
        let place = |geometry: Option<&Geometry>, whose: &str| match geometry {
            Some(geometry) if registered => Ok(geometry.as_itk_reads_it().clone()),
            Some(geometry) => Ok(geometry.clone()),
            None if registered => Ok(Geometry::from_spacing([1.0; 3])),
            None => Err(anyhow::anyhow!(
                "--like needs to know where {whose} lies in the world, which its file does not tell"
            )),
        };
        let (extent, geometry) = if let Some(path) = &self.like {
            let reference =
                self.input.open_other(&self.input.options().limit(u64::MAX), path)?.reader.header().clone();
            let suits = reference.extent.dimensions() == axes
                || axes.min(reference.extent.dimensions()) == 2 && reference.extent.depth() == 1;
            require!(
                suits,
                "--like has a grid of {}, and the source one of {}",
                reference.extent,
                source.extent
            );
            (Extent::new(reference.extent.to_array(), axes), reference.geometry)
        } else {
            let (extent, geometry, _) = self.new_grid(source.extent, source.geometry.as_ref(), size)?;
            (extent, geometry)
        };
        self.input.check_result_bytes(source.texel.size_of(extent))?;
        let (mut from, mut to) = (place(source.geometry.as_ref(), "IN")?, place(geometry.as_ref(), "REF")?);
        if self.like.is_none() && geometry.is_none() {
            to = from.warped(&Transform::resize(source.extent, extent)).unwrap_or(to);
        }
        if !registered && [&from, &to].iter().any(|&geometry| geometry.as_itk_reads_it() != geometry) {
            note(
                "a qform and an sform differ; the sform is heeded, as by nibabel and FSL, where ITK would take the qform",
            );
        }

        let (cpu, mut shrunk) = (texelle::open("cpu")?, None);
        if averages {
            // Only the ratio of the two grids counts, whatever the transforms do.
            let grids = TexelMap::between(&cpu, (&to, extent), &[], &from)?.matrix;
            shrunk = Resize::before_warp(source.extent, &grids, axes)?.map(|(shrunk, _)| shrunk);
            from = from
                .warped(&Transform::resize(source.extent, shrunk.unwrap_or(source.extent)))
                .unwrap_or(from);
        }
        let chain = self
            .transform
            .iter()
            .map(|name| self.registration(name, source.extent))
            .collect::<Result<Vec<_>>>()?;
        let TexelMap { matrix, field, .. } = TexelMap::between(&cpu, (&to, extent), &chain, &from)?;
        if field.is_none() && misses(&matrix, extent, shrunk.unwrap_or(source.extent)) {
            note("the source lies wholly outside the result's grid; `texelle info` tells where each is");
        }
        let method = Method::Warp { matrix, field: field.map(Box::new) };
        // A kind that holds one place gets the one that the transforms were applied in.
        let both = self.output.kind() == Some(FileKind::Nifti);
        Ok(Plan { extent, geometry: geometry.map(|own| if both { own } else { to }), shrunk, method })
    }

    /// What one `--transform` names, for a source of this extent.
    fn registration(&self, name: &Path, source: Extent) -> Result<Registration> {
        let bracketed = name
            .to_str()
            .filter(|_| !name.exists())
            .and_then(|text| text.strip_prefix('[')?.strip_suffix(']')?.rsplit_once(','));
        let (path, inverse) = match bracketed.map(|(path, flag)| (Path::new(path.trim()), flag.trim())) {
            Some((path, flag @ ("0" | "1"))) => (path, flag == "1"),
            _ => (name, false),
        };
        let (registration, axes) = if FileKind::from_extension(path).is_some() {
            require!(!inverse, "a displacement field cannot be inverted; ANTs writes its inverse beside it");
            let mut file = self.input.open_other(&self.input.options(), path)?;
            (Registration::from_field(&mut file.reader)?, file.reader.header().texel.channels())
        } else {
            self.input.spare(path);
            let (affine, axes) = self.input.options().open_transform(path)?;
            (Registration::Affine(if inverse { affine.inverse()? } else { affine }), axes)
        };
        require!(
            axes == source.dimensions(),
            "{path:?} is a transform in {axes}D, and the source is {source}"
        );
        Ok(registration)
    }
}

/// Whether an affine map takes all of a result beyond one side of its source.
fn misses(map: &Transform, result: Extent, source: Extent) -> bool {
    let corner = |bits: u32| [0, 1, 2].map(|axis| f64::from((bits >> axis & 1) * result.to_array()[axis]));
    let corners = Vec::from_iter((0..8).map(|bits| map.apply(corner(bits))));
    (0..source.dimensions()).any(|axis| {
        let length = f64::from(source.to_array()[axis]);
        corners.iter().all(|at| at[axis] <= 0.0) || corners.iter().all(|at| at[axis] >= length)
    })
}

/// The shift that puts the centre of `to` on that of `from`.
fn centring(from: Extent, to: Extent) -> Transform {
    Transform::translation(
        [0, 1, 2].map(|axis| (f64::from(from.to_array()[axis]) - f64::from(to.to_array()[axis])) / 2.0),
    )
}

/// A turn that puts the result's centre on the source's, and is rigid in the world though texels are no cubes.
fn rotation(
    from: Extent,
    to: Extent,
    mut spacing: [f64; 3],
    axis: [f64; 3],
    radians: f64,
) -> Result<Transform> {
    spacing[from.dimensions()..].fill(1.0);
    ensure!(spacing.iter().all(|step| step.is_normal()), "a scan with the spacing {spacing:?} cannot turn");
    // Steps that differ only beyond the precision that NIfTI stores are equal, and as ratios scale by exactly 1.
    for (later, earlier) in [(1, 0), (2, 0), (2, 1)] {
        if (spacing[later] / spacing[earlier] - 1.0).abs() <= 2.0 * f64::from(f32::EPSILON) {
            spacing[later] = spacing[earlier];
        }
    }
    let centre = from.to_array().map(|n| f64::from(n) / 2.0);
    let to_world = Transform::scale(spacing.map(|step| step / spacing[0])).about(centre);
    let to_texels = Transform::scale(spacing.map(|step| spacing[0] / step)).about(centre);
    Ok(centring(from, to).then(to_world).then(Transform::rotation_about(from, axis, radians)).then(to_texels))
}
