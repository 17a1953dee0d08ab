//! `warp/large/source/` and `sample/large/source/`: sources that no cache holds, which a backend may fetch from
//! ahead, or in another order.
//!
//! Only a GPU gets data that large. Other devices get a hundredth of it or so, with which an OpenCL CPU runtime takes
//! the same routes under `TEXELLE_TUNING=small`.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::warp::expect_warp;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::{Oracle, Warp};
use crate::subject::SubjectTexture;
use crate::trial::Trial;
use crate::{Case, Coverage};

const WARPS: [(Format, Place); 4] = [
    (Format::R32Float, Place::View),
    (Format::R32Float, Place::Volume),
    (Format::R16Unorm, Place::Texture),
    (Format::R8Unorm, Place::Volume),
];

/// Many points in a volume.
#[derive(Clone, Copy)]
struct Cloud {
    format: Format,
    sampler: SamplerDesc,
    derivative: Option<Axis>,
    /// The part of each of the volume's sides that the points cover.
    spread: f32,
    /// The box that they fill on a GPU, and on other devices.
    sizes: [[u32; 3]; 2],
    to: Place,
}

pub fn cases(_: Coverage) -> Vec<Case> {
    let line = Cloud {
        format: Format::R32Float,
        sampler: SamplerDesc::linear(),
        derivative: None,
        spread: 1.1,
        sizes: [[(1 << 22) + 5, 1, 1], [(1 << 15) + 5, 1, 1]],
        to: Place::Volume,
    };
    let (format, sampler) = (Format::Rgba8Unorm, SamplerDesc::linear().exact().normalized());
    let clouds = [
        ("scattered", line),
        ("close", Cloud { spread: 0.1, sizes: [[2051, 2047, 1], [203, 167, 1]], ..line }),
        ("derivative", Cloud { derivative: Some(Axis::Y), ..line }),
        ("box", Cloud { format, sampler, sizes: [[163, 161, 162], [33, 31, 34]], to: Place::Region, ..line }),
        ("several-batches", Cloud { sizes: [[4099, 4095, 1], [367, 359, 1]], ..line }),
        (
            "too-few-to-sort",
            Cloud { format, sampler, sizes: [[(1 << 20) + 5, 1, 1], [(1 << 13) + 5, 1, 1]], ..line },
        ),
    ];
    let warps = WARPS.map(|(format, to)| {
        Case::new(format!("warp/large/source/3d/{format}/{to}"), move |trial| warp(trial, format, to))
    });
    let clouds = clouds
        .map(|(name, cloud)| Case::new(format!("sample/large/source/{name}"), move |trial| cloud.run(trial)));
    warps.into_iter().chain(clouds).collect()
}

fn for_device<T>(trial: &Trial, [on_gpu, elsewhere]: [T; 2]) -> T {
    if trial.device.info().kind == DeviceKind::Gpu { on_gpu } else { elsewhere }
}

/// A 3D texture, of 96 MiB on a GPU, and the small grid that it repeats.
fn repeating(trial: &mut Trial, format: Format) -> Check<(SubjectTexture, Grid)> {
    let (shape, period, bytes) = (Shape::D3, [32, 16, 16], format.bytes() as u32);
    let large = for_device(trial, [[1536 / bytes, 256, 256], [96; 3]]);
    let small = random_texels(&mut trial.rng, format, period, Content::Finite);
    let rows = small.bytes.chunks((period[0] * bytes) as usize).collect_vec();
    let row = |(z, y)| rows[(y % period[1] + z % period[2] * period[1]) as usize];
    let bytes = iproduct!(0..large[2], 0..large[1]).map(|at| row(at).repeat((large[0] / period[0]) as usize));
    Ok((trial.device.texture_from(&texture_desc(shape, large, format), &bytes.concat())?, small))
}

/// The oracle samples the small grid. A volume turns mostly about x, and then mostly about y.
fn warp(trial: &mut Trial, format: Format, to: Place) -> Check {
    let (shape, size) = (Shape::D3, [35, 67, 33]);
    let (source, small) = repeating(trial, format)?;
    let (image, sampler) = (trial.image(shape, &[small]), SamplerDesc::linear());
    let repeat = sampler.address(Address::Repeat);
    for axis in [[3.0, -0.5, 0.2], [0.5, 3.0, -0.2]] {
        let turn = Transform::rotation_about(Extent::new(size, 3), axis, trial.rng.uniform(0.3..2.8).into());
        // It stays clear of the edges, where the two sources differ.
        let matrix = turn.then(Transform::translation([30.3, 13.3, 30.3]));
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
        let ((source, _), size) = (repeating(trial, self.format)?, for_device(trial, self.sizes));
        let side = if self.sampler.normalized { 1.0 } else { source.extent().height() as f32 };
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
        let (got, alone) = (sample(size, self.to)?, sample([FEW, 1, 1], Place::Volume)?);
        let mut right = alone.bytes.repeat(got.bytes.len().div_ceil(alone.bytes.len()));
        right.truncate(got.bytes.len());
        got.expect("many samples", &Grid::new(self.format, size, right))
    }
}
