//! The values that a frame's codes stand for, and the same values in other codes.

use texelle_core::backend::exact::srgb_to_linear;
use texelle_core::{Encoding, Format, Result};

use crate::scalar::{Numbers, scalar_with};
use crate::{Alpha, Curve, Frame, Header, Metadata, Scalar, Texel};

impl Header {
    /// Whether its codes lie on the sRGB curve though its format does not say so, as in a 16-bit photograph. A
    /// device would sample the codes; [`Frame::linearized`] gives the light.
    pub fn has_hidden_curve(&self) -> bool {
        self.texel.encoding() == Encoding::Unorm && self.metadata.curve == Some(Curve::Srgb)
    }
}

impl Frame {
    /// Calls `visit` with the values of each texel of level 0, in linear light if they are sRGB.
    pub fn for_each_texel(&self, mut visit: impl FnMut(&[f64])) -> Result<()> {
        let plain = self.level(0)?.decompressed()?;
        let (codec, mut values) = (Codec::of(&plain.header), vec![0.0; plain.header.texel.channels()]);
        for texel in plain.as_bytes().chunks_exact(plain.header.texel.bytes()) {
            codec.decode(texel, &mut values);
            visit(&values);
        }
        Ok(())
    }

    /// The same values as other texels, under the curve and the meaning of alpha that `metadata` gives.
    ///
    /// Values beyond the new range saturate, and integers round to nearest even. Channels keep their places, and
    /// new ones are (0, 0, 0, 1). It fails if `texel` is compressed, or memory is refused.
    pub fn converted(&self, texel: Texel, metadata: &Metadata) -> Result<Self> {
        let (from, header) =
            (&self.header, Header { texel, metadata: metadata.clone(), ..self.header.clone() });
        let same_meaning =
            Codec::of(from).curved == Codec::of(&header).curved && alpha_change(from, &header).is_none();
        let (old, new) = (from.texel.scalar(), texel.scalar());
        if same_meaning && texel == from.texel {
            self.with_header(header)
        } else if same_meaning
            && from.texel.is_integer()
            && texel.is_integer()
            && texel.channels() == from.texel.channels()
        {
            // An `f64` does not hold every integer of 64 bits.
            self.map_texels(header, |from, to| {
                let pairs = from.chunks(old.bytes()).zip(to.chunks_mut(new.bytes()));
                pairs.for_each(|(from, to)| new.store_integer(old.integer(from), to));
            })
        } else {
            self.adjusted(texel, metadata, |_| ())
        }
    }

    /// As [`converted`](Self::converted), but `adjust` may change the values of each texel before they are stored.
    pub fn adjusted(&self, texel: Texel, metadata: &Metadata, adjust: impl Fn(&mut [f64])) -> Result<Self> {
        if let Some(format) = texel.format() {
            // This refuses a compressed format.
            format.encode([0.0; 4], &mut vec![0; format.bytes()])?;
        }
        let plain = self.decompressed()?;
        let header = Header { texel, metadata: metadata.clone(), ..self.header.clone() };
        let (from, to, change) =
            (Codec::of(&plain.header), Codec::of(&header), alpha_change(&plain.header, &header));
        let (old, new) = (plain.header.texel.channels(), texel.channels());
        let mut values = texelle_core::backend::zeroed::<f64>(old.max(new) as u64)?;
        plain.map_texels(header, |source, result| {
            values.fill(0.0);
            if new == 4 {
                values[3] = 1.0;
            }
            from.decode(source, &mut values[..old]);
            if let [colours @ .., alpha] = &mut values[..old] {
                match change {
                    Some(Alpha::Premultiplied) => colours.iter_mut().for_each(|colour| *colour *= *alpha),
                    Some(_) if *alpha > 0.0 => colours.iter_mut().for_each(|colour| *colour /= *alpha),
                    _ => {}
                }
            }
            adjust(&mut values[..old]);
            to.encode(&values[..new], result);
        })
    }

    /// The frame with numbers of 64 bits in 32: as integers if all fit, and else as floats.
    pub(crate) fn narrowed(&self, notes: &mut Vec<String>) -> Result<Self> {
        let (wide, numbers) = (self.header.texel.scalar(), || self.as_bytes().chunks_exact(8));
        if wide.bytes() < 8 {
            return Ok(self.clone());
        }
        // An integer that fits is its own low half.
        let holds_all =
            |narrow: &Scalar| numbers().all(|number| narrow.integer(&number[..4]) == wide.integer(number));
        let (narrow, keeps) =
            match scalar_with(wide.encoding(), 32).filter(|_| wide.is_integer()).filter(holds_all) {
                Some(integers) => (integers, "holds them all"),
                None => (Scalar::F32, "keeps about 7 digits"),
            };
        notes.push(format!("its {} values are converted to {}, which {keeps}", wide.name(), narrow.name()));
        let overflows = |value: &f64| value.is_finite() && (*value as f32).is_infinite();
        if let count @ 1.. = numbers().map(|number| wide.value(number)).filter(overflows).count() {
            notes.push(format!("{count} of its values are too large for float32, and became infinite"));
        }
        self.converted(Texel::numbers(narrow, self.header.texel.channels()), &self.header.metadata)
    }

    /// Its light as `f32`, if it [has a curve](Header::has_hidden_curve) that a device would not undo. Any other
    /// frame stays as it is.
    pub fn linearized(&self) -> Result<Self> {
        if !self.header.has_hidden_curve() {
            return Ok(self.clone());
        }
        let floats = Texel::numbers(Scalar::F32, self.header.texel.channels());
        self.converted(floats, &Metadata { curve: Some(Curve::Linear), ..self.header.metadata.clone() })
    }
}

/// The meaning that alpha takes on, if that changes the colours.
fn alpha_change(from: &Header, to: &Header) -> Option<Alpha> {
    let (old, new) = (from.metadata.alpha, to.metadata.alpha);
    (old != new && old != Alpha::None && new != Alpha::None).then_some(new)
}

/// Turns an uncompressed texel into values, and back.
struct Codec {
    scalar: Scalar,
    /// The format, unless the codes are the values.
    format: Option<Format>,
    /// How many channels lie on an sRGB curve that the format does not undo.
    curved: usize,
}

impl Codec {
    fn of(header: &Header) -> Self {
        let (texel, scalar) = (header.texel, header.texel.scalar());
        let colours = if header.metadata.grey { 1 } else { texel.channels().min(3) };
        Self {
            scalar,
            format: texel.format().filter(|_| texel.encoding() != scalar.encoding()),
            curved: if header.has_hidden_curve() { colours } else { 0 },
        }
    }

    #[inline]
    fn decode(&self, texel: &[u8], values: &mut [f64]) {
        if let Some(format) = self.format {
            let decoded = format.decode(texel).unwrap_or_default();
            values.iter_mut().zip(decoded).for_each(|(to, from)| *to = from.into());
            values[..self.curved].iter_mut().for_each(|value| *value = srgb_to_linear(*value));
        } else {
            let codes = texel.chunks_exact(self.scalar.bytes());
            values.iter_mut().zip(codes).for_each(|(value, code)| *value = self.scalar.value(code));
        }
    }

    #[inline]
    fn encode(&self, values: &[f64], texel: &mut [u8]) {
        if let Some(format) = self.format {
            let mut stored = [0.0; 4];
            for (channel, (to, &value)) in stored.iter_mut().zip(values).enumerate() {
                *to = if channel < self.curved { to_srgb(value) } else { value } as f32;
            }
            format.encode(stored, texel).expect("the texel is uncompressed, and has its format's size");
        } else {
            let codes = texel.chunks_exact_mut(self.scalar.bytes());
            values.iter().zip(codes).for_each(|(&value, code)| self.scalar.store(value, code));
        }
    }
}

/// The inverse of [`srgb_to_linear`].
fn to_srgb(light: f64) -> f64 {
    if light <= 0.04045 / 12.92 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}
