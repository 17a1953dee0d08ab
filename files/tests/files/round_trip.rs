//! What is written reads back, and what cannot be written is refused.

use std::fs;
use std::ops::ControlFlow;

use texelle_core::{Encoding, Extent, Format, Shape, TextureDesc};
use texelle_cpu::CpuDevice;
use texelle_files::{Cause, FloatArray, Geometry, HostTexture, RawDesc, ReadOptions, Space, WriteOptions};

use crate::{encode, noise, open, open_with, with_channels};

fn desc_of(shape: Shape, format: Format) -> TextureDesc {
    let size = if shape.is_cube() { [5, 5, 1] } else { [5, 3, 2] };
    let layers = if shape.is_array() { 2 } else { 1 };
    TextureDesc::with_shape(shape, Extent::new(size, shape.dimensions()), layers, format)
}

#[track_caller]
fn assert_same(a: &HostTexture, b: &HostTexture) {
    assert_eq!(a.to_string(), b.to_string());
    for level in 0..a.levels() {
        assert_eq!(
            a.level(level).unwrap().as_bytes(),
            b.level(level).unwrap().as_bytes(),
            "{a}, level {level}"
        );
    }
}

/// The value of each texel, as bits so that NaN equals itself.
fn values(texture: &HostTexture) -> Vec<[u32; 4]> {
    let (plain, format) = (texture.decompressed().unwrap(), texture.format().decompressed());
    plain
        .as_bytes()
        .chunks(format.bytes())
        .map(|texel| format.decode(texel).unwrap().map(f32::to_bits))
        .collect()
}

#[test]
fn ktx2_and_a_device_hold_every_shape_and_format() {
    let device = CpuDevice::new();
    for (index, &format) in Format::ALL.iter().enumerate() {
        for &shape in Shape::ALL {
            let texture = noise(&desc_of(shape, format), 3);
            assert_same(
                &HostTexture::download_chain(&texture.upload_chain(&device).unwrap()).unwrap(),
                &texture,
            );
            assert_same(
                &HostTexture::download(&texture.upload(&device).unwrap()).unwrap(),
                &texture.level(0).unwrap(),
            );
            match encode(&texture, "a.ktx2", index % 2 == 0) {
                Ok(file) => assert_same(&open("a.ktx2", &file).unwrap(), &texture),
                Err(_) => assert!(format.is_compressed() && shape.dimensions() == 1, "{texture}"),
            }
        }
    }
}

#[test]
fn arrays_keep_the_codes_of_every_plain_format() {
    let plain = |f: &&Format| !f.is_compressed() && !f.is_bgra() && **f != Format::Rgb10a2Unorm;
    for &format in Format::ALL.iter().filter(plain) {
        for shape in [Shape::D1, Shape::D2, Shape::D3] {
            let texture = noise(&desc_of(shape, format), 1);
            for name in ["a.npy", "a.nrrd", "a.nii.gz", "a.mha"] {
                let options = with_channels(name == "a.npy" && format.channels() > 1);
                let back = open_with(&options, name, &encode(&texture, name, true).unwrap()).unwrap();
                assert_eq!(back.extent().to_array(), texture.extent().to_array(), "{name} of {texture}");
                match format.encoding() {
                    Encoding::Float => assert_eq!(values(&back), values(&texture), "{name} of {texture}"),
                    _ => assert_eq!(back.as_bytes(), texture.as_bytes(), "{name} of {texture}"),
                }
            }
        }
    }
}

#[test]
fn npy_gives_layers_and_faces_back_when_told_the_shape() {
    for &shape in Shape::ALL {
        let texture = noise(&desc_of(shape, Format::Rg16Sint), 1);
        let options = ReadOptions::new().channels().shape(shape);
        assert_same(
            &open_with(&options, "a.npy", &encode(&texture, "a.npy", false).unwrap()).unwrap(),
            &texture,
        );
    }
    assert!(noise(&TextureDesc::d3(4, 4, 7, Format::R8Uint), 1).reshaped(Shape::Cube).is_err());
    assert!(noise(&TextureDesc::d3(4, 4, 2, Format::R8Uint), 1).reshaped(Shape::D2).is_err());
}

#[test]
fn packed_and_swapped_channels_are_written_in_order() {
    let codes = |format, texel: [u8; 4]| {
        let texture = HostTexture::from_texels(&TextureDesc::d1(1, format), &texel).unwrap();
        open("a.npy", &encode(&texture, "a.npy", false).unwrap()).unwrap()
    };
    assert_eq!(codes(Format::Bgra8Unorm, [3, 2, 1, 4]).as_bytes(), [1, 2, 3, 4]);
    let word: u32 = 1023 | 2 << 10 | 3 << 20 | 1 << 30;
    assert_eq!(codes(Format::Rgb10a2Unorm, word.to_le_bytes()).to_vec::<u16>().unwrap(), [1023, 2, 3, 1]);
}

#[test]
fn pictures_keep_every_value_or_refuse() {
    for &format in Format::ALL {
        let texture = noise(&desc_of(Shape::D2, format), 1);
        let signed = matches!(format.encoding(), Encoding::Snorm | Encoding::Sint | Encoding::Float);
        let fits_png = !signed && matches!(format.bits(), 8 | 16);
        let fits_exr = (format.encoding(), format.bits()) != (Encoding::Sint, 32);
        for (name, fits) in [("a.png", fits_png), ("a.exr", fits_exr)] {
            match encode(&texture, name, false) {
                Ok(file) if name == "a.png" && format.is_integer() => {
                    assert_eq!(open(name, &file).unwrap().as_bytes(), texture.as_bytes());
                }
                Ok(file) => {
                    assert_eq!(values(&open(name, &file).unwrap()), values(&texture), "{name} of {format}")
                }
                Err(error) => assert!(!fits && error.to_string().contains("KTX2"), "{error}"),
            }
        }
    }
}

#[test]
fn pictures_and_ktx2_tell_grey_and_alpha_from_red_and_green() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.png", "a.exr", "a.ktx2"] {
        for grey in [false, true] {
            let path = folder.path().join(name);
            let notes = noise(&desc_of(Shape::D2, Format::Rg8Unorm), 1).with_grey(grey).save(&path).unwrap();
            let (back, forced) = (HostTexture::open(&path).unwrap(), name == "a.png" && !grey);
            assert_eq!(
                (back.is_grey(), notes.len() + back.notes().len()),
                (grey || forced, forced.into()),
                "{name}"
            );
        }
    }
}

#[test]
fn a_swizzle_picks_channels_of_every_level() {
    let pairs = noise(&TextureDesc::d1(2, Format::Rg16Unorm), 2);
    let spread = pairs.swizzled(&[0, 0, 0, 1]).unwrap();
    let [grey, alpha] = pairs.level(1).unwrap().to_vec::<[u16; 2]>().unwrap()[0];
    assert_eq!(spread.level(1).unwrap().to_vec::<u16>().unwrap(), [grey, grey, grey, alpha]);
    assert_same(&spread.swizzled(&[0, 3]).unwrap(), &pairs);
    for (format, channels) in
        [(Format::Rg8Unorm, &[2][..]), (Format::R8Unorm, &[]), (Format::Bgra8Unorm, &[0])]
    {
        let error = noise(&TextureDesc::d1(1, format), 1).swizzled(channels).unwrap_err();
        assert!(error.to_string().contains("do not suit"), "{error}");
    }
}

#[test]
fn what_a_kind_cannot_hold_names_one_that_can() {
    let message = |shape, levels, name| {
        encode(&noise(&desc_of(shape, Format::R8Unorm), levels), name, false).unwrap_err().to_string()
    };
    assert!(message(Shape::D2, 2, "a.npy").ends_with("NPY cannot hold 2 mip levels; KTX2 can"));
    assert!(message(Shape::Cube, 1, "a.nrrd").ends_with("KTX2 and NPY can"));
    assert!(message(Shape::D3, 1, "a.png").contains("NIfTI"));
    assert!(message(Shape::D2, 1, "a.dds").contains(".png"));
}

#[test]
fn scans_keep_their_place_in_the_world() {
    let sheared = [[0.5, 0.25, 0.0], [0.0, -2.0, 0.0], [0.0, 1.0, 3.0]];
    let spaces = [Space::Ras, Space::Las, Space::Lps, Space::Unnamed];
    let placed = spaces.map(|space| Geometry::new(sheared, [1.0, -20.0, 7.5], space));
    for mut geometry in placed.into_iter().chain([Geometry::from_spacing([0.5, 2.0, 4.0])]) {
        geometry.unit = Some("mm".into());
        let scan = noise(&desc_of(Shape::D3, Format::Rg16Sint), 1).with_geometry(Some(geometry.clone()));
        let back =
            |name| open(name, &encode(&scan, name, false).unwrap()).unwrap().geometry().unwrap().clone();
        assert_eq!(back("a.nrrd"), geometry);
        assert_eq!((back("a.nii").affine(), back("a.nii").unit), (geometry.affine(), geometry.unit));
        let folder = tempfile::tempdir().unwrap();
        assert!(scan.save(folder.path().join("a.npy")).unwrap()[0].contains("NRRD"));
    }
}

#[test]
fn a_unit_cannot_add_fields_to_a_header() {
    let mut geometry = Geometry::from_spacing([1.0; 3]);
    geometry.unit = Some("mm\"\ndata file: other".into());
    let scan = noise(&TextureDesc::d1(2, Format::R8Uint), 1).with_geometry(Some(geometry));
    assert!(encode(&scan, "a.nrrd", false).unwrap_err().to_string().contains("unit"));
}

#[test]
fn a_long_axis_takes_nifti_2() {
    let line = noise(&TextureDesc::d1(40000, Format::R8Uint), 1);
    let file = encode(&line, "a.nii", false).unwrap();
    assert_eq!(&file[4..7], b"n+2");
    assert_same(&open("a.nii", &file).unwrap(), &line);
}

#[test]
fn raw_texels_take_an_offset_and_a_byte_order() {
    let raw = RawDesc::new(Extent::d2(2, 1), Format::R16Uint).offset(1).big_endian();
    let read = |bytes: &[u8]| open_with(&ReadOptions::new().raw(raw), "a.bin", bytes);
    assert_eq!(read(&[9, 1, 2, 3, 4]).unwrap().to_vec::<u16>().unwrap(), [0x102, 0x304]);
    assert!(read(&[9, 1, 2, 3, 4, 5]).unwrap_err().to_string().contains("holds 5 bytes"));
}

#[test]
fn float_arrays_may_be_empty_or_have_many_axes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    for array in [FloatArray::new(vec![0, 3], vec![]), FloatArray::new(vec![1, 2, 1, 1, 1], vec![1.5, -2.0])]
    {
        WriteOptions::new().save_array(&array, &path).unwrap();
        assert_eq!(ReadOptions::new().open_array(&path).unwrap(), array);
    }
    assert!(WriteOptions::new().save_array(&FloatArray::new(vec![2], vec![1.0]), &path).is_err());
}

#[test]
fn a_write_that_stops_midway_leaves_the_old_file() {
    let texture = noise(&TextureDesc::d2(512, 512, Format::Rgba8Unorm), 1);
    let stop = |written| if written > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    for name in ["a.png", "a.tif", "a.exr", "a.ktx2", "a.nii.gz", "a.nrrd", "a.mha", "a.npy"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, "old").unwrap();
        let error = WriteOptions::new().progress(&stop).save(&texture, &path).unwrap_err();
        assert!(matches!(error.cause, Cause::Cancelled), "{error}");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn a_write_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["file.raw", "link.raw"].map(|name| folder.path().join(name));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    HostTexture::from_texels(&TextureDesc::d1(3, Format::R8Uint), b"new").unwrap().save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&file).unwrap(), b"new");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
