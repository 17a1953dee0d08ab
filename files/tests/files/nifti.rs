//! NIfTI in two files, and what it cannot say of a geometry.

use texelle_core::{Format, TextureDesc, Transform};
use texelle_files::{Geometry, HostTexture, Space};

use crate::{assert_holds, encode, gzip, noise, open};

#[test]
fn a_pair_opens_by_either_name() {
    // These begin as gzip does.
    let texels = [0x1Fu8, 0x8B, 8];
    let line = HostTexture::from_texels(&TextureDesc::d1(3, Format::R8Uint), &texels).unwrap();
    let mut header = encode(&line, "a.nii", false).unwrap()[..348].to_vec();
    header[108..112].fill(0);
    header[345] = b'i';
    for names in [["a.hdr", "a.img"], ["A.HDR", "A.IMG"], ["a.b.hdr.gz", "a.b.img.gz"], ["a.hdr", "a.img.gz"]]
    {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in names.into_iter().zip([&header[..], &texels]) {
            let bytes = if name.ends_with("gz") { gzip(bytes) } else { bytes.into() };
            std::fs::write(folder.path().join(name), bytes).unwrap();
        }
        for name in names {
            assert_holds(&HostTexture::open(folder.path().join(name)).unwrap(), Format::R8Uint, &texels);
        }
    }
}

#[test]
fn an_orientation_that_the_scan_lacks_gets_a_note() {
    let folder = tempfile::tempdir().unwrap();
    let notes = |origin, space| {
        let mut geometry = Geometry::from_spacing([2.0; 3]);
        (geometry.origin, geometry.space) = (origin, space);
        let scan = noise(&TextureDesc::d3(2, 2, 2, Format::R8Uint), 1).with_geometry(Some(geometry));
        scan.save(folder.path().join("a.nii")).unwrap().join("")
    };
    assert_eq!(notes([1.0; 3], Space::Lps) + &notes([0.0; 3], Space::Grid), "");
    assert!(notes([1.0; 3], Space::Unnamed).contains("no anatomical axes"));
    assert!(notes([1.0; 3], Space::Grid).contains("spacing alone"));
}

#[test]
fn a_turned_grid_gains_no_orientation_through_nrrd() {
    let scan = noise(&TextureDesc::d3(4, 3, 2, Format::R8Uint), 1);
    let turned = Geometry::from_spacing([2.0; 3]).warped(&Transform::rotation(scan.extent(), 0.1));
    let scan = scan.with_geometry(turned);
    let back = open("a.nrrd", &encode(&scan, "a.nrrd", false).unwrap()).unwrap();
    assert_eq!((back.geometry(), back.notes()), (scan.geometry(), &[][..]));
    assert_eq!(encode(&back, "a.nii", false).unwrap(), encode(&scan, "a.nii", false).unwrap());
}

#[test]
fn entries_that_another_kind_loses_are_named() {
    let notes = |offset: usize, bytes: &[u8], name: &str| {
        let mut file = encode(&noise(&TextureDesc::d2(2, 2, Format::Rg16Uint), 1), "a.nii", false).unwrap();
        file[offset..][..bytes.len()].copy_from_slice(bytes);
        open("a.nii", &file).unwrap().save(tempfile::tempdir().unwrap().path().join(name)).unwrap().join("")
    };
    assert_eq!(notes(0, b"", "a.nrrd") + &notes(148, b"TE=30", "a.nii"), "");
    assert!(notes(148, b"TE=30", "a.nrrd").ends_with("source's header: \"descrip\""));
    assert!(notes(68, &[5, 0], "a.nrrd").contains("intent_code"));
}
