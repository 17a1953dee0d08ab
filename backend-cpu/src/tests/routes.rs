//! Kernels in AVX2, warps along the axes and copies, beside the plain route.

use texelle_core::backend::Frame;

use super::*;
use crate::CpuDevice;

#[derive(Debug)]
struct Case {
    desc: TextureDesc,
    levels: u32,
    /// The padding and origin of a frame.
    frame: Option<(u32, u32)>,
    sampler: SamplerDesc,
    target: Format,
    /// How far positions stray from the source's centre, in its sizes.
    spread: f64,
    seed: u64,
}

fn case() -> impl Strategy<Value = Case> {
    use Format::*;
    let any_format =
        || select(Format::ALL.iter().copied().filter(|format| !format.is_compressed()).collect::<Vec<_>>());
    let common = [
        R8Unorm,
        Rg8Uint,
        Rgb8Unorm,
        Rgba8Unorm,
        Bgra8Unorm,
        Bgra8UnormSrgb,
        R16Unorm,
        R16Snorm,
        R16Float,
        R32Sint,
        R32Float,
    ];
    let format = prop_oneof![1 => any_format(), 3 => select(common.to_vec())];
    let shape = select(&[Shape::D1, Shape::D2, Shape::D2, Shape::D3, Shape::D1Array, Shape::D2Array][..]);
    let source = (
        shape,
        [1..50u32, 1..20, 1..12],
        format,
        select(&[1, 1, 1, 9][..]),
        prop::option::weighted(0.2, (0..3u32, 0..5u32)),
    );
    let target = prop_oneof![3 => Just(None), 1 => Just(Some(Rgba32Float)), 1 => any_format().prop_map(Some)];
    (source, sampler(), target, select(&[0.15, 0.15, 0.7, 3.0, 1e9][..]), any::<u64>()).prop_map(
        |((shape, size, format, levels, frame), sampler, target, spread, seed)| {
            let (extent, layers) =
                (Extent::new(size, shape.dimensions()), if shape.is_array() { 3 } else { 1 });
            let desc = TextureDesc::with_shape(shape, extent, layers, format);
            let frame = frame.filter(|_| levels == 1);
            Case { desc, levels, frame, sampler, target: target.unwrap_or(format), spread, seed }
        },
    )
}

impl Case {
    fn plain(extent: Extent, format: Format, sampler: SamplerDesc) -> Self {
        Self {
            desc: TextureDesc::new(extent, format),
            levels: 1,
            frame: None,
            sampler,
            target: format,
            spread: 0.0,
            seed: 1,
        }
    }

    fn compare(
        &self,
        size: [u32; 3],
        work: impl Fn(&CpuDevice, Source<'_>, &mut Noise, Output<'_>) -> Result<()>,
    ) {
        let (device, extent, mut noise) = (CpuDevice::new(), self.desc.extent, Noise(self.seed));
        let chain = device.mip_chain(&self.desc, Levels::Count(self.levels)).unwrap();
        for level in (0..chain.levels()).map(|level| chain.level(level).unwrap()) {
            let texels = level.extent().count() as usize * level.layers() as usize;
            level.write(&noise.bytes(texels * self.desc.format.bytes())).unwrap();
        }
        let frame = self.frame.map(|(padding, origin)| {
            let on_axes = |n| array::from_fn(|axis| if axis < extent.dimensions() { n } else { 0 });
            let mut frame = Frame::new(Extent::new(extent.to_array().map(|n| n + 5), extent.dimensions()));
            (frame.padding, frame.origin) = (on_axes(padding), on_axes(origin));
            frame
        });
        let source =
            frame.as_ref().map_or(Source::from(&chain), |frame| Source::from(&chain).in_frame(frame));
        same_by_all_routes(self.target, || {
            let mut target = device.volume(Extent::new(size, 3), self.target)?;
            work(&device, source, &mut Noise(!self.seed), (&mut target).into())?;
            target.to_vec()
        });
    }

    fn compare_warps(&self, size: [u32; 3], transform: impl Fn(&mut Noise) -> Transform) {
        self.compare(size, |device, source, noise, to| {
            let transform = transform(noise);
            device.warp(
                source,
                &device.sampler(&self.sampler)?,
                Map::from(&transform).at([self.seed as u32 % 2; 3]),
                to,
            )
        });
    }
}

#[test]
fn scaling_across_tiles() {
    use {Address::*, Filter::*, Format::*};
    let cases = [
        (Extent::d2(300, 90), [530, 9, 1], Rgb8Unorm, Linear, ClampToEdge),
        (Extent::d2(20, 290), [13, 131, 1], Rg16Float, CatmullRom, ClampToBorder),
        (Extent::d2(700, 5), [2061, 3, 1], Rgba8Unorm, Linear, MirrorAtCentre),
        (Extent::d2(1100, 4), [1100, 4, 1], Rgba8UnormSrgb, Quintic, Repeat),
        (Extent::d3(100, 7, 9), [260, 5, 4], R32Float, Linear, MirrorRepeat),
        (Extent::d3(8, 20, 68), [4, 35, 34], R16Sint, BSpline, ClampToBorder),
    ];
    for (extent, size, format, filter, address) in cases {
        let scale = Transform::scale(array::from_fn(|axis| {
            f64::from(extent.to_array()[axis]) / f64::from(size[axis])
        }));
        Case::plain(extent, format, SamplerDesc::new(filter).address(address)).compare_warps(size, |_| scale);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    /// Rows of the target straddle patches.
    #[test]
    fn warps(case in case()) {
        let size = [37, 5, 2];
        case.compare_warps(size, |noise| noise.transform(case.desc.extent.to_array(), size, case.spread));
    }

    #[test]
    fn points(case in case(), slope in prop::option::weighted(0.3, 0..3usize)) {
        const COUNT: u32 = 150;
        let (shape, extent) = (case.desc.shape, case.desc.extent.to_array());
        let length = shape.dimensions() + usize::from(shape.is_array());
        case.compare([COUNT, 1, 1], |device, source, noise, to| {
            let records: Vec<f32> = (0..length * COUNT as usize).map(|i| match i % length {
                _ if case.spread > 1.0 && noise.byte() == 0 => f32::NAN,
                axis if axis >= shape.dimensions() => noise.within(4.0) as f32,
                axis => (f64::from(extent[axis]) / 2.0 + noise.within(f64::from(extent[axis]) * case.spread)) as f32,
            }).collect();
            let points = Points::from(&records).lod(noise.within(2.0) as f32);
            let points = slope.map_or(points, |axis| points.derivative(Axis::ALL[axis % shape.dimensions()]));
            device.sample(source, &device.sampler(&case.sampler)?, points, to)
        });
    }
}
