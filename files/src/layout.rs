//! Reading the array that a header describes, a frame at a time, from a file or a decoder.

use std::io::{self, Read, Seek};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use texelle_core::backend::zeroed;

use crate::array::{Array, product, split_channels};
use crate::error::{Step, ensure};
use crate::input::{Bytes, Input, discard, expect_end};
use crate::job::Job;
use crate::reader::Opened;
use crate::scalar::Numbers;
use crate::scalar::{Scalar, swap_bytes};
use crate::text::Text;
use crate::{Frame, Header, Texel};

/// How an array's bytes are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Raw,
    Text,
    Hex,
    Gzip,
    Zlib,
    Bzip2,
}

/// What comes before the array, once the data is decoded.
#[derive(Clone, Copy)]
pub enum Skip {
    Bytes(u64),
    /// Whatever there is: the array is the last of the bytes.
    AllButTheArray,
}

/// An array as a header describes it.
pub struct Layout {
    /// The length of each axis in the file, fastest first.
    pub sizes: Vec<u64>,
    pub scalar: Scalar,
    pub big_endian: bool,
    pub codec: Codec,
    pub skip: Skip,
    /// The slope and intercept that turn the numbers into values.
    pub scale: Option<[f64; 2]>,
    /// The axis that counts channels.
    pub channels: Option<usize>,
    /// The axes that are x, y and z.
    pub space: Vec<usize>,
    /// The axis that counts frames.
    pub frames: Option<usize>,
}

impl Layout {
    /// Uncompressed numbers, all of whose axes are in space.
    pub fn new(sizes: Vec<u64>, scalar: Scalar, big_endian: bool) -> Self {
        let (space, codec, skip) = ((0..sizes.len()).collect(), Codec::Raw, Skip::Bytes(0));
        Self { sizes, scalar, big_endian, codec, skip, scale: None, channels: None, space, frames: None }
    }

    /// The bytes of all frames, as they are stored.
    pub fn stored_bytes(&self) -> Step<u64> {
        let bytes = product(&self.sizes).saturating_mul(self.scalar.bytes() as u64);
        ensure!(bytes <= i64::MAX as u64, "its sizes {:?} overflow: no memory could hold them", self.sizes);
        Ok(bytes)
    }

    /// The axes of a frame, fastest first.
    fn order(&self) -> Vec<usize> {
        self.channels.iter().chain(&self.space).copied().collect()
    }

    /// The sizes and the type of the values.
    pub fn header(&self) -> Step<Header> {
        let sizes = Vec::from_iter(self.order().iter().map(|&axis| self.sizes[axis]));
        let (channels, extent) = split_channels(&sizes, self.channels.is_some())?;
        let scalar = match self.scale {
            Some(_) if self.scalar.bytes() == 8 => Scalar::F64,
            Some(_) => Scalar::F32,
            None => self.scalar,
        };
        let frames = self.frames.map_or(1, |axis| self.sizes[axis]);
        Ok(Header { frames, ..Header::new(extent, Texel::numbers(scalar, channels)) })
    }

    /// Gets ready to read the frames that `header` describes, from where `input` stands.
    pub fn open(self, header: Header, input: Input, job: &mut Job) -> Step<Opened> {
        let (order, scalar) = (self.order(), header.texel.scalar());
        let (stored, mut data) = (self.stored_bytes()?, Data::new(&self, input, job)?);
        if let Some([slope, intercept]) = self.scale {
            let (from, to) = (self.scalar.name(), scalar.name());
            job.note(format!("its {from} values are scaled to {to}, as value × {slope} + {intercept}"));
        }
        // Frames that do not lie one after the other are picked from the whole array, which is read once.
        let interleaved =
            self.frames.filter(|&axis| header.frames > 1 && product(&self.sizes[axis + 1..]) > 1);
        let mut whole: Option<Bytes> = None;
        Ok(Opened::new(header, move |header, index, job| {
            let mut array =
                Array { sizes: self.sizes.clone(), scalar: self.scalar, bytes: Vec::new().into() };
            let mut first = 0;
            if let Some(axis) = interleaved {
                if whole.is_none() {
                    whole = Some(data.read(&self, 0, job.allow(stored)?, job)?);
                }
                array.bytes = whole.clone().expect("it has just been read");
                first = index * product(&self.sizes[..axis]);
            } else {
                self.frames.into_iter().for_each(|axis| array.sizes[axis] = 1);
                let length = stored / header.frames;
                array.bytes = data.read(&self, index * length, length, job)?;
            }
            let mut array = array.picked(&order, first)?;
            if let Some([slope, intercept]) = self.scale {
                array = array.mapped(scalar, |value| value * slope + intercept)?;
            }
            Ok(Frame::from_levels(header.clone(), vec![array.bytes])?)
        }))
    }
}

/// The bytes of an array in a file.
pub struct Data {
    input: Input,
    /// Where the array starts in the file, or the stream that holds it.
    start: u64,
    /// A decoder, and how many of the array's bytes it has given.
    stream: Option<(Box<dyn Read + Send>, u64)>,
}

impl Data {
    /// Fails if the array is uncompressed, and the file is too short for it.
    pub fn new(layout: &Layout, mut input: Input, job: &mut Job) -> Step<Self> {
        let stored = layout.stored_bytes()?;
        if layout.codec == Codec::Raw {
            let skip = match layout.skip {
                Skip::Bytes(bytes) => bytes,
                Skip::AllButTheArray => input.remaining()?.saturating_sub(stored),
            };
            input.skip(skip)?;
            input.expect(stored)?;
            // Sizes or a type that are wrong would otherwise pass as a skewed picture. A line ending may follow.
            if let surplus @ 3.. = input.remaining()? - stored {
                job.note(format!(
                    "{surplus} bytes follow the {stored} that its header promises, and are left out"
                ));
            }
        }
        Ok(Self { start: input.reader.stream_position()?, input, stream: None })
    }

    /// These of the array's bytes, little-endian.
    pub fn read(&mut self, layout: &Layout, offset: u64, length: u64, job: &Job) -> Step<Bytes> {
        let mut bytes = if layout.codec == Codec::Raw {
            self.input.go_to(self.start + offset)?;
            if !layout.big_endian {
                return self.input.bytes(length, &job.options);
            }
            self.input.vec(length)?
        } else {
            self.decode(layout, offset, length, job)?
        };
        if layout.big_endian {
            swap_bytes(&mut bytes, layout.scalar.bytes());
        }
        Ok(bytes.into())
    }

    fn decode(&mut self, layout: &Layout, offset: u64, length: u64, job: &Job) -> Step<Vec<u8>> {
        let (mut stream, given) = match self.stream.take().filter(|(_, given)| *given <= offset) {
            Some(going) => going,
            None => (self.rewound(layout, job)?, 0),
        };
        discard(&mut stream, offset - given)?;
        let (mut bytes, left) = (zeroed(length)?, layout.stored_bytes()? - offset - length);
        stream.read_exact(&mut bytes)?;
        // The checksum comes last.
        if left == 0 || job.one_frame {
            discard(&mut stream, left)?;
            expect_end(&mut stream)?;
        } else {
            self.stream = Some((stream, offset + length));
        }
        Ok(bytes)
    }

    /// A decoder that stands at the array's first byte.
    fn rewound(&self, layout: &Layout, job: &Job) -> Step<Box<dyn Read + Send>> {
        let skip = match layout.skip {
            Skip::Bytes(bytes) => job.allow_scratch(bytes)?,
            Skip::AllButTheArray => {
                // More than this before the data is a stream that inflates past its header.
                let stored = layout.stored_bytes()?;
                let mut all = self.decoder(layout)?.take(stored + (16 << 20));
                io::copy(&mut all, &mut io::sink())?.saturating_sub(stored)
            }
        };
        let mut stream = self.decoder(layout)?;
        discard(&mut stream, skip)?;
        Ok(stream)
    }

    fn decoder(&self, layout: &Layout) -> Step<Box<dyn Read + Send>> {
        let file = self.input.again(self.start)?.reader;
        Ok(match layout.codec {
            Codec::Raw => Box::new(file),
            Codec::Text => Box::new(Text::new(file, Some(layout.scalar))),
            Codec::Hex => Box::new(Text::new(file, None)),
            Codec::Gzip => Box::new(MultiGzDecoder::new(file)),
            Codec::Zlib => Box::new(ZlibDecoder::new(file)),
            Codec::Bzip2 => Box::new(MultiBzDecoder::new(file)),
        })
    }
}
