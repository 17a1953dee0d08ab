//! Tests on other people's KTX2 and DDS files, in the folder that `TEXELLE_TEST_DATA` names. The
//! command's Python tests compare its other files with what other libraries read.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use texelle_core::Encoding;
use texelle_files::{Cause, HostTexture};

type Test = fn(&Path);

fn main() {
    let data = std::env::var_os("TEXELLE_TEST_DATA").map(PathBuf::from);
    let kinds: [(&str, &str, Test); 5] = [
        ("ktx-cts", "ktx2", ktx2_holds_its_stored_levels),
        ("ktx-cts/extract", "raw", extract_is_part_of_its_ktx2),
        ("image-dds", "dds", dds_equals_its_decoding),
        ("cuda-samples/dxtc", "dds", teapot_is_near_its_original),
        ("stent-ct", "nrrd", stent_has_its_sum),
    ];
    let mut trials = Vec::new();
    for (folder, extension, test) in kinds {
        let Some(data) = &data else {
            trials.push(
                Trial::test(folder, || Err("TEXELLE_TEST_DATA is not set".into())).with_ignored_flag(true),
            );
            continue;
        };
        let paths = find(&data.join(folder), extension);
        assert!(!paths.is_empty(), "{folder} has no .{extension} files");
        trials.extend(paths.into_iter().map(|path| {
            Trial::test(path.strip_prefix(data).unwrap().display().to_string(), move || {
                test(&path);
                Ok(())
            })
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn find(path: &Path, extension: &str) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| find(&entry.unwrap().path(), extension)).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|e| e == extension).then(|| path.into())),
    }
}

/// Its levels are the bytes that its index points at, and Texelle writes them as Khronos's tools did.
fn ktx2_holds_its_stored_levels(path: &Path) {
    let name = path.file_stem().unwrap().to_str().unwrap();
    for (ending, words) in [("ASTC_4x4_UNORM_BLOCK_2D_ZSTD_9", "ASTC"), ("BLZE", "Basis"), ("UASTC", "UASTC")]
    {
        if name.ends_with(ending) {
            let cause = HostTexture::open(path).unwrap_err().cause;
            return assert!(
                matches!(&cause, Cause::Unsupported { reason, .. } if reason.contains(words)),
                "{cause}"
            );
        }
    }
    let texture = HostTexture::open(path).unwrap();
    let theirs = ktx2::Reader::new(fs::read(path).unwrap()).unwrap();
    let beside = |name: String| HostTexture::open(path.with_file_name(name + ".ktx2")).unwrap();
    if let Some(scheme) = theirs.header().supercompression_scheme {
        let (packed, mut plain) = (theirs.levels().next().unwrap().data, Vec::new());
        match scheme {
            ktx2::SupercompressionScheme::ZLIB => {
                flate2::read::ZlibDecoder::new(packed).read_to_end(&mut plain)
            }
            _ => ruzstd::decoding::StreamingDecoder::new(packed).unwrap().read_to_end(&mut plain),
        }
        .unwrap();
        return assert_eq!(texture.as_bytes(), plain);
    } else if name.contains("PACK32") {
        return packed_floats_are_exact(&texture, theirs.levels().next().unwrap().data, name.contains("E5"));
    } else if name.contains("BC1_RGB_") && !texture.format().is_compressed() {
        let with_alpha = beside(name.replace("RGB_UNORM", "RGBA_SRGB")).decompressed().unwrap();
        let opaque = with_alpha.to_vec::<[u8; 4]>().unwrap().into_iter().map(|[r, g, b, _]| [r, g, b, 255]);
        return assert_eq!(texture.to_vec::<[u8; 4]>().unwrap(), Vec::from_iter(opaque));
    }

    let folder = tempfile::tempdir().unwrap();
    texture.save(folder.path().join("a.ktx2")).unwrap();
    let ours = ktx2::Reader::new(fs::read(folder.path().join("a.ktx2")).unwrap()).unwrap();
    assert!(ours.levels().map(|level| level.data).eq(theirs.levels().map(|level| level.data)));
    let mut header = theirs.header();
    (header.index, header.level_count) = (ours.header().index, header.level_count.max(1));
    if header.format == Some(ktx2::Format::BC1_RGB_UNORM_BLOCK) {
        header.format = Some(ktx2::Format::BC1_RGBA_UNORM_BLOCK);
    }
    assert_eq!(ours.header(), header);
    // The specification leaves that of integers unspecified, though Khronos's own files call it linear.
    let integers = format!("{:?}", header.format).contains("INT");
    let transfer = theirs.transfer_function().filter(|_| !integers);
    assert_eq!((ours.color_model(), ours.transfer_function()), (theirs.color_model(), transfer));
}

fn packed_floats_are_exact(texture: &HostTexture, words: &[u8], shared: bool) {
    for (texel, word) in texture.as_bytes().chunks(6).zip(words.as_chunks().0) {
        let field = |shift: u32, bits: u32| (u32::from_le_bytes(*word) >> shift & ((1 << bits) - 1)) as f32;
        let small = |shift, bits| match (field(shift + bits, 5), field(shift, bits) / (1 << bits) as f32) {
            (0.0, fraction) => fraction * (-14f32).exp2(),
            (31.0, fraction) => f32::INFINITY * f32::from(fraction == 0.0),
            (exponent, fraction) => (1.0 + fraction) * (exponent - 15.0).exp2(),
        };
        let expected = match shared {
            true => [0, 9, 18].map(|shift| field(shift, 9) * (field(27, 5) - 24.0).exp2()),
            false => [small(0, 6), small(11, 6), small(22, 5)],
        };
        assert_eq!(format!("{:?}", &texture.format().decode(texel).unwrap()[..3]), format!("{expected:?}"));
    }
}

/// `extract/output_NAME/output_level1_face2.raw` is that part of `valid/valid_NAME.ktx2`.
fn extract_is_part_of_its_ktx2(path: &Path) {
    let extracts = path.ancestors().find(|folder| folder.ends_with("extract")).unwrap();
    let name = path.strip_prefix(extracts).unwrap().iter().next().unwrap().to_str().unwrap();
    let name = name.replace("output", "../valid/valid").replace(".raw", "") + ".ktx2";
    let part = path.file_stem().unwrap().to_str().unwrap();
    let number = |label| part.split('_').find_map(|word| word.strip_prefix(label)?.parse::<usize>().ok());
    let image = ["layer", "face", "depth"].into_iter().find_map(number).unwrap_or(0);
    let level =
        HostTexture::open(extracts.join(name)).unwrap().level(number("level").unwrap_or(0) as u32).unwrap();
    let size = 4 * level.extent().width() * level.extent().height();
    assert_eq!(level.as_bytes().chunks(size as usize).nth(image).unwrap(), fs::read(path).unwrap());
}

/// The decodings are 8-bit: snorm is shifted to be unsigned, and a cube is a cross of 4×3 faces.
fn dds_equals_its_decoding(path: &Path) {
    let picture = path
        .with_extension("png")
        .to_str()
        .unwrap()
        .replace("DXT1_Pretoria_Gardens_DX9", "BC1_Pretoria_Gardens_DX10");
    let picture = HostTexture::open(picture).unwrap();
    let texture = HostTexture::open(path).unwrap().decompressed().unwrap();
    let (format, [width, height, _]) = (texture.format(), texture.extent().to_array().map(|n| n as usize));
    let cube = texture.shape().is_cube();
    let places = if cube { &[(2, 1), (0, 1), (1, 0), (1, 2), (1, 1), (3, 1)][..] } else { &[(0, 0)] };
    let (across, step) = (picture.extent().width() as usize, picture.format().bytes());
    assert_eq!(across, if cube { 4 * width } else { width });

    for (&(column, row), image) in
        places.iter().zip(texture.as_bytes().chunks(width * height * format.bytes()))
    {
        for (index, texel) in image.chunks(format.bytes()).enumerate() {
            let (x, y) = (column * width + index % width, row * height + index / width);
            let expected = &picture.as_bytes()[(y * across + x) * step..][..step];
            let value = format.decode(texel).unwrap();
            for (channel, &expected) in expected.iter().enumerate().take(format.channels()) {
                let code = match format.encoding() {
                    Encoding::Srgb => texel[channel].into(),
                    Encoding::Snorm => (value[channel] + 1.0) * 127.5,
                    _ => value[channel].clamp(0.0, 1.0) * 255.0,
                };
                let off = (code.round() - f32::from(expected)).abs();
                assert!(off <= 1.0, "channel {channel} at ({x}, {y}) is {code}, not {expected}");
            }
        }
    }
}

/// Another of NVIDIA's samples has the same picture uncompressed, in grey.
fn teapot_is_near_its_original(path: &Path) {
    let texels: Vec<[u8; 4]> = HostTexture::open(path).unwrap().decompressed().unwrap().to_vec().unwrap();
    let grey = HostTexture::open(path.with_file_name("../simpleTexture/teapot512.pgm")).unwrap();
    let off: u32 =
        texels.iter().zip(grey.as_bytes()).map(|(texel, &grey)| u32::from(texel[1].abs_diff(grey))).sum();
    // Green has 6 bits, so one step is 4 codes.
    assert!(texels.len() == 512 * 512 && off < 4 * 512 * 512, "{off}");
}

fn stent_has_its_sum(path: &Path) {
    let texels: Vec<i16> = HostTexture::open(path).unwrap().to_vec().unwrap();
    assert_eq!(texels.into_iter().map(i64::from).sum::<i64>(), 148470906);
}
