//! Bad files get an error with the path and the cause.

use texelle_core::{Format, TextureDesc};
use texelle_files::{Cause, HostTexture, ReadOptions};

use crate::exr::exr;
use crate::memory::peak;
use crate::{dds, encode, find, gzip, noise, npy, nrrd, open, open_with, refused, specimens};

fn specimen(name: &str) -> Vec<u8> {
    specimens().into_iter().find(|file| file.0 == name).unwrap().1
}

fn patched(name: &str, offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = specimen(name);
    file[offset..][..bytes.len()].copy_from_slice(bytes);
    file
}

#[test]
fn a_file_cut_anywhere_is_refused_or_has_all_its_texels() {
    for (name, file) in specimens() {
        let whole = open(name, &file).unwrap();
        for length in 0..file.len() {
            match open(name, &file[..length]) {
                // Only a trailer can go unmissed.
                Ok(cut) => {
                    assert!(
                        length + 12 > file.len() && cut.as_bytes() == whole.as_bytes(),
                        "{name} at {length}"
                    )
                }
                Err(error) => assert!(error.to_string().contains(name), "{error}"),
            }
        }
    }
}

#[test]
fn a_cut_in_the_data_is_called_truncated() {
    for (name, file) in specimens() {
        let lost = if name == "a.png" { 20 } else { 5 };
        refused(name, &file[..file.len() - lost], "truncated");
    }
}

#[test]
fn a_wrong_name_is_told_what_the_file_holds() {
    refused("a.jpg", &specimen("a.png"), "named as JPEG but holds PNG");
    refused("a.nii.gz", &gzip(&[7; 600]), "does not begin as NIfTI");
    refused("a.nrrd", b"hello", "does not begin as NRRD");
    refused("a.png", b"", "empty");
    refused("a.png", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS");
    refused("a.npy", b"PK\x03\x04", "NPZ");
    refused("a.txt", b"hello", "none of PNG");
    refused("a.raw", b"hello", "size and format");
    assert_eq!(open("no-extension", &specimen("a.png")).unwrap().format(), Format::Rg16Unorm);
}

#[test]
fn dicom_is_named_however_it_begins() {
    let with_preamble = |start: &[u8]| [start, &vec![0; 128 - start.len()], b"DICM\x02\0\0\0"].concat();
    refused("IM0001", &with_preamble(b""), "dcm2niix");
    refused("a.dcm", &with_preamble(b"II*\0\x54\x18\x08\0"), "dcm2niix");
    refused("IM0001", b"\x08\0\x05\0\x0A\0\0\0ISO_IR 100", "dcm2niix");
    refused("a.dcm", b"anything", "dcm2niix");
    assert!(
        HostTexture::open(tempfile::tempdir().unwrap().path()).unwrap_err().to_string().contains("dcm2niix")
    );
}

#[test]
fn a_missing_file_and_a_folder_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(HostTexture::open(folder.path().join("a.png")).unwrap_err().cause, Cause::Io(_)));
    assert!(HostTexture::open(folder.path()).unwrap_err().to_string().contains("not a regular file"));
}

#[test]
fn sizes_that_overflow_are_refused() {
    let sizes = "dimension: 3; sizes: 2000000000 2000000000 2000000000";
    refused("a.nrrd", &nrrd(&format!("type: uint8; encoding: gzip; {sizes}"), b""), "overflow");
    refused("a.npy", &npy("<f4", "False", "(2000000000, 2000000000, 2000000000)", b""), "overflow");
    refused("a.npy", &npy("<f4", "False", "(4294967296, 4294967296)", b""), "4294967296");
    refused("a.npy", &npy("<f4", "False", "(-1,)", b""), "malformed");
    refused("a.npy", &npy("<f4", "False", "(0, 3)", b""), "size 0");
    refused("a.ktx2", &patched("a.ktx2", 20, &[0xFF; 8]), "4294967295");
    refused("a.nii", &patched("a.nii", 42, &(-5i16).to_le_bytes()), "positive");
}

#[test]
fn a_size_past_the_end_of_an_uncompressed_file_takes_no_memory() {
    let volume = "type: uint8; dimension: 3; sizes: 2000 2000 2000";
    let mut ktx = patched("a.ktx2", 20, bytemuck::bytes_of(&[30000u32; 2]));
    ktx[88..96].copy_from_slice(&(6 * 30000 * 30000u64).to_le_bytes());
    let mut exr = exr([2, 2], ::exr::compression::Compression::Uncompressed, None);
    let corner = find(&exr, b"dataWindow\0box2i\0") + 29;
    exr[corner..][..4].copy_from_slice(&100_000_000u32.to_le_bytes());
    let nifti = patched("a.nii", 42, bytemuck::bytes_of(&[1200i16; 3]));
    let mut tiff = specimen("a.tif");
    let entries = u32::from_le_bytes(tiff[4..8].try_into().unwrap()) as usize + 2;
    tiff[entries + 8..][..4].copy_from_slice(&1_000_000_000u32.to_le_bytes());
    for (name, file) in [
        ("a.exr", exr),
        ("a.pgm", b"P5 60000 60000 255\nabc".into()),
        ("a.tif", tiff),
        ("a.ktx2", ktx),
        ("a.dds", dds(&[(12, 60000), (16, 60000), (80, 4), (84, u32::from_le_bytes(*b"DXT5"))], b"abc")),
        ("a.nii", nifti),
        ("raw.nrrd", nrrd(&format!("{volume}; encoding: raw"), b"abc")),
        ("a.npy", npy("<f8", "False", "(1000, 1000, 1000)", b"abc")),
    ] {
        let (bytes, ()) = peak(|| refused(name, &file, "truncated"));
        assert!(bytes < 1 << 20, "{name} took {bytes} bytes");
    }
}

#[test]
fn a_stream_that_inflates_past_its_header_is_cut_off() {
    let zeros = vec![0; 8 << 20];
    let mut ktx = encode(&noise(&TextureDesc::d2(64, 64, Format::R8Unorm), 1), "a.ktx2", true).unwrap();
    ktx[24] = 1;
    ktx[96..104].copy_from_slice(&64u64.to_le_bytes());
    for (name, file) in [
        ("a.nrrd", nrrd("type: uint8; dimension: 1; sizes: 4; encoding: gzip", &gzip(&zeros))),
        ("a.nii.gz", gzip(&[specimen("a.nii"), zeros].concat())),
        ("a.ktx2", ktx),
    ] {
        let (bytes, ()) = peak(|| refused(name, &file, "longer than its header"));
        assert!(bytes < 1 << 20, "{name} took {bytes} bytes");
    }
}

#[test]
fn a_wrong_checksum_is_damage() {
    for (name, from_end) in [("a.nii.gz", 8), ("gzip.nrrd", 8), ("zstd.ktx2", 1)] {
        let mut file = specimen(name);
        let checksum = file.len() - from_end;
        file[checksum] ^= 1;
        refused(name, &file, "damaged");
    }
}

#[test]
fn the_limit_counts_decoded_bytes_in_every_kind() {
    for (name, file) in specimens() {
        let texture = open(name, &file).unwrap();
        let size: u64 =
            (0..texture.levels()).map(|level| texture.level(level).unwrap().as_bytes().len() as u64).sum();
        assert!(open_with(&ReadOptions::new().limit(size), name, &file).is_ok(), "{name}");
        let error = open_with(&ReadOptions::new().limit(size - 1), name, &file).unwrap_err();
        assert!(matches!(error.cause, Cause::TooLarge { bytes, .. } if bytes == size), "{error}");
    }
    let huge = nrrd("type: uint8; dimension: 3; sizes: 4096 4096 1025; encoding: gzip", b"");
    refused("a.nrrd", &huge, "17179869184");
}

#[test]
fn arrays_that_are_no_texture_say_what_they_are() {
    refused("a.npy", &npy("<c8", "False", "(1,)", &[0; 8]), "\"<c8\"");
    refused("a.npy", &npy("|O", "False", "(1,)", &[0; 8]), "\"|O\"");
    refused("a.npy", &npy("|u1", "False", "(1, 1, 1, 3)", &[0; 3]), "`channels`");
    refused("a.npy", &npy("|u1", "False", &"(".repeat(5000), &[]), "structured");
    let error = open_with(&ReadOptions::new().frame(1), "a.png", &specimen("a.png")).unwrap_err();
    assert!(error.to_string().contains("no frame 1"), "{error}");
}
