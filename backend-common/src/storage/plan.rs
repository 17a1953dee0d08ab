//! The pure planners that decide from a device's capabilities where a texture lives, and who filters it.

use texelle_core::{
    Address, Encoding, Extent, Filter, Format, Info, Outside, Precision, SamplerDesc, Shape, Storage,
    Support, Usage,
};

use super::mosaic::Mosaic;
use crate::{Capabilities, FormatSet, HardwareAddress, HardwareSampler};

/// Where the texels of a texture live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    /// The texture's format, or what that decodes to if the device has no such blocks.
    pub held: Format,
    /// The image's shape and format; `None` for a buffer.
    pub image: Option<(Shape, Format)>,
    /// How a tight texture lies in that image.
    pub mosaic: Option<Mosaic>,
}

impl Plan {
    fn new(held: Format, image: Option<(Shape, Format)>) -> Self {
        Self { held, image, mosaic: None }
    }

    pub fn buffer(format: Format) -> Self {
        Self::new(format.decompressed(), None)
    }
}

/// Who filters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Filtering {
    /// The kernel, from loads.
    ByLoads,
    /// The hardware alone.
    Direct,
    /// The hardware, at positions that the kernel has addressed.
    Adjusted,
}

impl Capabilities {
    /// The plan of a texture that is not tight, and not too large for an image.
    pub(crate) fn plan(&self, shape: Shape, format: Format) -> Plan {
        let as_layers =
            (shape.is_cube() || shape == Shape::D1Array) && self.formats(shape) == FormatSet::default();
        let shape = if as_layers { Shape::D2Array } else { shape };
        let formats = self.formats(shape);
        if formats.contains(format) {
            return Plan::new(format, Some((shape, format)));
        }
        let held = format.decompressed();
        Plan::new(
            held,
            stand_ins(held).find(|&stored| formats.contains(stored)).map(|stored| (shape, stored)),
        )
    }

    /// The plan of a new texture or chain; `None` for a volume. Kernels decode no blocks, so a buffer holds none.
    pub(crate) fn plan_for(&self, info: &Info) -> Option<Plan> {
        let format = info.element.format().filter(|_| info.storage == Storage::Opaque)?;
        let plan =
            if info.tight { self.plan_mosaic(info, format) } else { Some(self.plan(info.shape, format)) };
        let fits = |plan: &Plan| {
            let extent = plan.mosaic.map_or(Extent::new(info.grid(0), 3), Mosaic::extent);
            plan.image.is_some_and(|(_, stored)| stored.size_of(extent) <= self.most_image_bytes(info.levels))
        };
        Some(plan.filter(fits).unwrap_or(Plan::buffer(format)))
    }

    /// The bytes to allocate for a resource. A volume gets the padding of its last row too, where the hardware could
    /// not filter it without.
    pub(crate) fn allocated_bytes(&self, info: &Info) -> u64 {
        match info.storage {
            Storage::Pitched { row_pitch, .. } if self.pads_last_row && self.buffer_images.is_some() => {
                let padding = row_pitch.saturating_sub(info.element.span(info.grid(0))[0]);
                Some(info.bytes().saturating_add(padding)).filter(|&bytes| bytes <= info.device.limits.bytes)
            }
            _ => None,
        }
        .unwrap_or(info.bytes())
    }

    fn plan_mosaic(&self, info: &Info, format: Format) -> Option<Plan> {
        let (_, stored) = self.plan(Shape::D2, format).image?;
        let flat = matches!(info.shape, Shape::D2 | Shape::D2Array | Shape::D3) && info.levels == 1;
        if !flat || stored.bytes() != format.bytes() {
            return None;
        }
        let mosaic = Mosaic::plan(info.grid(0), stored, info.device.limits.d2, self.max_gather)?;
        let plan = |stored| Plan { held: format, image: Some((Shape::D2, stored)), mosaic: Some(mosaic) };
        // A gather of floats flushes denormals, and only a raw image can be viewed as integers.
        let as_bits = stored == Format::R32Float && !self.raw_images && self.gathers(plan(stored));
        Some(plan(if as_bits { Format::R32Uint } else { stored }))
    }

    /// Whether kernels can load a square of four texels at once.
    pub(crate) fn gathers(&self, plan: Plan) -> bool {
        plan.held.channels() == 1 && plan.mosaic.is_some_and(|mosaic| mosaic.is_within(self.max_gather))
    }

    /// The hardware sampler for a whole texture, or why its filter is done by loads.
    pub(crate) fn filtering(
        &self,
        plan: Plan,
        shape: Shape,
        mips: bool,
        sampler: &SamplerDesc,
    ) -> Result<(Filtering, HardwareSampler), &'static str> {
        let by_hardware = |filter| filter == Filter::Linear || filter == Filter::BSpline && !shape.is_cube();
        let Some((image_shape, stored)) = plan.image else { return Err(NO_IMAGES) };
        if sampler.precision != Precision::Hardware
            || !by_hardware(sampler.mag_filter) && !by_hardware(sampler.min_filter)
        {
            return Err("the hardware has no such filter");
        }
        if stored.encoding() != plan.held.encoding() || !self.filtered.contains(stored) {
            return Err("the hardware does not filter this format within the contract's bound");
        }
        if shape.is_cube() != image_shape.is_cube() {
            return Err("the hardware does not filter cubes");
        }
        let modes = if shape.is_cube() { &[] } else { &sampler.address[..shape.dimensions()] };
        if modes.contains(&Address::MirrorAtCentre)
            || sampler.outside[..modes.len()].iter().any(|&rule| rule != Outside::Extend)
        {
            return Err("the hardware has no such rule for edges");
        }
        if sampler.straight_alpha {
            return Err("the hardware does not weight colour by alpha");
        }
        let all = |mode| modes.iter().all(|&m| m == mode);
        let in_mosaic = plan.mosaic.is_some();
        if in_mosaic && modes.contains(&Address::Repeat) {
            return Err("the hardware cannot repeat a part of an image");
        }
        let (filtering, address) = if all(Address::ClampToEdge) {
            (Filtering::Direct, HardwareAddress::Edge)
        } else if all(Address::ClampToBorder)
            && !in_mosaic
            && sampler.border[..plan.held.channels()].iter().all(|&c| c == 0.0)
        {
            (Filtering::Direct, HardwareAddress::Zero)
        } else if modes.contains(&Address::Repeat) {
            (Filtering::Adjusted, HardwareAddress::Repeat)
        } else {
            (Filtering::Adjusted, HardwareAddress::Edge)
        };
        // The kernel clamps to an edge texel's centre, where the hardware reads a neighbour that is no tap.
        if (filtering == Filtering::Adjusted || in_mosaic)
            && stored.encoding() == Encoding::Float
            && !self.skips_zero_weights
        {
            return Err(
                "under these address modes, the hardware's filter would let in a NaN from beside the taps",
            );
        }
        let normalized = mips || shape.is_cube() || address == HardwareAddress::Repeat;
        Ok((filtering, HardwareSampler { address, normalized }))
    }

    /// The plan by which the hardware could filter a volume in place.
    pub(crate) fn plan_in_place(&self, shape: Shape, format: Format) -> Plan {
        let plan = self.plan(Shape::D2, format);
        let fits = self.buffer_images.is_some() && matches!(shape, Shape::D1 | Shape::D2);
        Plan { image: plan.image.filter(|(_, stored)| fits && stored.bytes() == format.bytes()), ..plan }
    }

    /// Says whether a valid use is native, or how it is emulated.
    #[doc(hidden)]
    pub fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        self.emulation(shape, format, usage).map_or(Support::Native, Support::Emulated)
    }

    fn emulation(&self, shape: Shape, format: Format, usage: Usage) -> Option<&'static str> {
        let (plan, sampler) = match usage {
            Usage::SampleVolume(sampler) => (self.plan_in_place(shape, format), Some(sampler)),
            Usage::SampleMips(_) if self.max_chain_bytes == 0 => return Some(NO_IMAGES),
            Usage::Sample(sampler) | Usage::SampleMips(sampler) => (self.plan(shape, format), Some(sampler)),
            _ => (self.plan(shape, format), None),
        };
        let mips = matches!(usage, Usage::SampleMips(_));
        let storage = match plan.image {
            _ if plan.held != format => Some("the blocks are decoded on the host"),
            None if matches!(usage, Usage::SampleVolume(_)) => {
                Some("the hardware cannot sample such a volume in place")
            }
            None => Some(NO_IMAGES),
            Some((_, stored)) if stored.channels() > format.channels() => {
                Some("it is stored with more channels")
            }
            Some((_, stored)) if stored != format => {
                Some("it is stored as another format with the same bits")
            }
            Some((image_shape, _)) if image_shape == Shape::D2Array && shape != image_shape => {
                Some("it is stored as a 2D array")
            }
            Some(_) if mips && !self.image_objects => Some("each level is an image of its own"),
            Some(_) => None,
        };
        // Exact and nearest samples are loads everywhere, so they are as native as their storage.
        let blends = |s: &SamplerDesc| {
            s.precision == Precision::Hardware && [s.mag_filter, s.min_filter] != [Filter::Nearest; 2]
        };
        let filter =
            sampler.filter(blends).and_then(|sampler| match self.filtering(plan, shape, mips, &sampler) {
                Err(reason) => plan.image.map(|_| reason),
                Ok((Filtering::Adjusted, _)) => {
                    Some("the kernel applies the address modes, and the hardware filters")
                }
                Ok(_) if sampler.anisotropy > 1 => {
                    Some("the kernel takes the anisotropic samples one by one")
                }
                Ok(_)
                    if [sampler.mag_filter, sampler.min_filter]
                        .iter()
                        .any(|filter| !matches!(filter.spline_order(), Some(0 | 1 | 3))) =>
                {
                    Some("the hardware has no such filter")
                }
                Ok(_) if [sampler.mag_filter, sampler.min_filter].contains(&Filter::BSpline) => {
                    Some("a B-spline is several linear fetches")
                }
                Ok(_) => None,
            });
        filter.or(storage)
    }
}

const NO_IMAGES: &str = "the device has no images for it, so it lives in a buffer";

/// The formats that can hold a format's bits, best first: no wider than needed, and then filterable.
fn stand_ins(format: Format) -> impl Iterator<Item = Format> {
    let (channels, bits) =
        if format == Format::Rgb10a2Unorm { (1, 32) } else { (format.channels(), format.bits()) };
    let encodings: &[Encoding] = match format.encoding() {
        _ if format == Format::Rgb10a2Unorm => &[Encoding::Uint],
        Encoding::Srgb => &[Encoding::Srgb, Encoding::Unorm, Encoding::Uint],
        Encoding::Unorm => &[Encoding::Unorm, Encoding::Uint],
        Encoding::Snorm => &[Encoding::Snorm, Encoding::Sint],
        Encoding::Sint => &[Encoding::Sint],
        Encoding::Float => &[Encoding::Float, Encoding::Uint],
        _ => &[Encoding::Uint],
    };
    (channels..=4).flat_map(move |channels| {
        encodings.iter().filter_map(move |&e| Format::from_channels(channels, bits, e))
    })
}

#[cfg(test)]
mod tests {
    use texelle_core::{DeviceInfo, DeviceKind, Levels, TextureDesc};

    use super::*;
    use crate::Syntax;

    fn four_channel_device() -> Capabilities {
        let mut device = Capabilities::new(Syntax::OpenCl, None);
        let plain = |f: Format| !f.is_compressed() && !f.is_bgra() && f.bits() != 10;
        device.formats = [FormatSet::of(|f| {
            plain(f) && f.channels() == 4 && !matches!(f.encoding(), Encoding::Snorm | Encoding::Srgb)
        }); 7];
        device.set_formats(Shape::Cube, FormatSet::default());
        device.filtered = FormatSet::of(|f| !f.is_integer());
        device
    }

    #[test]
    fn the_formats_that_opencl_guarantees_hold_every_other() {
        let device = four_channel_device();
        for &format in Format::ALL {
            let plan = device.plan(Shape::Cube, format);
            let (shape, stored) = plan.image.unwrap();
            assert_eq!(shape, Shape::D2Array);
            assert!(stored.bytes() >= plan.held.bytes(), "{format} in {stored}");
        }
        assert_eq!(device.plan(Shape::D2, Format::Rg8Snorm).image, Some((Shape::D2, Format::Rgba8Sint)));
    }

    #[test]
    fn a_buffer_holds_a_chain_that_is_tight_or_too_large_for_an_image_and_holds_it_decoded() {
        let mut device = Capabilities::new(Syntax::Cuda, None);
        (device.formats, device.max_chain_bytes) = ([FormatSet::of(|_| true); 7], 64);
        let host = DeviceInfo::new("host", "", "", DeviceKind::Cpu).into();
        let plan = |desc: TextureDesc| device.plan_for(&Info::texture(&host, &desc, Levels::Full).unwrap());
        let (blocks, plain) = (Format::Bc7RgbaUnorm, Format::Rgba8Unorm);
        let in_image = |format| Some(Plan::new(format, Some((Shape::D2, format))));
        let in_buffer = Some(Plan::buffer(plain));
        assert_eq!(plan(TextureDesc::d2(8, 8, blocks)), in_image(blocks));
        assert_eq!(plan(TextureDesc::d2(8, 9, blocks)), in_buffer);
        assert_eq!(plan(TextureDesc::d2(4, 4, plain)), in_image(plain));
        assert_eq!(plan(TextureDesc::d2(4, 4, plain).tight()), in_buffer);
    }

    #[test]
    fn a_tight_volume_is_a_mosaic_that_the_hardware_filters_unless_it_repeats() {
        let host = DeviceInfo::new("host", "", "", DeviceKind::Cpu).into();
        let plan = |syntax, format| {
            let mut device = Capabilities::new(syntax, None);
            (device.formats, device.filtered) = ([FormatSet::of(|_| true); 7], FormatSet::of(|_| true));
            device.describe_nvidia_gpu();
            let desc = TextureDesc::d3(500, 500, 500, format).tight();
            let plan = device.plan_for(&Info::texture(&host, &desc, Levels::Count(1)).unwrap()).unwrap();
            let filters =
                |address| device.filtering(plan, Shape::D3, false, &SamplerDesc::linear().address(address));
            assert!(plan.mosaic.is_some() && filters(Address::Repeat).is_err());
            (plan.image.unwrap(), filters(Address::ClampToEdge).is_ok(), device.gathers(plan))
        };
        assert_eq!(plan(Syntax::Cuda, Format::R32Float), ((Shape::D2, Format::R32Float), true, true));
        assert_eq!(plan(Syntax::Cuda, Format::Rg8Unorm), ((Shape::D2, Format::Rg8Unorm), true, false));
        assert_eq!(plan(Syntax::OpenCl, Format::R16Float), ((Shape::D2, Format::R16Float), true, true));
        assert_eq!(plan(Syntax::OpenCl, Format::R32Float), ((Shape::D2, Format::R32Uint), false, true));
    }

    #[test]
    fn floats_are_addressed_around_the_hardware_only_if_it_skips_zero_weights() {
        let (mut device, edge) = (four_channel_device(), SamplerDesc::linear());
        let filtering = |device: &Capabilities, format, sampler| {
            device
                .filtering(device.plan(Shape::D2, format), Shape::D2, false, &sampler)
                .ok()
                .map(|(how, _)| how)
        };
        let mirror = edge.address(Address::MirrorRepeat);
        assert_eq!(filtering(&device, Format::Rgba32Float, edge), Some(Filtering::Direct));
        assert_eq!(filtering(&device, Format::Rgba32Float, mirror), None);
        assert_eq!(filtering(&device, Format::Rgba8Unorm, mirror), Some(Filtering::Adjusted));
        device.skips_zero_weights = true;
        assert_eq!(filtering(&device, Format::Rgba32Float, mirror), Some(Filtering::Adjusted));
    }

    #[test]
    fn support_says_what_is_emulated() {
        let (device, linear) = (four_channel_device(), SamplerDesc::linear());
        let support = |format, sampler| device.support(Shape::D2, format, Usage::Sample(sampler));
        assert_eq!(support(Format::Rgba8Unorm, linear), Support::Native);
        assert_eq!(support(Format::Rgba8Unorm, linear.address(Address::ClampToBorder)), Support::Native);
        assert_ne!(
            support(Format::Rgba8Unorm, linear.address(Address::ClampToBorder).border([1.0; 4])),
            Support::Native
        );
        assert_ne!(support(Format::Rgba8UnormSrgb, linear), Support::Native);
        assert_ne!(support(Format::R8Unorm, linear), Support::Native);
    }
}
