//! `warp/large/source/` and `sample/large/source/`: sources that no cache holds, which a backend may fetch from
//! ahead, or in another order.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::warp::expect_warp;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::{Oracle, Warp};
use crate::subject::SubjectTexture;
use crate::trial::Trial;
use crate::{Case, Coverage};

const WARPS: [(Shape, Format, Place); 7] = [
    (Shape::D2, Format::Rgba8Unorm, Place::View),
    (Shape::D2, Format::Rgba8Unorm, Place::Volume),
    (Shape::D2, Format::R8Unorm, Place::Texture),
    (Shape::D3, Format::R32Float, Place::View),
    (Shape::D3, Format::R32Float, Place::Volume),
    (Shape::D3, Format::R16Unorm, Place::Texture),
    (Shape::D3, Format::R8Unorm, Place::Volume),
];

/// Millions of points in a volume.
#[derive(Clone, Copy)]
struct Cloud {
    format: Format,
    sampler: SamplerDesc,
    derivative: Option<Axis>,
    /// The part of each of the volume's sides that the points cover.
    spread: f32,
    /// The box that they fill.
    size: [u32; 3],
    to: Place,
}

pub fn cases(_: Coverage) -> Vec<Case> {
    let line = Cloud {
        format: Format::R32Float,
        sampler: SamplerDesc::linear(),
        derivative: None,
        spread: 1.1,
        size: [(1 << 22) + 5, 1, 1],
        to: Place::Volume,
    };
    let (format, sampler) = (Format::Rgba8Unorm, SamplerDesc::linear().exact().normalized());
    let clouds = [
        ("scattered", line),
        ("close", Cloud { spread: 0.1, size: [2051, 2047, 1], ..line }),
        ("derivative", Cloud { derivative: Some(Axis::Y), ..line }),
        ("box", Cloud { format, sampler, size: [163, 161, 162], to: Place::Region, ..line }),
        ("over-2^24", Cloud { size: [4099, 4095, 1], ..line }),
    ];
    let warps = WARPS.map(|(shape, format, to)| {
        let name = format!("warp/large/source/{}/{format}/{to}", shape.name());
        Case::new(name, move |trial| warp(trial, shape, format, to))
    });
    let clouds = clouds
        .map(|(name, cloud)| Case::new(format!("sample/large/source/{name}"), move |trial| cloud.run(trial)));
    warps.into_iter().chain(clouds).collect()
}

/// A texture of 64 MiB, and the small grid that it repeats.
fn repeating(trial: &mut Trial, shape: Shape, format: Format) -> Check<(SubjectTexture, Grid)> {
    let bytes = format.bytes() as u32;
    let (period, large) = match shape {
        Shape::D3 => ([32, 16, 16], [1024 / bytes, 256, 256]),
        _ => ([64, 32, 1], [8192, 8192 / bytes, 1]),
    };
    let small = random_texels(&mut trial.rng, format, period, Content::Finite);
    let rows = small.bytes.chunks((period[0] * bytes) as usize).collect_vec();
    let row = |(z, y)| rows[(y % period[1] + z % period[2] * period[1]) as usize];
    let bytes = iproduct!(0..large[2], 0..large[1]).map(|at| row(at).repeat((large[0] / period[0]) as usize));
    Ok((trial.device.texture_from(&texture_desc(shape, large, format), &bytes.concat())?, small))
}

/// The oracle samples the small grid. A volume turns mostly about x, and then mostly about y.
fn warp(trial: &mut Trial, shape: Shape, format: Format, to: Place) -> Check {
    let (size, axes): (_, &[_]) = match shape {
        Shape::D3 => ([35, 67, 33], &[[3.0, -0.5, 0.2], [0.5, 3.0, -0.2]]),
        _ => ([70, 151, 1], &[[0.0, 0.0, 1.0]]),
    };
    let (source, small) = repeating(trial, shape, format)?;
    let (image, sampler) = (trial.image(shape, &[small]), SamplerDesc::linear());
    let repeat = sampler.address(Address::Repeat);
    for &axis in axes {
        let turn = Transform::rotation_about(Extent::new(size, 3), axis, trial.rng.uniform(0.3..2.8).into());
        // It stays clear of the edges, where the two sources differ.
        let matrix = turn.then(Transform::translation(size.map(|n| if n > 1 { 90.3 } else { 0.0 })));
        trial.scene = format!("{matrix:?}");
        let mut target = Placed::blank(trial, to, shape, format, size)?;
        trial.device.warp(&source, &trial.device.sampler(&sampler)?, &matrix, target.target()?)?;
        expect_warp(trial, &target, &Oracle::new(&image, &repeat), &Warp::matrix(matrix), sampler.precision)?;
    }
    Ok(())
}

impl Cloud {
    /// The points repeat a few thousand, and read as those do by themselves.
    fn run(self, trial: &mut Trial) -> Check {
        const FEW: u32 = 4093;
        let (source, _) = repeating(trial, Shape::D3, self.format)?;
        let side = if self.sampler.normalized { 1.0 } else { 256.0 };
        let mut coordinate = |_| side * (0.5 + self.spread * trial.rng.uniform(-0.5..0.5));
        let mut few = (0..FEW).map(|_| [0; 3].map(&mut coordinate)).collect_vec();
        if self.spread > 1.0 {
            few[..3].copy_from_slice(&[[f32::NAN; 3], [f32::NEG_INFINITY; 3], [1e30; 3]]);
        }

        let mut sample = |size: [u32; 3], to: Place| -> Check<Grid> {
            let (device, extent) = (trial.device.clone(), Extent::new(size, 3));
            let points = few.repeat(extent.count().div_ceil(FEW.into()) as usize);
            let points =
                device.volume_from(extent, Format::Rgb32Float, &points[..extent.count() as usize])?;
            let points = Points::from(&points);
            let points = self.derivative.map_or(points, |axis| points.derivative(axis));
            let mut values = Placed::blank(trial, to, Shape::D3, self.format, size)?;
            device.sample(&source, &device.sampler(&self.sampler)?, points, values.target()?)?;
            values.read(trial)
        };
        let (got, alone) = (sample(self.size, self.to)?, sample([FEW, 1, 1], Place::Volume)?);
        let mut right = alone.bytes.repeat(got.bytes.len().div_ceil(alone.bytes.len()));
        right.truncate(got.bytes.len());
        got.expect("many samples", &Grid::new(self.format, self.size, right))
    }
}
