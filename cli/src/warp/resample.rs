//! The library calls that resample one frame.

use std::ops::ControlFlow;

use anyhow::Result;
use texelle::backend::zeroed;
use texelle::files::{Frame, Header, Texel};
use texelle::{
    AnyDevice, Device, Encoding, Extent, Filter, HostMap, Map, Resize, SamplerDesc, Scalar, TextureDesc,
    TiledWarp, Transform,
};

use crate::device::or_on_cpu;
use crate::mips;
use crate::progress::{Interruptible, Progress, check_signal};
use crate::terminal::{note, require};

/// Where each texel of a result comes from.
pub enum Method {
    Resize(Resize),
    /// The field is added to where the matrix takes each texel.
    Warp {
        matrix: Transform,
        field: Option<Box<Frame>>,
    },
}

impl From<Transform> for Method {
    fn from(matrix: Transform) -> Self {
        Self::Warp { matrix, field: None }
    }
}

pub struct Resampler {
    pub device: AnyDevice,
    pub sampler: SamplerDesc,
    /// Whether a B-spline is to pass through the texels, rather than smooth them.
    pub prefilter: bool,
    pub mips: bool,
    pub memory: Option<u64>,
}

impl Resampler {
    /// The source at another extent, as such texels.
    pub fn run(&self, source: &Frame, method: &Method, extent: Extent, texel: Texel) -> Result<Frame> {
        let result = source.header().resampled(extent, None).with_texel(texel);
        // Every device would compute the same levels, so the CPU backend does it, where no budget applies.
        let source = match self.mips {
            true => {
                mips::with_levels(&texelle::open("cpu")?, source, self.sampler.mag_filter == Filter::Label)?
            }
            false => source.level(0)?,
        };
        // A texture's spline is `f32`, which does not hold every integer of 32 bits.
        let (stored, makes_spline) =
            (source.header().texel, self.prefilter && matches!(method, Method::Warp { .. }));
        let loses_digits =
            makes_spline && stored.is_integer() && stored.scalar().bytes() == 4 && texel.is_integer();
        match source.header().desc().zip(result.desc()).filter(|_| !loses_digits) {
            Some((from, to)) => {
                let texels =
                    or_on_cpu(&self.device, |device| self.in_tiles(device, &source, &from, method, &to))?;
                Ok(Frame::new(result, vec![texels])?)
            }
            None => self.in_place(&source, method, result),
        }
    }

    /// Resamples textures on the device, in tiles if they are too large for it or for the budget.
    fn in_tiles(
        &self,
        device: &AnyDevice,
        source: &Frame,
        from: &TextureDesc,
        method: &Method,
        to: &TextureDesc,
    ) -> Result<Vec<u8>> {
        let field = floats_of(method, Scalar::F32)?;
        let map =
            match (method, field.as_ref().and_then(|field| Some((field.header().texel.format()?, field)))) {
                (Method::Resize(resize), _) => HostMap::from(&resize.prefilter(self.prefilter)),
                (Method::Warp { matrix, .. }, None) => matrix.into(),
                (Method::Warp { matrix, .. }, Some((format, field))) => {
                    HostMap::from(matrix).with_field(format, field.as_bytes())
                }
            };
        let levels =
            (1..source.header().levels).map(|level| source.level(level)).collect::<Result<Vec<_>, _>>()?;
        let mut warp = TiledWarp::new(from, source.as_bytes(), &self.sampler, map)
            .mips(levels.iter().map(Frame::as_bytes));
        if self.prefilter {
            warp = warp.prefiltered();
        }
        let (progress, mut interruptible) =
            ((source.header().frames == 1).then(|| Progress::new("warping")), None);
        let warp = warp.progress(|done, total| {
            // A warp in one piece cannot stop midway, so Ctrl-C must stay free to end the process.
            if done == 0 || done == total {
                return ControlFlow::Continue(());
            }
            progress.iter().for_each(|progress| progress.set(done, total));
            interruptible.get_or_insert_with(Interruptible::new);
            check_signal()
        });
        let mut texels = zeroed::<u8>(Header::of_texture(to, 1).frame_bytes())?;
        self.memory.into_iter().fold(warp, TiledWarp::memory).run(device, to, &mut texels)?;
        Ok(texels)
    }

    /// Resamples what no texture holds on the CPU backend, which reads and writes it where it lies.
    fn in_place(&self, source: &Frame, method: &Method, result: Header) -> Result<Frame> {
        let (header, sampler, cpu) = (source.header(), &self.sampler, texelle::open("cpu")?);
        require!(!self.mips, "mip levels are textures, which cannot hold {}", result.texel);
        if !matches!(self.device, AnyDevice::Cpu(_)) {
            note(format_args!(
                "the CPU stands in for {}, since no texture holds such numbers",
                self.device.info().id
            ));
        }
        let source = match header.texel.encoding() {
            Encoding::Uint | Encoding::Sint | Encoding::Float => source.decompressed()?,
            _ => source.converted(Texel::numbers(Scalar::F32, header.texel.channels()), &header.metadata)?,
        };
        let (field, _progress) =
            (floats_of(method, Scalar::F64)?, (header.frames == 1).then(|| Progress::new("warping")));
        Ok(Frame::from_view(result, |to| {
            source.with_view(|from| match method {
                Method::Resize(resize) => {
                    cpu.resize_with(from, sampler, &resize.prefilter(self.prefilter), to)
                }
                Method::Warp { matrix, .. } => {
                    let warp = |map: Map<'_>| match self.prefilter {
                        true => cpu.warp(&cpu.prefilter(from, sampler)?, sampler, map, to),
                        false => cpu.warp(from, sampler, map, to),
                    };
                    match &field {
                        Some(field) => field.with_view(|field| warp(Map::from(matrix).with_field(field))),
                        None => warp(matrix.into()),
                    }
                }
            })
        })?)
    }
}

/// The method's field, as `f32` if it is that already, and else as `scalar`.
fn floats_of(method: &Method, scalar: Scalar) -> Result<Option<Frame>> {
    let Method::Warp { field: Some(field), .. } = method else { return Ok(None) };
    let Header { texel, metadata, .. } = field.header();
    let scalar = if texel.scalar() == Scalar::F32 { Scalar::F32 } else { scalar };
    Ok(Some(field.converted(Texel::numbers(scalar, texel.channels()), metadata)?))
}
