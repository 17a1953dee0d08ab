//! OpenEXR: flat images in scan lines or tiles, with their mip levels.

use std::collections::HashSet;

use exr::block::BlockIndex;
use exr::block::lines::LineRef;
use exr::block::reader::ChunksReader;
use exr::image::{AnyChannel, AnyChannels, FlatSamples, Image, Layer};
use exr::meta::BlockDescription;
use exr::meta::attribute::{Compression, LevelMode, SampleType};
use exr::meta::header::{Header, LayerAttributes};
use exr::prelude::WritableImage;
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format, TextureDesc, f16};

use crate::array::split_channels;
use crate::error::{Step, ensure, quoted, unsupported};
use crate::host_texture::level_bytes;
use crate::input::{Input, expect_within};
use crate::job::Job;
use crate::output::Output;
use crate::scalar::Scalar;
use crate::{Cause, HostTexture};

const GREY: [&str; 2] = ["Y", "A"];

/// The attributes that only tell how the texels are stored.
const STORAGE: &str = "channels chunkCount compression dataWindow displayWindow dwaCompressionLevel lineOrder name \
    screenWindowCenter screenWindowWidth tiles type version";

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let reader = exr::block::read(&mut input.reader, false).map_err(refused)?;
    let part = job.pick_frame(reader.headers().len() as u64, "part")? as usize;
    let header = &reader.headers()[part].clone();
    if header.deep {
        return Err(unsupported!("Texelle does not read this kind of EXR: deep data"));
    }
    let chosen = choose_channels(header, job)?;
    let types: Vec<Scalar> = header.channels.list.iter().map(|channel| scalar(channel.sample_type)).collect();
    let scalar =
        if chosen.iter().all(|&c| types[c] == types[chosen[0]]) { types[chosen[0]] } else { Scalar::F32 };
    let (channels, extent) =
        split_channels(&[chosen.len(), header.layer_size.0, header.layer_size.1].map(|n| n as u64), true)?;
    let format =
        Format::from_channels(channels, scalar.bits(), scalar.encoding()).unwrap_or(Format::Rgba32Float);
    let desc = TextureDesc::new(extent, format);
    if header.shared_attributes.display_window != header.data_window() {
        job.note("this is its data window, which is not its display window");
    }
    job.note_left_out("attributes", &unkept_attributes(header));

    let count = level_count(header, &desc, job);
    job.allow_texture(&desc, count)?;
    if header.compression == Compression::Uncompressed {
        expect_within(input.length, extent.count().saturating_mul(header.channels.bytes_per_pixel as u64))?;
    }
    let levels = (0..count).map(|level| zeroed::<u8>(level_bytes(&desc, level)));
    let (mut levels, mut seen) = (levels.collect::<Result<Vec<_>, _>>()?, HashSet::new());
    let wanted = |block: BlockIndex| {
        block.layer == part && block.level.0 == block.level.1 && block.level.0 < count as usize
    };
    let chunks = reader.filter_chunks(false, |_, _, block| wanted(block)).map_err(refused)?;
    for block in chunks.sequential_decompressor(false) {
        let block = block.map_err(refused)?;
        ensure!(
            wanted(block.index) && seen.insert(block.index),
            "it is damaged: a block is not where its table says"
        );
        for line in block.lines(&header.channels) {
            if let Some(channel) = chosen.iter().position(|&kept| kept == line.location.channel) {
                let level = &mut levels[line.location.level.0];
                copy_line(line, types[line.location.channel], &desc, channel, level);
            }
        }
    }
    let grey =
        chosen.iter().zip(GREY).all(|(&c, name)| header.channels.list[c].name.eq_case_insensitive(name));
    Ok(HostTexture::new(&desc, levels)?.with_grey(grey))
}

/// Puts a row of one channel's samples among the texels of their level, as `f32` if channels differ in type.
fn copy_line(line: LineRef<'_>, stored: Scalar, desc: &TextureDesc, channel: usize, level: &mut [u8]) {
    let (at, texel, wide) = (line.location.position, desc.format.bytes(), Scalar::of(desc.format));
    let width = desc.extent.level(line.location.level.0 as u32).width() as usize;
    let texels = level[(at.y() * width + at.x()) * texel..].chunks_mut(texel);
    for (texel, sample) in texels.zip(line.value.chunks(stored.bytes())) {
        let to = &mut texel[channel * wide.bytes()..][..wide.bytes()];
        match stored == wide {
            true => to.copy_from_slice(sample),
            false => to.copy_from_slice(&(stored.value(sample) as f32).to_le_bytes()),
        }
    }
}

fn unkept_attributes(header: &Header) -> Vec<String> {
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
fn choose_channels(header: &Header, job: &mut Job<'_>) -> Step<Vec<usize>> {
    let names: Vec<String> = header.channels.list.iter().map(|channel| channel.name.to_string()).collect();
    let find = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    let mut chosen: Vec<usize> = ["R", "G", "B", "A"].into_iter().filter_map(find).collect();
    if chosen.len() < 3 && names.len() <= 4 {
        // Any names will do: a layer's `diffuse.R`, grey `Y` with `A`, a vector's `X`, `Y` and `Z`.
        let rank = |name: &str| match name.rsplit('.').next().unwrap_or(name).to_ascii_uppercase().as_str() {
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
fn level_count(header: &Header, desc: &TextureDesc, job: &mut Job<'_>) -> u32 {
    let BlockDescription::Tiles(tiles) = header.blocks else { return 1 };
    let sizes = exr::meta::mip_map_levels(tiles.rounding_mode, header.layer_size);
    let chain = (0..desc.extent.level_count()).map(|level| desc.extent.level(level).to_array());
    match tiles.level_mode {
        LevelMode::Singular => 1,
        LevelMode::MipMap if sizes.map(|(_, size)| [size.0 as u32, size.1 as u32, 1]).eq(chain) => {
            desc.extent.level_count()
        }
        _ => {
            job.note("its smaller levels are left out, since their sizes are not those of a mip chain");
            1
        }
    }
}

/// Halves and unsigned integers keep their type. All else is written as its value, in `f32`.
pub fn write(texture: &HostTexture, out: &mut Output<'_>) -> Step<()> {
    let plain = texture.decompressed()?;
    let (format, extent) = (plain.format(), plain.extent());
    let names: &[&str] =
        if format.channels() == 1 || plain.is_grey() { &GREY } else { &["R", "G", "B", "A"] };
    let texels = || plain.as_bytes().chunks_exact(format.bytes());
    let mut channels = Vec::new();
    for (channel, &name) in names[..format.channels()].iter().enumerate() {
        let scalar = Scalar::of(format);
        let codes = texels().map(|texel| &texel[channel * scalar.bytes()..][..scalar.bytes()]);
        let samples = match (format.encoding(), scalar) {
            (_, Scalar::F16) => FlatSamples::F16(codes.map(bytemuck::pod_read_unaligned::<f16>).collect()),
            (Encoding::Uint, _) => FlatSamples::U32(codes.map(|code| scalar.value(code) as u32).collect()),
            _ => FlatSamples::F32(
                texels().map(|texel| Ok(format.decode(texel)?[channel])).collect::<Step<_>>()?,
            ),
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
