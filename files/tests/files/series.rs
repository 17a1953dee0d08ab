//! Series, many channels and 64-bit numbers, a frame at a time.

use std::fs;

use texelle_core::{Extent, Format, Scalar};
use texelle_files::{
    Error, Frame, Geometry, Header, HostTexture, ReadOptions, Space, Texel, TimeStep, WriteOptions,
};

use crate::{nrrd, open, open_with};

/// Three frames of 5×3×2 texels, 2.5 s apart.
fn series(scalar: Scalar, channels: usize) -> Vec<Frame> {
    let mut header = Header::new(Extent::d3(5, 3, 2), Texel::numbers(scalar, channels));
    (header.frames, header.time_step) = (3, Some(TimeStep::new(2.5, Some("s"))));
    header.geometry =
        Some(Geometry::new([[0.0, 2.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 3.0]], [4.0; 3], Space::Ras));
    let bytes = |frame: u64| (0..header.frame_bytes()).map(|at| (at * 7 + frame * 31) as u8 % 101).collect();
    (0..3).map(|frame| Frame::new(header.clone(), vec![bytes(frame)]).unwrap()).collect()
}

#[test]
fn a_series_reads_back_whole_and_in_any_order() {
    let folder = tempfile::tempdir().unwrap();
    for (scalar, channels) in [(Scalar::I16, 1), (Scalar::F64, 1), (Scalar::U64, 2), (Scalar::F32, 7)] {
        for name in ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.mhd", "a.tif", "a.npy"] {
            let (frames, path, case) =
                (series(scalar, channels), folder.path().join(name), format!("{name} {scalar}"));
            let write = WriteOptions::new().compressed();
            write.save_frames(&path, |index| Ok::<_, Error>(frames[index as usize].clone())).unwrap();
            let mut reader = crate::with_channels(name == "a.npy" && channels > 1).reader(&path).unwrap();
            let (header, wanted) = (reader.header().clone(), frames[0].header());
            assert_eq!(header.to_string(), wanted.to_string(), "{case}");
            if name != "a.npy" {
                assert_eq!(header.time_step.unwrap().step, 2.5, "{case}");
                let [found, wanted] =
                    [&header.geometry, &wanted.geometry].map(|place| place.clone().unwrap());
                assert!(
                    found.spacing() == wanted.spacing()
                        && (name == "a.tif" || found.affine() == wanted.affine()),
                    "{case}"
                );
            }
            for index in [1, 2, 0, 2] {
                assert_eq!(
                    reader.read(index).unwrap().as_bytes(),
                    frames[index as usize].as_bytes(),
                    "{case}"
                );
            }
            assert!(reader.read(3).unwrap_err().to_string().contains("no frame 3"));
        }
    }
}

#[test]
fn a_failed_or_unlike_frame_leaves_no_file() {
    let (folder, frames) = (tempfile::tempdir().unwrap(), series(Scalar::I16, 1));
    for name in ["a.nii", "a.mhd"] {
        let save = |second: &dyn Fn() -> Result<Frame, Box<dyn std::error::Error>>| {
            let frame = |index| if index == 0 { Ok(frames[0].clone()) } else { second() };
            WriteOptions::new().save_frames(folder.path().join(name), frame).unwrap_err().to_string()
        };
        assert_eq!(save(&|| Err("no more".into())), "no more");
        assert!(save(&|| Ok(series(Scalar::U16, 1).remove(0))).contains("its frame 1 is"));
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_texture_takes_channels_beyond_four_as_frames() {
    let file =
        nrrd("type: uint8; dimension: 2; sizes: 5 2; kinds: vector domain; encoding: raw", b"abcdefghij");
    assert!(open("a.nrrd", &file).unwrap().notes()[0].contains("frame 0 of 5"));
    assert_eq!(open_with(&ReadOptions::new().frame(3), "a.nrrd", &file).unwrap().as_bytes(), b"di");
}

#[test]
fn a_header_is_read_without_its_texels() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.nrrd");
    fs::write(&path, nrrd("type: uint8; dimension: 3; sizes: 2000 2000 2000; encoding: gzip", b"no data"))
        .unwrap();
    let (bytes, reader) = crate::memory::peak(|| ReadOptions::new().reader(&path).unwrap());
    assert!(bytes < 1 << 20 && reader.header().extent == Extent::d3(2000, 2000, 2000), "{bytes}");
}

#[test]
fn integers_keep_every_digit_from_one_type_to_another() {
    let large = (1u64 << 60) + 1;
    let bytes = [large, u64::MAX].map(u64::to_le_bytes).concat();
    let frame = Frame::new(Header::new(Extent::d1(2), Texel::numbers(Scalar::U64, 1)), vec![bytes]).unwrap();
    let signed = frame.converted(Texel::numbers(Scalar::I64, 1), &frame.header().metadata).unwrap();
    assert_eq!(signed.as_bytes(), [large as i64, i64::MAX].map(i64::to_le_bytes).concat());
    assert_eq!(HostTexture::from_frame(&frame).unwrap().format(), Format::R32Float);
    assert!(frame.converted(Format::Bc1RgbaUnorm.into(), &frame.header().metadata).is_err());
}

#[test]
fn only_regions_are_piecewise_constant() {
    let judge = |value: &dyn Fn(i32, i32, i32) -> i32| {
        let texels = (0..32 * 32 * 32).flat_map(|at| value(at % 32, at / 32 % 32, at / 1024).to_le_bytes());
        Frame::new(Header::new(Extent::d3(32, 32, 32), Format::R32Sint), vec![texels.collect()])
            .unwrap()
            .is_piecewise_constant()
    };
    let noise = |x: i32, y: i32, z: i32| (x * 7919 + y * y * 104_729 + z * z * z * 1299) % 997;
    let radius = |x: i32, y: i32, z: i32| ((x - 16).pow(2) + (y - 16).pow(2) + (z - 16).pow(2)).isqrt();
    // Shells, a mask, and hundreds of cells.
    assert!(judge(&|x, y, z| [53, 17, 2, 0, 0, 0, 0][radius(x, y, z) as usize / 5]));
    assert!(judge(&|x, y, z| i32::from(radius(x, y, z) < 4)));
    assert!(judge(&|x, y, z| noise(x / 5, y / 5, z / 5)));
    // Noise, alone and within two blank backgrounds; ramps; stripes; a dot; and repeated texels.
    assert!(!judge(&noise));
    assert!(!judge(&|x, y, z| [noise(x, y, z), -1024, -3024, -3024][radius(x, y, z) as usize / 8]));
    assert!(!judge(&|x, _, _| x) && !judge(&|x, y, _| (x + y) / 6) && !judge(&|x, _, _| 255 * (x % 3 % 2)));
    assert!(!judge(&|x, y, z| i32::from(radius(x, y, z) == 0)));
    assert!(!judge(&|x, y, z| noise(x / 2, y / 2, z / 2)));
}
