//! OpenEXR: flat images in scan lines or tiles, with their mip levels.

use std::collections::HashSet;
use std::io::{Read, Seek};

use exr::block::BlockIndex;
use exr::block::lines::LineRef;
use exr::block::reader::ChunksReader;
use exr::image::{AnyChannel, AnyChannels, FlatSamples, Image, Layer};
use exr::meta::BlockDescription;
use exr::meta::attribute::{Compression, LevelMode, SampleType};
use exr::meta::header::{Header as Part, LayerAttributes};
use exr::prelude::WritableImage;
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Extent, f16};

use crate::array::split_channels;
use crate::error::{Step, ensure, quoted, unsupported};
use crate::input::{Input, expect_within};
use crate::job::Job;
use crate::output::Output;
use crate::reader::Opened;
use crate::scalar::Numbers;
use crate::{Alpha, Cause, Curve, Frame, Header, Metadata, Scalar, Texel};

const GREY: [&str; 2] = ["Y", "A"];
const RGBA: [&str; 4] = ["R", "G", "B", "A"];

/// The attributes that only tell how the texels are stored.
const STORAGE: &str = "channels chunkCount compression dataWindow displayWindow dwaCompressionLevel lineOrder name \
    screenWindowCenter screenWindowWidth tiles type version";

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    let start = input.reader.stream_position()?;
    let meta = exr::block::read(&mut input.reader, false).map_err(refused)?.into_meta_data();
    let count = meta.headers.len() as u64;
    let index = if job.options.frame.is_some() {
        job.pick_frame(count, "part")
    } else {
        job.pick_part(count, "part")
    }?;
    let part = &meta.headers[index as usize];
    if part.deep {
        return Err(unsupported!("Texelle does not read this kind of EXR: deep data"));
    }
    let chosen = choose_channels(part, job)?;
    let types = Vec::from_iter(chosen.iter().map(|&c| scalar(part.channels.list[c].sample_type)));
    let scalar = if types.iter().all(|&scalar| scalar == types[0]) { types[0] } else { Scalar::F32 };
    let (channels, extent) =
        split_channels(&[chosen.len(), part.layer_size.0, part.layer_size.1].map(|n| n as u64), true)?;
    if part.compression == Compression::Uncompressed {
        expect_within(input.length, extent.count().saturating_mul(part.channels.bytes_per_pixel as u64))?;
    }
    if part.shared_attributes.display_window != part.data_window() {
        job.note("this is its data window, which is not its display window");
    }
    job.note_left_out("attributes", &unkept_attributes(part));

    let mut header = Header::new(extent, Texel::numbers(scalar, channels));
    header.levels = level_count(part, extent, job);
    let names = Vec::from_iter(chosen.iter().map(|&c| base_name(&part.channels.list[c].name.to_string())));
    header.metadata.grey = channels <= 2 && names == GREY[..channels];
    // OpenEXR's colours are always multiplied by their alpha.
    if scalar != Scalar::U32 && (names == GREY || names == RGBA) {
        header.metadata.alpha = Alpha::Premultiplied;
    }
    Ok(Opened::new(header, move |header, _, _| {
        input.go_to(start)?;
        decode(&mut input.reader, index as usize, &chosen, header)
    }))
}

/// Decodes the chosen channels of the part with this index.
fn decode(file: impl Read + Seek, index: usize, chosen: &[usize], header: &Header) -> Step<Frame> {
    let reader = exr::block::read(file, false).map_err(refused)?;
    let channels = reader.headers()[index].channels.clone();
    let levels = (0..header.levels).map(|level| zeroed::<u8>(header.level_bytes(level)));
    let (mut levels, mut seen) = (levels.collect::<Result<Vec<_>, _>>()?, HashSet::new());
    let wanted = |block: BlockIndex| {
        block.layer == index && block.level.0 == block.level.1 && block.level.0 < header.levels as usize
    };
    let chunks = reader.filter_chunks(false, |_, _, block| wanted(block)).map_err(refused)?;
    for block in chunks.sequential_decompressor(false) {
        let block = block.map_err(refused)?;
        ensure!(
            wanted(block.index) && seen.insert(block.index),
            "it is damaged: a block is not where its table says"
        );
        for line in block.lines(&channels) {
            if let Some(channel) = chosen.iter().position(|&kept| kept == line.location.channel) {
                let stored = scalar(channels.list[line.location.channel].sample_type);
                copy_line(line, stored, header, channel, &mut levels[line.location.level.0]);
            }
        }
    }
    Ok(Frame::new(header.clone(), levels)?)
}

/// A channel's name without that of its layer, in capitals: `R` for `diffuse.r`.
fn base_name(name: &str) -> String {
    name.rsplit('.').next().unwrap_or(name).to_ascii_uppercase()
}

/// Puts a row of one channel's samples among the texels of their level, as `f32` if channels differ in type.
fn copy_line(line: LineRef<'_>, stored: Scalar, header: &Header, channel: usize, level: &mut [u8]) {
    let (at, texel, wide) = (line.location.position, header.texel.bytes(), header.texel.scalar());
    let width = header.extent.level(line.location.level.0 as u32).width() as usize;
    let texels = level[(at.y() * width + at.x()) * texel..].chunks_mut(texel);
    for (texel, sample) in texels.zip(line.value.chunks(stored.bytes())) {
        let to = &mut texel[channel * wide.bytes()..][..wide.bytes()];
        match stored == wide {
            true => to.copy_from_slice(sample),
            false => to.copy_from_slice(&(stored.value(sample) as f32).to_le_bytes()),
        }
    }
}

fn unkept_attributes(header: &Part) -> Vec<String> {
    let square = header.shared_attributes.pixel_aspect == 1.0;
    let names = header.all_named_attributes().map(|(name, _)| String::from_utf8_lossy(name).into_owned());
    let usual =
        |name: &str| STORAGE.split(' ').any(|usual| usual == name) || square && name == "pixelAspectRatio";
    let mut names = Vec::from_iter(names.filter(|name| !usual(name)));
    names.sort();
    names
}

fn scalar(sample: SampleType) -> Scalar {
    match sample {
        SampleType::U32 => Scalar::U32,
        SampleType::F16 => Scalar::F16,
        SampleType::F32 => Scalar::F32,
    }
}

/// Which of the file's channels, whose order is alphabetical, become the texture's.
fn choose_channels(header: &Part, job: &mut Job) -> Step<Vec<usize>> {
    let names: Vec<String> = header.channels.list.iter().map(|channel| channel.name.to_string()).collect();
    let find = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    let mut chosen: Vec<usize> = RGBA.into_iter().filter_map(find).collect();
    if chosen.len() < 3 && names.len() <= 4 {
        // Any names will do: a layer's `diffuse.R`, grey `Y` with `A`, a vector's `X`, `Y` and `Z`.
        let rank = |name: &str| match base_name(name).as_str() {
            "R" => 0,
            "G" => 1,
            "B" => 2,
            "A" => 4,
            _ => 3,
        };
        chosen = (0..names.len()).collect();
        chosen.sort_by_key(|&channel| rank(&names[channel]));
    }
    let others: Vec<&str> = (0..names.len()).filter(|c| !chosen.contains(c)).map(|c| &*names[c]).collect();
    if chosen.is_empty() {
        return Err(unsupported!(
            "it has more than 4 channels, and none is R, G or B: {}",
            quoted(&others.join(" "))
        ));
    }
    job.note_left_out("channels", &others);
    Ok(chosen)
}

/// How many of the file's levels are those of a mip chain.
fn level_count(header: &Part, extent: Extent, job: &mut Job) -> u32 {
    let BlockDescription::Tiles(tiles) = header.blocks else { return 1 };
    let sizes = exr::meta::mip_map_levels(tiles.rounding_mode, header.layer_size);
    let chain = (0..extent.level_count()).map(|level| extent.level(level).to_array());
    match tiles.level_mode {
        LevelMode::Singular => 1,
        LevelMode::MipMap if sizes.map(|(_, size)| [size.0 as u32, size.1 as u32, 1]).eq(chain) => {
            extent.level_count()
        }
        _ => {
            job.note("its smaller levels are left out, since their sizes are not those of a mip chain");
            1
        }
    }
}

/// Halves and unsigned integers keep their type. All else is written as its value, in `f32`.
pub fn write(frame: &Frame, out: &mut Output<'_>) -> Step<()> {
    let Header { extent, texel, metadata, .. } = &frame.header;
    let scalar = match (texel.encoding(), texel.scalar()) {
        (_, Scalar::F16) => Scalar::F16,
        (Encoding::Uint, _) => Scalar::U32,
        _ => Scalar::F32,
    };
    let alpha = if scalar == Scalar::U32 { metadata.alpha } else { Alpha::Premultiplied };
    let meaning = Metadata { alpha, curve: Some(Curve::Linear), ..metadata.clone() };
    let plain = frame.converted(Texel::numbers(scalar, texel.channels()), &meaning)?;
    let names: &[&str] = if texel.channels() == 1 || metadata.grey { &GREY } else { &RGBA };
    let mut channels = Vec::new();
    for (channel, &name) in names[..texel.channels()].iter().enumerate() {
        let codes = plain.as_bytes().chunks(scalar.bytes()).skip(channel).step_by(texel.channels());
        let samples = match scalar {
            Scalar::F16 => FlatSamples::F16(codes.map(bytemuck::pod_read_unaligned::<f16>).collect()),
            Scalar::U32 => FlatSamples::U32(codes.map(bytemuck::pod_read_unaligned).collect()),
            _ => FlatSamples::F32(codes.map(bytemuck::pod_read_unaligned).collect()),
        };
        channels.push(AnyChannel::new(name, samples));
    }
    let size = (extent.width() as usize, extent.height() as usize);
    let encoding = exr::image::Encoding::SMALL_LOSSLESS;
    let layer = Layer::new(size, LayerAttributes::default(), encoding, AnyChannels::sort(channels.into()));
    Image::from_layer(layer).write().non_parallel().to_buffered(out).map_err(refused)
}

fn refused(error: exr::error::Error) -> Cause {
    match error {
        exr::error::Error::Io(error) => error.into(),
        exr::error::Error::NotSupported(what) => {
            unsupported!("Texelle does not read this kind of EXR: {what}")
        }
        exr::error::Error::Invalid(what) if what.contains("missing bytes") => Cause::truncated(),
        other => Cause::damaged(other),
    }
}
