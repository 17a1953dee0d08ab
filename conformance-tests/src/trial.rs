//! One run of one case: its device, its seeded numbers, and the comparisons it makes.

use std::collections::BTreeMap;
use std::hash::Hasher;

use fnv::FnvHasher;
use itertools::Itertools;
use texelle_core::backend::{Fetch, Lod};
use texelle_core::{
    Device, DeviceKind, Encoding, Error, Format, Points, Precision, Result, SamplerDesc, Shape, Source,
    Support, Usage, bytemuck,
};

use crate::failure::{Check, Failure, Picture, REHEARSING, ensure};
use crate::fixtures::{Grid, Numbers, Rng};
use crate::oracle::scalar::{Allowance, Shown};
use crate::oracle::{self, Allowed, Decoder, Image, Interval, Oracle, Probe};
use crate::subject::Subject;

pub struct Trial {
    pub device: Subject,
    pub rng: Rng,
    /// What the case is doing now, which a failure's message ends with.
    pub scene: String,
    pub measures: BTreeMap<String, f64>,
    pub checked: u64,
    pub unspecified: u64,
    digest: Option<FnvHasher>,
    /// Whether the contract excuses this case from having other devices' bits.
    excused: bool,
}

/// Records of [`Points`], and what to fetch at them.
pub struct Query {
    pub records: Vec<f32>,
    pub lod: Lod,
    pub fetch: Fetch,
}

impl Query {
    pub fn values(records: Vec<f32>) -> Self {
        Self { records, lod: Lod::Fixed(0.0), fetch: Fetch::Value }
    }

    /// Asks the same of points that hold these records.
    pub fn ask<'a>(&self, points: impl Into<Points<'a>>) -> Points<'a> {
        let points = match self.lod {
            Lod::Fixed(lod) => points.into().lod(lod),
            Lod::PerPoint => points.into().with_lods(),
            _ => points.into().with_gradients(),
        };
        match self.fetch {
            Fetch::Derivative(orders) => points.derivatives(orders),
            Fetch::Gather(channel) => points.gather(channel),
            Fetch::Texel => points.texels(),
            _ => points,
        }
    }

    pub fn probes(&self, shape: Shape) -> Vec<Probe> {
        let records = self.records.chunks(self.lod.record_length(shape));
        records.map(|record| Probe::from_record(shape, self.lod, record)).collect()
    }
}

impl Trial {
    pub fn new(device: &Subject, name: &str) -> Self {
        let (scene, measures, checked, unspecified) = Default::default();
        Self {
            device: device.clone(),
            rng: Rng::named(name),
            scene,
            measures,
            checked,
            unspecified,
            digest: None,
            excused: false,
        }
    }

    /// The digest of all exact results so far.
    pub fn digest(&self) -> Option<String> {
        let hash = self.digest.as_ref().filter(|_| !self.excused)?.finish();
        Some(format!("{:08x}", (hash ^ hash >> 32) as u32))
    }

    /// What the oracle takes these levels to hold on this device.
    pub fn image(&mut self, shape: Shape, levels: &[Grid]) -> Image {
        let format = levels[0].format();
        let to_the_bit =
            format.bits() == 16 || matches!(format, Format::Bc7RgbaUnorm | Format::Bc7RgbaUnormSrgb);
        let native = |&shape: &Shape| self.device.support(shape, format, Usage::Hold) == Support::Native;
        let on_gpu = self.device.info().kind == DeviceKind::Gpu && Shape::ALL.iter().any(native);
        let gpu_decodes = format.is_compressed() && !to_the_bit && on_gpu;
        self.excused |= gpu_decodes;
        Image::new(shape, levels, if gpu_decodes { Decoder::Gpu } else { Decoder::Library })
    }

    /// The result of a call, or `None` if it needs doubles and was rightly refused by a device that has none.
    pub fn unless_refused<T>(&mut self, needs_doubles: bool, result: Result<T>) -> Check<Option<T>> {
        if !needs_doubles || self.device.info().doubles {
            return Ok(Some(result?));
        }
        let error = result.err();
        let named = matches!(&error, Some(error @ Error::Unsupported { .. }) if error.to_string().contains("doubles"));
        ensure!(named, "a device without doubles must refuse this, and name them; its error is {error:?}");
        (self.checked, self.excused) = (self.checked + 1, true);
        Ok(None)
    }

    /// Samples a source that holds `image`, and holds the results to the oracle.
    pub fn expect_samples(
        &mut self,
        source: Source<'_>,
        image: &Image,
        sampler: &SamplerDesc,
        query: &Query,
    ) -> Check {
        let got =
            self.device.sample_to_vec(source, &self.device.sampler(sampler)?, query.ask(&query.records));
        let Some(got) = self.unless_refused(sampler.precision == Precision::Double, got)? else {
            return Ok(());
        };
        let got =
            Grid::new(Format::Rgba32Float, [got.len() as u32, 1, 1], bytemuck::cast_slice(&got).to_vec());
        let (oracle, probes) = (Oracle::new(image, sampler), query.probes(image.shape));
        let allowed =
            probes.iter().map(|probe| oracle::store(Format::Rgba32Float, oracle.fetch(probe, query.fetch)));
        let precision = if query.fetch == Fetch::Texel { Precision::Exact } else { sampler.precision };
        self.expect(&got, &allowed.collect_vec(), precision, &|i| oracle.explain(&probes[i], query.fetch))
    }

    /// Holds stored texels to the codes allowed for each. `explain` tells how a texel's came about.
    pub fn expect(
        &mut self,
        got: &Grid,
        allowed: &[Allowed],
        precision: Precision,
        explain: &dyn Fn(usize) -> String,
    ) -> Check {
        if REHEARSING.get() {
            return Ok(());
        }
        let (format, width) = (got.format(), got.size[0] as usize);
        let channels = format.channels();
        let mut codes = got.positions().map(|at| oracle::codes(format, got.element_at(at))).collect_vec();
        for &allowed in allowed.iter().flat_map(|texel| &texel[..channels]) {
            *if allowed == Interval::ANY { &mut self.unspecified } else { &mut self.checked } += 1;
        }
        if precision != Precision::Hardware {
            let results = codes
                .iter()
                .zip(allowed)
                .flat_map(|(codes, allowed)| codes.iter().zip(allowed).take(channels));
            self.add_to_digest(
                results.filter(|(_, allowed)| **allowed != Interval::ANY).map(|(&code, _)| code),
            );
        }
        if format.encoding() == Encoding::Snorm {
            // A copy of bits may keep the second code for −1, which no store leaves.
            codes.as_flattened_mut().iter_mut().for_each(|code| *code = code.max(-oracle::unit(format, 0)));
        }

        let wrong_channel = |i: usize| (0..channels).find(|&c| !allowed[i][c].contains(codes[i][c]));
        let mut wrong = (0..codes.len()).filter_map(|i| Some((i, wrong_channel(i)?)));
        let Some((first, channel)) = wrong.next() else { return Ok(()) };
        let message = format!(
            "{} of {} results are wrong. At {:?} of the {format} output, channel {channel} is {:?}; allowed: {}\n\
             got      {}\nallowed  {}\n{}",
            1 + wrong.count(),
            codes.len(),
            got.position(first),
            codes[first][channel],
            allowed[first][channel],
            codes[first][..channels].iter().map(|&code| Interval::of(code)).join("  "),
            allowed[first][..channels].iter().join("  "),
            explain(first),
        );
        Err(Failure { message, picture: Some(Picture::new(&codes, allowed, channels, width, first)) })
    }

    /// Holds the exact elements of an array to what is allowed for each. `explain` tells how one came about, from
    /// its entry, position and channel.
    pub fn expect_numbers(
        &mut self,
        got: &Numbers,
        allowed: &[Allowance],
        explain: &dyn Fn(u32, [u32; 3], u32) -> String,
    ) -> Check {
        let (scalar, values) = (got.scalar, got.values());
        assert_eq!(values.len(), allowed.len());
        let specified =
            allowed.iter().positions(|allowed| *allowed != Allowance::Within(Interval::ANY)).collect_vec();
        self.checked += specified.len() as u64;
        self.unspecified += (allowed.len() - specified.len()) as u64;
        self.add_to_digest(specified.iter().map(|&i| values[i]));

        let mut wrong = specified.into_iter().filter(|&i| !allowed[i].allows(scalar, got.bits[i]));
        let Some(first) = wrong.next().filter(|_| !REHEARSING.get()) else { return Ok(()) };
        let (entry, at, channel) = got.indices().nth(first).expect("an index for each element");
        Err(Failure::new(format!(
            "{} of {} results are wrong. At {at:?} of entry {entry} of the {scalar} output, channel {channel} is {}; \
             allowed: {}\n{}",
            1 + wrong.count(),
            allowed.len(),
            Shown(scalar, got.bits[first]),
            allowed[first].show(scalar),
            explain(entry, at, channel),
        )))
    }

    /// Holds an array to elements that were worked out another way. Any NaN stands for another.
    pub fn expect_same(&mut self, what: &str, got: &Numbers, right: &Numbers) -> Check {
        let allowance = |(&bits, value): (&u64, f64)| {
            if value.is_nan() { Allowance::Within(Interval::of(value)) } else { Allowance::OneOf(vec![bits]) }
        };
        let allowed = right.bits.iter().zip(right.values()).map(allowance).collect_vec();
        self.expect_numbers(got, &allowed, &|_, _, _| what.into())
    }

    /// Adds results that nothing else is compared with to the digest, which every device must then share.
    pub fn note_bits(&mut self, results: &Numbers) {
        self.add_to_digest(results.values().into_iter());
    }

    fn add_to_digest(&mut self, results: impl Iterator<Item = f64>) {
        let digest = self.digest.get_or_insert_default();
        for code in results {
            // Devices differ in NaN payloads, and in whether they flush what comes near the denormals.
            let bits = if code.is_nan() {
                u64::MAX
            } else if code.abs() < 1e-30 {
                0
            } else {
                code.to_bits()
            };
            digest.write(&bits.to_le_bytes());
        }
    }
}
