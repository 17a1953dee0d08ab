//! Arrays of plain numbers, which NPY, NRRD, NIfTI and TIFF all hold.

use std::io::Read;

use bytemuck::pod_read_unaligned;
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Extent, Format, TextureDesc, f16};

use crate::HostTexture;
use crate::error::{Step, ensure, invalid, unsupported};
use crate::input::{Bytes, Input, discard, expect_end, grow};
use crate::read::Job;

/// The type of a number in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
}

use Scalar::*;

impl Scalar {
    pub const ALL: [Self; 11] = [U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64];

    /// The type of a channel's codes, in an uncompressed format of whole bytes.
    pub fn of(format: Format) -> Self {
        let encoding = match format.encoding() {
            Encoding::Float => Encoding::Float,
            Encoding::Snorm | Encoding::Sint => Encoding::Sint,
            _ => Encoding::Uint,
        };
        Self::new(encoding, format.bits()).unwrap_or(U16)
    }

    pub fn new(encoding: Encoding, bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| (scalar.encoding(), scalar.bits()) == (encoding, bits))
    }

    pub const fn bytes(self) -> usize {
        match self {
            U8 | I8 => 1,
            U16 | I16 | F16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub const fn encoding(self) -> Encoding {
        match self {
            U8 | U16 | U32 | U64 => Encoding::Uint,
            I8 | I16 | I32 | I64 => Encoding::Sint,
            F16 | F32 | F64 => Encoding::Float,
        }
    }

    /// NumPy's name, such as `uint8`.
    pub fn name(self) -> String {
        let family = match self.encoding() {
            Encoding::Uint => "uint",
            Encoding::Sint => "int",
            _ => "float",
        };
        format!("{family}{}", self.bits())
    }

    #[inline]
    pub fn value(self, bytes: &[u8]) -> f64 {
        match self {
            U8 => bytes[0].into(),
            I8 => (bytes[0] as i8).into(),
            U16 => pod_read_unaligned::<u16>(bytes).into(),
            I16 => pod_read_unaligned::<i16>(bytes).into(),
            U32 => pod_read_unaligned::<u32>(bytes).into(),
            I32 => pod_read_unaligned::<i32>(bytes).into(),
            U64 => pod_read_unaligned::<u64>(bytes) as f64,
            I64 => pod_read_unaligned::<i64>(bytes) as f64,
            F16 => pod_read_unaligned::<f16>(bytes).into(),
            F32 => pod_read_unaligned::<f32>(bytes).into(),
            F64 => pod_read_unaligned(bytes),
        }
    }
}

/// Where an array's bytes come from.
pub enum Stream<'a> {
    /// A file, whose length is known.
    Plain(&'a mut Input),
    /// A decoder, which must end where the array does.
    Packed(Box<dyn Read + 'a>),
}

impl Stream<'_> {
    pub fn reader(&mut self) -> &mut dyn Read {
        match self {
            Self::Plain(input) => &mut input.reader,
            Self::Packed(stream) => stream,
        }
    }

    pub fn skip(&mut self, bytes: u64) -> Step<()> {
        match self {
            _ if bytes == 0 => Ok(()),
            Self::Plain(input) if bytes > 1 << 16 => input.skip(bytes),
            _ => discard(self.reader(), bytes),
        }
    }
}

/// An array as a header describes it.
pub struct Layout {
    /// The length of each axis, fastest first.
    pub sizes: Vec<u64>,
    pub scalar: Scalar,
    pub big_endian: bool,
    /// The slope and intercept that turn the numbers into `f32` values.
    pub scale: Option<[f64; 2]>,
    /// The axis that counts frames, of which one is read.
    pub frame_axis: Option<usize>,
}

impl Layout {
    pub fn new(sizes: Vec<u64>, scalar: Scalar, big_endian: bool) -> Self {
        Self { sizes, scalar, big_endian, scale: None, frame_axis: None }
    }

    /// The bytes of all frames, as they are stored.
    pub fn stored_bytes(&self) -> Step<u64> {
        let bytes = product(&self.sizes).saturating_mul(self.scalar.bytes() as u64);
        ensure!(bytes <= i64::MAX as u64, "its sizes {:?} overflow: no memory could hold them", self.sizes);
        Ok(bytes)
    }

    /// Reads one frame, little-endian, in a type that a texture can hold. The frame's axis has length 1.
    pub fn read(&self, mut stream: Stream<'_>, job: &mut Job<'_>) -> Step<Array> {
        let (stored, mut sizes) = (self.stored_bytes()?, self.sizes.clone());
        let (frame, frames, split) = match self.frame_axis {
            Some(axis) => {
                (job.pick_frame(sizes[axis], "frame")?, std::mem::replace(&mut sizes[axis], 1), axis)
            }
            None => (0, 1, sizes.len()),
        };
        let mut narrower = Narrower::new(self.scalar, self.scale, product(&sizes));
        if let Stream::Plain(input) = &mut stream {
            input.expect(stored)?;
        }
        job.allow(narrower.total)?;

        let (run, runs) = (product(&sizes[..split]) * self.scalar.bytes() as u64, product(&sizes[split..]));
        if let Stream::Plain(input) = &mut stream {
            if runs == 1 && !self.big_endian && narrower.is_idle() {
                input.skip(frame * run)?;
                return Ok(Array { sizes, scalar: self.scalar, bytes: input.bytes(run, job.options)? });
            }
            grow(&mut narrower.bytes, narrower.total as usize, narrower.total)?;
        }
        let mut chunk = vec![0; run.min(1 << 16) as usize];
        for _ in 0..runs {
            stream.skip(frame * run)?;
            for start in (0..run).step_by(1 << 16) {
                let chunk = &mut chunk[..(run - start).min(1 << 16) as usize];
                stream.reader().read_exact(chunk)?;
                if self.big_endian {
                    swap_bytes(chunk, self.scalar.bytes());
                }
                narrower.push(chunk)?;
            }
            stream.skip((frames - 1 - frame) * run)?;
        }
        if let Stream::Packed(stream) = &mut stream {
            expect_end(stream)?;
        }
        Ok(narrower.finish(sizes, job))
    }
}

/// Collects numbers in a type of at most 32 bits, without ever holding all the wide ones.
pub struct Narrower {
    from: Scalar,
    to: Scalar,
    scale: Option<[f64; 2]>,
    bytes: Vec<u8>,
    /// The bytes that all the numbers will take.
    pub total: u64,
    overflows: u64,
}

impl Narrower {
    pub fn new(from: Scalar, scale: Option<[f64; 2]>, count: u64) -> Self {
        let to = match from {
            _ if scale.is_some() => F32,
            U64 => U32,
            I64 => I32,
            F64 => F32,
            narrow => narrow,
        };
        Self {
            from,
            to,
            scale,
            bytes: Vec::new(),
            total: count.saturating_mul(to.bytes() as u64),
            overflows: 0,
        }
    }

    fn is_idle(&self) -> bool {
        self.from == self.to && self.scale.is_none_or(|scale| scale == [1.0, 0.0])
    }

    pub fn push(&mut self, numbers: &[u8]) -> Step<()> {
        grow(&mut self.bytes, numbers.len() / self.from.bytes() * self.to.bytes(), self.total)?;
        if self.is_idle() {
            self.bytes.extend_from_slice(numbers);
            return Ok(());
        }
        for number in numbers.chunks_exact(self.from.bytes()) {
            let value = self.from.value(number);
            let value = self.scale.map_or(value, |[slope, intercept]| value * slope + intercept);
            // A 64-bit integer that fits 32 bits is its own low half.
            if self.to != F32 && self.to.value(&number[..4]) == value {
                self.bytes.extend_from_slice(&number[..4]);
                continue;
            }
            if self.to != F32 {
                for earlier in self.bytes.as_chunks_mut::<4>().0 {
                    *earlier = (self.to.value(earlier) as f32).to_le_bytes();
                }
                self.to = F32;
            }
            self.overflows += u64::from(value.is_finite() && (value as f32).is_infinite());
            self.bytes.extend_from_slice(&(value as f32).to_le_bytes());
        }
        Ok(())
    }

    pub fn finish(self, sizes: Vec<u64>, job: &mut Job<'_>) -> Array {
        let (from, to) = (self.from.name(), self.to.name());
        match (self.scale, self.to) {
            (Some([slope, intercept]), _) if [slope, intercept] != [1.0, 0.0] => {
                job.note(format!("its {from} values are scaled to {to}, as value × {slope} + {intercept}"));
            }
            _ if self.from.bytes() < 8 => {}
            (_, F32) => {
                job.note(format!("its {from} values are converted to {to}, which keeps about 7 digits"))
            }
            _ => job.note(format!("its {from} values are converted to {to}, which holds them all")),
        }
        if self.overflows > 0 {
            job.note(format!("{} of its values are too large for {to}, and became infinite", self.overflows));
        }
        Array { sizes, scalar: self.to, bytes: self.bytes.into() }
    }
}

/// Little-endian numbers in memory.
pub struct Array {
    /// The length of each axis, fastest first.
    pub sizes: Vec<u64>,
    pub scalar: Scalar,
    pub bytes: Bytes,
}

impl Array {
    /// The array whose axes are these of its own, fastest first. An axis of length 1 may be left out.
    pub fn permuted(self, order: &[usize]) -> Step<Self> {
        let (sizes, item) = (order.iter().map(|&axis| self.sizes[axis]).collect(), self.scalar.bytes());
        let long: Vec<usize> = order.iter().copied().filter(|&axis| self.sizes[axis] > 1).collect();
        if long.is_sorted() || self.bytes.is_empty() {
            return Ok(Self { sizes, ..self });
        }
        let axis = |&axis: &usize| (self.sizes[axis] as usize, product(&self.sizes[..axis]) as usize * item);
        let axes: Vec<(usize, usize)> = long.iter().map(axis).collect();
        let mut bytes = zeroed::<u8>(self.bytes.len() as u64)?;
        match item {
            1 => gather::<1>(&self.bytes, &mut bytes, &axes),
            2 => gather::<2>(&self.bytes, &mut bytes, &axes),
            _ => gather::<4>(&self.bytes, &mut bytes, &axes),
        }
        Ok(Self { sizes, bytes: bytes.into(), ..self })
    }

    /// The texture of numbers in their own units. With `channels`, the fastest axis holds those.
    pub fn into_texture(self, channels: bool) -> Step<HostTexture> {
        let (channels, axes) = split_channels(&self.sizes, channels)?;
        let format = Format::from_channels(channels, self.scalar.bits(), self.scalar.encoding());
        let format = format.ok_or_else(|| unsupported!("no texture holds {} values", self.scalar.name()))?;
        Ok(HostTexture::from_levels(TextureDesc::new(axes, format), vec![self.bytes])?)
    }
}

/// The channel count and the extent of an array with these sizes, fastest first, if a texture can hold it.
pub fn split_channels(sizes: &[u64], channels: bool) -> Step<(usize, Extent)> {
    let (channels, axes) = match sizes {
        [count, axes @ ..] if channels => (*count, axes),
        _ => (1, sizes),
    };
    if !(1..=4).contains(&channels) {
        return Err(unsupported!("it has {channels} channels, and a texture has 1 to 4"));
    }
    if !(1..=3).contains(&axes.len()) {
        let hint = if sizes.len() == 4 && sizes[0] <= 4 {
            "; if one holds channels, give the `channels` option"
        } else {
            ""
        };
        return Err(unsupported!("it has {} axes, and a texture has 1 to 3{hint}", axes.len()));
    }
    let (mut size, most) = ([1; 3], Extent::MAX_AXIS);
    for (to, &n) in size.iter_mut().zip(axes) {
        let fits = u32::try_from(n).ok().filter(|n| (1..=most).contains(n));
        *to =
            fits.ok_or_else(|| invalid!("it has an axis of size {n}, outside the limits of 1 to {most}"))?;
    }
    Ok((channels as usize, Extent::new(size, axes.len())))
}

/// Fills `to` in order from items of `N` bytes that lie along `axes`: lengths and strides, fastest first.
fn gather<const N: usize>(from: &[u8], to: &mut [u8], axes: &[(usize, usize)]) {
    match *axes {
        [] => {}
        [(_, stride)] => {
            for (to, from) in to.chunks_exact_mut(N).zip(from.chunks(stride)) {
                to.copy_from_slice(&from[..N]);
            }
        }
        [ref faster @ .., (length, stride)] => {
            let part = to.len() / length;
            for (index, to) in to.chunks_exact_mut(part).enumerate() {
                gather::<N>(&from[index * stride..], to, faster);
            }
        }
    }
}

/// The product, or `u64::MAX` if that is more.
pub fn product(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(1, u64::saturating_mul)
}

/// Changes the byte order of each item.
pub fn swap_bytes(bytes: &mut [u8], item: usize) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|item| item.reverse());
    }
    match item {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        8 => swap::<8>(bytes),
        _ => {}
    }
}
