//! NRRD's many ways to say the same thing.

use texelle_core::{Extent, Format};
use texelle_files::{HostTexture, ReadOptions, Space};

use crate::{encode, gzip, nrrd, open, open_with, refused};

const GRID: &str = "type: short; dimension: 2; sizes: 2 2";
const TEXELS: [i16; 4] = [1, -2, 300, 10];
const LITTLE: &[u8] = &[1, 0, 254, 255, 44, 1, 10, 0];

#[test]
fn encodings_and_skips_give_the_same_texels() {
    let big: Vec<u8> = TEXELS.iter().flat_map(|texel| texel.to_be_bytes()).collect();
    let padded = [b"abc", LITTLE].concat();
    for (fields, data) in [
        ("encoding: raw; endian: big", big),
        ("encoding: raw; endian: little; byte skip: 3", padded.clone()),
        ("encoding: raw; endian: little; byteskip: -1", padded.clone()),
        ("encoding: raw; endian: little; line skip: 2", [b"one\r\ntwo\n", LITTLE].concat()),
        ("encoding: gz; endian: little; byte skip: 3", gzip(&padded)),
        ("encoding: gzip; endian: little; byte skip: -1", gzip(&padded)),
        ("encoding: gzip; endian: little", [gzip(&LITTLE[..3]), gzip(&LITTLE[3..])].concat()),
        ("encoding: hex; endian: little", b"0100FEff\n2c0 10a00\n".into()),
        ("encoding: ASCII", b"1 -2\r\n+300,\t1.0e+01\r\n\r\n".into()),
    ] {
        let texture = open("a.nrrd", &nrrd(&format!("{GRID}; {fields}"), &data)).expect(fields);
        assert_eq!(
            (texture.extent(), texture.to_vec().unwrap()),
            (Extent::d2(2, 2), TEXELS.into()),
            "{fields}"
        );
    }
}

#[test]
fn a_header_may_come_from_any_editor() {
    let header = "\u{FEFF}NRRD0005\r\n# µ: a comment\r\nSizes:  2\t2 \r\nspace directions: ( 0, 2 , 0 ) (3,0,0)\r\n\
                  time: of day:=noon\r\nENDIAN: Little\r\nencoding:raw\r\nspace: LPS\r\ntype: signed  short\r\n\
                  dimension: 2\r\n\r\n";
    let texture = open("A.NRRD", &[header.as_bytes(), LITTLE].concat()).unwrap();
    assert_eq!(texture.to_vec::<i16>().unwrap(), TEXELS);
    let geometry = texture.geometry().unwrap();
    assert_eq!((geometry.space, geometry.spacing()), (Space::Lps, [2.0, 3.0, 1.0]));
}

#[test]
fn detached_data_is_found_beside_its_header() {
    let folder = tempfile::tempdir().unwrap();
    let header = folder.path().join("a.nhdr");
    let fields = format!("{GRID}; encoding: raw; endian: little; data file: my data.raw");
    std::fs::write(&header, nrrd(&fields, b"").trim_ascii_end()).unwrap();
    assert!(HostTexture::open(&header).unwrap_err().to_string().contains("my data.raw"));
    std::fs::write(folder.path().join("my data.raw"), LITTLE).unwrap();
    assert_eq!(HostTexture::open(&header).unwrap().to_vec::<i16>().unwrap(), TEXELS);
}

#[test]
fn kinds_tell_channels_and_frames_from_space() {
    let read = |axes: &str, options: ReadOptions| {
        let file = nrrd(&format!("type: uint8; encoding: raw; {axes}"), &Vec::from_iter(0..12));
        let texture = open_with(&options, "a.nrrd", &file).unwrap();
        (texture.extent(), texture.format(), texture.as_bytes().to_vec())
    };
    let plain = ReadOptions::new;
    let planar = read("dimension: 2; sizes: 4 3; kinds: space 3-vector", plain());
    assert_eq!(planar, (Extent::d1(4), Format::Rgb8Uint, vec![0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11]));
    let told = read("dimension: 2; sizes: 2 6", plain().channels());
    assert_eq!(told, (Extent::d1(6), Format::Rg8Uint, Vec::from_iter(0..12)));
    let gradients = read("dimension: 2; sizes: 6 2; kinds: list domain", plain().frame(4));
    assert_eq!(gradients, (Extent::d1(2), Format::R8Uint, vec![4, 10]));
    let series = read("dimension: 4; sizes: 2 1 2 3; kinds: space space space time", plain().frame(1));
    assert_eq!(series, (Extent::d3(2, 1, 2), Format::R8Uint, vec![4, 5, 6, 7]));
}

#[test]
fn an_axis_starts_at_a_node_or_at_a_cell() {
    let fields = "encoding: raw; endian: little; spacings: 2 4; axis mins: 10 10; centers: node cell";
    let texture = open("a.nrrd", &nrrd(&format!("{GRID}; {fields}"), LITTLE)).unwrap();
    assert_eq!(texture.geometry().unwrap().origin, [10.0, 12.0, 0.0]);
}

#[test]
fn errors_name_the_line_or_the_value() {
    for (fields, data, words) in [
        ("encoding: raw", "", "lacks the field `endian`"),
        ("encoding: zip", "", "line 5, \"encoding: zip\""),
        ("encoding: text; sizes: 4", "", "lines 4 and 6"),
        ("encoding: text; spacings: 1,5 2", "", "bad entry \"1,5\""),
        ("encoding: text; kinds: domain", "", "1 entries for 2 axes"),
        ("encoding: text; byte skp: 2", "", "unknown field \"byte skp\""),
        ("encoding: text; data file: slice%03d.raw 1 9 1", "", "many files"),
        ("encoding: text", "1 2 40000 4", "value 3 of its data, \"40000\", is not int16"),
        ("encoding: text", "1 2 3.5 4", "\"3.5\""),
        ("encoding: text", "1 2 3", "truncated"),
        ("encoding: text", "1 2 3 4 5", "longer"),
    ] {
        refused("a.nrrd", &nrrd(&format!("{GRID}; {fields}"), data.as_bytes()), words);
    }
}

#[test]
fn the_ends_of_an_axis_give_its_spacing() {
    let fields = "encoding: text; axis mins: 10 10; axis maxs: 16 16; centers: cell node";
    let texture = open("a.nrrd", &nrrd(&format!("{GRID}; {fields}"), b"1 2 3 4")).unwrap();
    let geometry = texture.geometry().unwrap();
    assert_eq!((geometry.spacing(), geometry.origin), ([3.0, 6.0, 1.0], [11.5, 10.0, 0.0]));
}

#[test]
fn pairs_are_carried_as_text_or_named() {
    let fields = "encoding: text; # a comment; name:=liver; time: of day:=noon; a:=b\rdata file: c; labels: \"x\" \"y\"";
    let texture = open("a.nrrd", &nrrd(&format!("{GRID}; {fields}"), b"1 2 3 4")).unwrap();
    assert_eq!(texture.notes(), ["these of its header's entries are left out: \"labels\""]);
    let written = String::from_utf8_lossy(&encode(&texture, "a.nrrd", false).unwrap()).into_owned();
    assert!(
        written.contains("\nname:=liver\ntime: of day:=noon\n") && !written.contains("data file"),
        "{written}"
    );
    let notes = texture.save(tempfile::tempdir().unwrap().path().join("a.nii")).unwrap();
    assert!(notes[0].contains("name, time: of day"), "{notes:?}");
}

#[test]
fn decimal_commas_in_a_vector_are_refused() {
    for space in ["space: LPS; ", "space dimension: 3; ", ""] {
        for vectors in [
            "space directions: (0,5,0,0) (0,0,5,0)",
            "space directions: (1,0,0) (0,1,0); space origin: (1,5,0,0)",
        ] {
            refused(
                "a.nrrd",
                &nrrd(&format!("{GRID}; encoding: text; {space}{vectors}"), b"1 2 3 4"),
                "write 0.5 for 0,5",
            );
        }
    }
}

#[test]
fn a_grid_that_was_stored_with_the_first_release_opens_whole() {
    let fields = "encoding: text; space dimension: 2; space directions: (0,2) (3,0); space origin: (1,5); texelle_space:=grid";
    let texture = open("a.nrrd", &nrrd(&format!("{GRID}; {fields}"), b"1 2 3 4")).unwrap();
    let geometry = texture.geometry().unwrap();
    assert_eq!(
        (geometry.space, geometry.origin, geometry.directions[1]),
        (Space::Grid, [1.0, 5.0, 0.0], [3.0, 0.0, 0.0])
    );
}
