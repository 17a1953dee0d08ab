//! Seeded fuzzing: no file causes a panic. `PROPTEST_CASES` makes a run longer,
//! and `PROPTEST_RNG_SEED` makes it another.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use texelle_files::{FileKind, ReadOptions, Result, WriteOptions};

use crate::{encode, gzip, nrrd, open, open_with, specimens, tiff, with_channels};

fn seeded() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    config.cases *= 8;
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

const FIELDS: &str = "type|dimension|sizes|encoding|endian|kinds|space|space directions|space origin|space units|\
    spacings|axis mins|centers|units|line skip|byte skip|# comment|key:=value";

const WORDS: &str = "0|1|2|3|4|24|-1|-5|1.5|nan|inf|1e308|65536|2000000000|4294967296|9223372036854775807|\
    18446744073709551615|uchar|short|int64|float|double|block|raw|gzip|bz2|text|hex|big|little|domain|time|list|\
    vector|node|none|RAS|(1,0,0)|(0,0,0)|(nan,1)|(1e308,1e308,1)|()|(|\"mm\"|\"|é|";

const HEADERS: [&str; 3] = [
    "type: short; dimension: 3; sizes: 2 3 2; endian: big; spacings: 1 2 3; axis mins: 0 0 0",
    "type: uchar; dimension: 4; sizes: 3 2 2 2; kinds: vector domain domain time",
    "type: double; dimension: 2; sizes: 1 3; endian: little; space directions: none (1,0,0); space: RAS",
];

/// A valid NRRD file with some words replaced, and some lines added or dropped.
fn nrrd_file() -> impl Strategy<Value = Vec<u8>> {
    let word = || select(Vec::from_iter(WORDS.split('|')));
    let added = vec((select(Vec::from_iter(FIELDS.split('|'))), vec(word(), 0..5)), 0..2);
    let replaced = vec((any::<Index>(), any::<Index>(), word()), 0..3);
    (select(&HEADERS), 0..4usize, replaced, added).prop_map(|(header, encoding, replaced, added)| {
        let header = format!("{header}; encoding: {}", ["raw", "gzip", "hex", "text"][encoding]);
        let data = [vec![7; 24], gzip(&[7; 24]), b"07".repeat(24), b"7 ".repeat(12)];
        let fields = header.split("; ").filter_map(|line| line.split_once(": "));
        let mut lines: Vec<(&str, Vec<&str>)> =
            fields.map(|(name, text)| (name, text.split(' ').collect())).collect();
        for (line, place, word) in replaced {
            *place.get_mut(&mut line.get_mut(&mut lines).1) = word;
        }
        lines.extend(added);
        lines.retain(|(_, words)| words != &[""]);
        let lines: String =
            lines.iter().map(|(name, words)| format!("{name}: {}\n", words.join(" "))).collect();
        [format!("NRRD0005\n{lines}\n").as_bytes(), &data[encoding]].concat()
    })
}

/// One of these valid files with some bytes overwritten, as often in its first thousand as anywhere.
fn damaged(files: Vec<(&'static str, Vec<u8>)>) -> impl Strategy<Value = (&'static str, Vec<u8>)> {
    let byte = prop_oneof![any::<u8>(), select(&[0, 1, 0x7F, 0x80, 0xFF, b'9'])];
    let change = (any::<Index>(), select(&[1000, usize::MAX]), byte, 1..5usize);
    (select(files), vec(change, 1..4)).prop_map(|((name, mut file), changes)| {
        for (place, reach, byte, run) in changes {
            let start = place.index(file.len().min(reach));
            file.iter_mut().skip(start).take(run).for_each(|old| *old = byte);
        }
        (name, file)
    })
}

/// Files whose headers say much: stacks, a series, and transforms.
fn talkative() -> Vec<(&'static str, Vec<u8>)> {
    let ome = r#"<Pixels DimensionOrder="XYZTC" SizeC="2" SizeZ="1" SizeT="2" PhysicalSizeX="2" TimeIncrement="3">
        <TiffData IFD="1" FirstC="0" PlaneCount="3"/><TiffData IFD="0" FirstC="1" FirstT="1"><UUID>a</UUID></TiffData></Pixels>"#;
    let imagej =
        "ImageJ=1\nimages=4\nslices=2\nframes=2\nunit=um\nzunit=nm\nspacing=3\nfinterval=2\ncf=0\nc0=1\nc1=2";
    let fields = "type: uint8; dimension: 4; sizes: 1 2 1 2; space: LPS-time; encoding: raw; Segment:=1; \
        space directions: (1,0,0,0) (0,2,0,0) (0,0,3,0) (0,0,0,4); space units: \"mm\" \"mm\" \"mm\" \"s\"";
    let series = nrrd(fields, b"abcd");
    let slice = open("a.nrrd", &series).unwrap();
    let text = "Transform: CompositeTransform_double_3_3\nTransform: Euler3DTransform_double_3_3\n\
        Parameters: 1 2 3 4 5 6\nFixedParameters: 1 2 3 0\n";
    let variable = |name: &[u8], count: u32| {
        [bytemuck::bytes_of(&[10, count, 1, 0, name.len() as u32]), name, &vec![63; 4 * count as usize]]
            .concat()
    };
    vec![
        ("ome.tif", tiff::numbered(ome, 4)),
        ("imagej.tif", tiff::numbered(imagej, 4)),
        ("a.nii", encode(&slice, "a.nii", false).unwrap()),
        ("a.mha", encode(&slice, "a.mha", false).unwrap()),
        ("a.nrrd", series),
        ("a.tfm", text.into()),
        ("a.mat", [variable(b"AffineTransform_float_2_2\0", 6), variable(b"fixed\0", 2)].concat()),
    ]
}

/// Reads all of a file, and writes its frames as another kind.
fn pass_through(name: &str, file: &[u8], other: &str) -> Result<()> {
    let (folder, options) = (tempfile::tempdir().unwrap(), ReadOptions::new().limit(1 << 16));
    let path = folder.path().join(name);
    std::fs::write(&path, file).unwrap();
    if FileKind::from_extension(name).is_none() {
        return options.open_transform(path).map(drop);
    }
    let mut reader = options.reader(path)?;
    WriteOptions::new().save_frames(folder.path().join(other), |index| reader.read(index)).map(drop)
}

#[test]
fn the_talkative_files_are_sound() {
    talkative().iter().for_each(|(name, file)| pass_through(name, file, "b.nrrd").unwrap());
}

fn panicked<T>(read: &Result<T>) -> bool {
    read.as_ref().is_err_and(|error| error.to_string().ends_with("panicked"))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn nrrd_is_refused_or_survives_a_round_trip(file in nrrd_file(), channels: bool) {
        let read = open_with(&with_channels(channels).limit(1 << 24), "a.nrrd", &file);
        prop_assert!(!panicked(&read));
        if let Ok(texture) = read {
            let texture = texture.with_geometry(None);
            let back = open("a.nrrd", &encode(&texture, "a.nrrd", false).unwrap()).unwrap();
            prop_assert_eq!((back.to_string(), back.as_bytes()), (texture.to_string(), texture.as_bytes()));
        }
    }

    #[test]
    fn what_a_damaged_header_says_is_written_or_refused(
        (name, file) in damaged(talkative()),
        other in select(&["b.nii", "b.nrrd", "b.mha", "b.tif"]),
    ) {
        prop_assert!(!panicked(&pass_through(name, &file, other)));
    }

    #[test]
    fn damage_causes_no_panic((name, file) in damaged(specimens())) {
        prop_assert!(!panicked(&open_with(&ReadOptions::new().limit(1 << 24), name, &file)));
    }
}
