//! Every workload's name, and its size on a GPU.

use anyhow::Result;
use texelle::Format::{R16Sint, R32Float, Rgba8Unorm, Rgba8UnormSrgb};
use texelle::{Extent, Filter, Levels, SamplerDesc};

use super::kernels::{launch, ray_march, varying_lod};
use super::mips::{generate, prefilter};
use super::resources::{memory, start};
use super::row::Row;
use super::sampling::Motion::{Double, Halve, Turn};
use super::sampling::{gradient, points, resize, warp};
use super::timing::Bench;
use super::transfers::Direction::{In, Out};
use super::transfers::{copy_box, fill_box, pageable, pinned, small_upload, texture_copy};

pub type Workload = (&'static str, fn(&Bench) -> Result<Row>);

const LINEAR: SamplerDesc = SamplerDesc::linear();
const CUBIC: SamplerDesc = SamplerDesc::new(Filter::BSpline);

const fn square(side: u32) -> Extent {
    Extent::d2(side, side)
}

const fn cube(side: u32) -> Extent {
    Extent::d3(side, side, side)
}

const IMAGE: Extent = square(8192);
const VOLUME: Extent = cube(512);
/// As many texels as [`VOLUME`].
const SHEET: Extent = Extent::d2(16384, 8192);

// Sizes that people have: a brain template, a brain MRI, a CT scan, a video frame and a phone's photo.
const TEMPLATE: Extent = Extent::d3(181, 217, 181);
const MRI: Extent = Extent::d3(240, 240, 155);
const CT: Extent = Extent::d3(512, 512, 301);
const FRAME: Extent = Extent::d2(1920, 1080);
const PHOTO: Extent = Extent::d2(4032, 3024);

pub const WORKLOADS: &[Workload] = &[
    ("rotate/template-exact", |b| warp(b, TEMPLATE, R32Float, Turn(30.0), LINEAR.exact())),
    ("rotate/template-i16-exact", |b| warp(b, TEMPLATE, R16Sint, Turn(30.0), LINEAR.exact())),
    ("rotate/mri-exact", |b| warp(b, MRI, R32Float, Turn(30.0), LINEAR.exact())),
    ("rotate/mri-i16-exact", |b| warp(b, MRI, R16Sint, Turn(30.0), LINEAR.exact())),
    ("rotate/ct-exact", |b| warp(b, CT, R32Float, Turn(30.0), LINEAR.exact())),
    ("rotate/ct-i16-exact", |b| warp(b, CT, R16Sint, Turn(30.0), LINEAR.exact())),
    ("rotate/frame-exact", |b| warp(b, FRAME, Rgba8Unorm, Turn(30.0), LINEAR.exact())),
    ("rotate/photo-exact", |b| warp(b, PHOTO, Rgba8Unorm, Turn(30.0), LINEAR.exact())),
    ("rotate3d/linear", |b| warp(b, VOLUME, R32Float, Turn(30.0), LINEAR)),
    ("rotate3d/linear-exact", |b| warp(b, VOLUME, R32Float, Turn(30.0), LINEAR.exact())),
    ("rotate3d/cubic", |b| warp(b, VOLUME, R32Float, Turn(30.0), CUBIC)),
    ("rotate3d/cubic-exact", |b| warp(b, VOLUME, R32Float, Turn(30.0), CUBIC.exact())),
    ("rotate2d/linear", |b| warp(b, IMAGE, Rgba8Unorm, Turn(30.0), LINEAR)),
    ("rotate2d/linear-exact", |b| warp(b, IMAGE, Rgba8Unorm, Turn(30.0), LINEAR.exact())),
    ("warp3d/identity", |b| warp(b, VOLUME, R32Float, Turn(0.0), LINEAR)),
    ("warp3d/small-rotation", |b| warp(b, VOLUME, R32Float, Turn(2.0), LINEAR)),
    ("warp3d/halve", |b| warp(b, VOLUME, R32Float, Halve, LINEAR)),
    ("warp3d/double", |b| warp(b, VOLUME, R32Float, Double, LINEAR)),
    ("warp2d/identity", |b| warp(b, IMAGE, Rgba8Unorm, Turn(0.0), LINEAR)),
    ("warp2d/small-rotation", |b| warp(b, IMAGE, Rgba8Unorm, Turn(2.0), LINEAR)),
    ("warp2d/halve", |b| warp(b, IMAGE, Rgba8Unorm, Halve, LINEAR)),
    ("warp2d/double", |b| warp(b, IMAGE, Rgba8Unorm, Double, LINEAR)),
    ("resize/ct", |b| resize(b, CT, Extent::d3(400, 400, 452), LINEAR.exact())),
    ("gradient/mri", |b| gradient(b, MRI, LINEAR.exact())),
    ("growth/256", |b| warp(b, cube(256), R32Float, Turn(30.0), LINEAR)),
    ("growth/512", |b| warp(b, cube(512), R32Float, Turn(30.0), LINEAR)),
    ("growth/1024", |b| warp(b, cube(1024), R32Float, Turn(30.0), LINEAR)),
    ("points/linear", |b| points(b, VOLUME, 1 << 24, LINEAR)),
    ("points/linear-exact", |b| points(b, VOLUME, 1 << 24, LINEAR.exact())),
    ("prefilter", |b| prefilter(b, VOLUME)),
    ("mips/16384", |b| generate(b, square(16384), Rgba8Unorm)),
    ("mips/4096", |b| generate(b, square(4096), Rgba8Unorm)),
    ("mips/4095", |b| generate(b, square(4095), Rgba8Unorm)),
    ("mips/4096-srgb", |b| generate(b, square(4096), Rgba8UnormSrgb)),
    ("mips/3d", |b| generate(b, VOLUME, R32Float)),
    ("copy/to-texture-2d", |b| texture_copy(b, SHEET, In)),
    ("copy/to-texture-3d", |b| texture_copy(b, VOLUME, In)),
    ("copy/from-texture-2d", |b| texture_copy(b, SHEET, Out)),
    ("copy/from-texture-3d", |b| texture_copy(b, VOLUME, Out)),
    ("copy/thin-box", |b| copy_box(b, VOLUME)),
    ("fill/thin-box", |b| fill_box(b, VOLUME)),
    ("upload/pageable", |b| pageable(b, VOLUME, In)),
    ("upload/pinned", |b| pinned(b, Extent::d3(512, 512, 128), In)),
    ("upload/small", |b| small_upload(b, Extent::d1(1024))),
    ("download/pageable", |b| pageable(b, VOLUME, Out)),
    ("download/pinned", |b| pinned(b, Extent::d3(512, 512, 128), Out)),
    ("kernel/ray-march", |b| ray_march(b, VOLUME)),
    ("kernel/smooth-lod", |b| varying_lod(b, square(4096))),
    ("kernel/launch", launch),
    ("memory/2d", |b| memory(b, square(2048), Rgba8Unorm, Levels::Count(1))),
    ("memory/3d", |b| memory(b, cube(500), R32Float, Levels::Count(1))),
    ("memory/3d-whole-tiles", |b| memory(b, VOLUME, R32Float, Levels::Count(1))),
    ("memory/3d-thin", |b| memory(b, Extent::d3(2048, 2048, 17), R32Float, Levels::Count(1))),
    ("memory/3d-small", |b| memory(b, cube(162), R32Float, Levels::Count(1))),
    ("memory/mips", |b| memory(b, square(4096), Rgba8Unorm, Levels::Full)),
    ("start", start),
];
