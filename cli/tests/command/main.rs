//! The command from end to end, on the CPU backend unless `TEXELLE_DEVICE` names another.

mod messages;

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;
use texelle::files::{FloatArray, HostTexture, ReadOptions, WriteOptions};
use texelle::{Format, Pod, TextureDesc};

/// A scratch folder that holds `ramp.npy`, which is [10, 20, 30, 40], and `image.npy`, which is 4×2.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.array("ramp.npy", &[4], &[10.0, 20.0, 30.0, 40.0]);
        folder.array("image.npy", &[2, 4], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
        folder
    }

    fn array(&self, name: &str, shape: &[u64], values: &[f32]) {
        let array = FloatArray::new(shape.into(), values.into());
        WriteOptions::new().save_array(&array, self.0.path().join(name)).unwrap();
    }

    fn texture<T: Pod>(&self, name: &str, desc: TextureDesc, texels: &[T]) {
        HostTexture::from_texels(&desc, texels).unwrap().save(self.0.path().join(name)).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_texelle"));
        let device = std::env::var("TEXELLE_DEVICE").unwrap_or("cpu".into());
        command.args(line.split(' ')).current_dir(&self.0).env("TEXELLE_DEVICE", device);
        command
    }

    /// Runs a command line that must end with this status, and gives its stdout and stderr.
    #[track_caller]
    fn run(&self, line: &str, expected: i32) -> [String; 2] {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let texts = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(expected), "{line}: {}", texts[1]);
        texts
    }

    /// The shape and values that a command line writes to `out.npy`, while it leaves stdout empty.
    #[track_caller]
    fn result(&self, line: &str) -> (Vec<u64>, Vec<f32>) {
        assert_eq!(self.run(line, 0)[0], "");
        let array = ReadOptions::new().open_array(self.0.path().join("out.npy")).unwrap();
        (array.shape, array.values)
    }

    #[track_caller]
    fn sample(&self, arguments: &str, record: usize, points: &[f32]) -> Vec<f32> {
        self.array("points.npy", &[(points.len() / record) as u64, record as u64], points);
        self.result(&format!("sample {arguments}").replacen(".npy", ".npy points.npy out.npy", 1)).1
    }

    fn open(&self, name: &str) -> HostTexture {
        HostTexture::open(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn devices_lists_ids_that_open() {
    let folder = Folder::new();
    let devices: Vec<Value> = serde_json::from_str(&folder.run("devices --json", 0)[0]).unwrap();
    assert!(devices.iter().any(|device| device["id"] == "cpu"));
    for id in devices.iter().map(|device| device["id"].as_str().unwrap()) {
        assert!(folder.run("devices", 0)[0].contains(id));
        folder.run(&format!("convert ramp.npy out.npy --device {id}"), 0);
    }
}

#[test]
fn info_describes_a_file() {
    let facts: Value =
        serde_json::from_str(&Folder::new().run("info image.npy --json --stats", 0)[0]).unwrap();
    let picked = ["shape", "size", "format", "bytes", "max", "mean"].map(|name| &facts[name]);
    assert_eq!(json!(picked), json!(["2d", [4, 2], "r32float", 32, [8.0], [4.5]]));
}

#[test]
fn sample_takes_every_sampler_option() {
    let folder = Folder::new();
    let sample = |options: &str, points: &[f32]| folder.sample(&format!("ramp.npy{options}"), 1, points);
    assert_eq!(sample("", &[0.5, 1.0, 3.5, -3.0]), [10.0, 15.0, 40.0, 10.0]);
    assert_eq!(sample("", &[]), [0.0; 0]);
    assert_eq!(sample(" --address border --border -1000", &[0.0, -3.0]), [-495.0, -1000.0]);
    assert_eq!(sample(" --address repeat --normalized", &[0.0, 1.0]), [25.0, 25.0]);
    assert_eq!(sample(" --filter nearest --address mirror", &[4.5, 5.5]), [40.0, 30.0]);
    assert_eq!(sample(" --filter catmull-rom", &[1.0]), [14.375]);
    assert_eq!(sample(" --precision hardware", &[1.5]), [20.0]);
    assert_eq!(sample(" --lod 0.5", &[0.5]), [12.5]);
    assert_eq!(sample(" --lod 0.5 --mip-filter nearest", &[0.5]), [15.0]);
    assert_eq!(sample(" --lod -1 --lod-bias 9 --lod-range 0,1", &[0.5]), [15.0]);
    assert_eq!(folder.sample("ramp.npy --lods", 2, &[0.5, 0.0, 0.5, 2.0]), [10.0, 25.0]);
    assert_eq!(folder.sample("ramp.npy --footprints", 3, &[0.5, 4.0, 0.0]), [25.0]);
    assert_eq!(folder.sample("image.npy --address repeat,edge", 2, &[4.5, 2.5]), [5.0]);
    assert_eq!(folder.sample("image.npy --gradient", 2, &[1.0, 1.0]), [1.0, 4.0]);
    assert_eq!(folder.sample("image.npy --gather 0", 2, &[1.0, 1.0]), [5.0, 6.0, 2.0, 1.0]);
    // The B-spline smooths the end to (5 × 10 + 20) / 6, and the prefiltered one passes through it.
    assert!((sample(" --filter bspline", &[0.5])[0] - 70.0 / 6.0).abs() < 1e-5);
    assert!((sample(" --filter cubic", &[0.5])[0] - 10.0).abs() < 30.0 * 1e-5);
}

#[test]
fn sample_takes_channels_layers_and_directions() {
    let folder = Folder::new();
    folder.array("faces.npy", &[6, 1, 1], &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(folder.sample("faces.npy --shape cube", 3, &[0.0, -2.0, 0.0]), [3.0]);
    assert_eq!(folder.sample("image.npy --shape 1d-array", 2, &[1.0, 1.0]), [5.5]);
    folder.array("points.npy", &[1], &[1.0]);
    assert_eq!(
        folder.result("sample image.npy points.npy out.npy --channels"),
        (vec![1, 4], vec![3.0, 4.0, 5.0, 6.0])
    );
}

#[test]
fn warp_follows_each_kind_of_map() {
    let folder = Folder::new();
    let warp = |options: &str| folder.result(&format!("warp image.npy out.npy {options}"));
    assert_eq!(warp("--size 2x1 --no-antialias"), (vec![1, 2], vec![3.5, 5.5]));
    assert_eq!(warp("--matrix -1,0,4,0,1,0").1, [4.0, 3.0, 2.0, 1.0, 8.0, 7.0, 6.0, 5.0]);
    assert_eq!(warp("--matrix 2,0,0,0,2,0,0,0,2 --size 2x1").1, [1.0, 2.0]);
    assert_eq!(warp("--rotate -90 --size 2x4").1, [5.0, 1.0, 6.0, 2.0, 7.0, 3.0, 8.0, 4.0]);
    assert_eq!(warp("--shape 1d-array --matrix 2,0 --size 2"), (vec![2, 2], vec![1.5, 3.5, 5.5, 7.5]));
    folder.array("field.npy", &[1, 2, 2], &[0.5, 0.0, 0.0, 1.0]);
    assert_eq!(warp("--field field.npy"), (vec![1, 2], vec![1.5, 6.0]));
}

#[test]
fn warp_keeps_a_cube_and_shrinks_from_mips() {
    let folder = Folder::new();
    let faces: Vec<u8> = (0..6).flat_map(|face| [[16 * face].as_slice(), &[0; 15]].concat()).collect();
    folder.texture("cube.ktx2", TextureDesc::cube(4, Format::R8Uint), &faces);
    folder.run("warp cube.ktx2 out.ktx2 --size 1x1 --no-antialias", 0);
    assert_eq!(folder.open("out.ktx2").as_bytes(), [0; 6]);
    folder.run("warp cube.ktx2 out.ktx2 --size 1x1 --matrix 4,0,0,0,4,0 --mips", 0);
    let shrunk = folder.open("out.ktx2");
    assert_eq!((&*shrunk.to_string(), shrunk.as_bytes()), ("cube 1×1 r8uint", &[0, 1, 2, 3, 4, 5][..]));
}

#[test]
fn a_warp_within_a_budget_has_the_same_bits() {
    let folder = Folder::new();
    let texels: Vec<i16> = (0..300 * 200).map(|index: i32| (index * 7919) as i16).collect();
    folder.texture("large.npy", TextureDesc::d2(300, 200, Format::R16Sint), &texels);
    folder.run("mips large.npy chain.ktx2 --filter max --levels 3", 0);
    let spread =
        Vec::from_iter((0..90 * 70).flat_map(|at| [at % 90 * 2 + at % 7, at / 90].map(|n| n as f32)));
    folder.array("field.npy", &[70, 90, 2], &spread);
    for options in [
        "large.npy out.npy --rotate 30",
        "large.npy out.npy --rotate 30 --filter cubic",
        "large.npy out.npy --size 211x173",
        "large.npy out.npy --matrix 2,1,0,-1,3,0 --antialias",
        "large.npy out.npy --matrix 1,0.3,0,0,1.4,0,0,-0.004,1 --anisotropy 16 --address repeat",
        "large.npy out.npy --field field.npy --anisotropy 4",
        "chain.ktx2 out.npy --size 211x173 --mips",
    ] {
        let line = format!("warp {options} --format r32float");
        assert_eq!(folder.result(&format!("{line} --memory 256KiB")), folder.result(&line));
        assert_eq!(folder.result(&format!("{line} --memory 1")), folder.result(&line));
    }
}

#[test]
fn a_warp_takes_a_file_s_own_levels_and_keeps_layers_apart() {
    let folder = Folder::new();
    folder.run("mips image.npy chain.ktx2 --filter max", 0);
    assert_eq!(folder.result("warp chain.ktx2 out.npy --size 2x1 --mips").1, [6.0, 8.0]);
    // Were the step of 2 from layer to layer a gradient, it would pick level 1.
    folder.array("field.npy", &[2, 4, 1], &[0.0, 0.0, 0.0, 0.0, 2.0, 2.0, 2.0, 2.0]);
    let (_, shifted) =
        folder.result("warp image.npy out.npy --shape 1d-array --field field.npy --mips --address edge");
    assert_eq!(shifted, [1.0, 2.0, 3.0, 4.0, 7.0, 8.0, 8.0, 8.0]);
}

#[test]
fn a_mapped_source_is_warped_in_tiles() {
    let folder = Folder::new();
    // Mapping starts at 64 MiB. The offset leaves the floats unaligned, and each is its own index.
    let texels = Vec::from_iter((0..1 << 24).map(|index| index as f32));
    let bytes = Vec::from_iter(texels.iter().flat_map(|texel| texel.to_le_bytes()));
    fs::write(folder.0.path().join("large.raw"), [&[0], &bytes[..]].concat()).unwrap();
    let (_, picked) = folder.result(
        "warp large.raw out.npy --raw 4096x4096:r32float --offset 1 --size 64x64 --matrix 65,0,-32,0,65,-32 --memory 4MiB",
    );
    assert_eq!(picked, Vec::from_iter((0..64 * 64).map(|at| texels[65 * (at / 64 * 4096 + at % 64)])));
}

#[test]
fn mips_writes_a_chain_or_a_level() {
    let folder = Folder::new();
    folder.run("mips image.npy chain.ktx2", 0);
    assert_eq!(folder.open("chain.ktx2").levels(), 3);
    assert_eq!(folder.result("convert chain.ktx2 out.npy --level 2").1, [4.5]);
    assert!(folder.run("convert chain.ktx2 out.npy", 0)[1].contains("level 0 of 3"));
    assert_eq!(folder.result("mips image.npy out.npy --level 1 --filter min").1, [1.0, 3.0]);
    assert_eq!(folder.result("mips image.npy out.npy --level 1 --filter max").1, [6.0, 8.0]);
    let first = |sigma| {
        folder.result(&format!("mips ramp.npy out.npy --level 1 --filter gaussian --sigma {sigma}")).1[0]
    };
    assert!(first(0.25) == 15.0 && first(1.0) > 15.0);

    folder.texture("pair.png", TextureDesc::d2(2, 1, Format::Rgba8UnormSrgb), &[[0u8; 4], [255; 4]]);
    let mean = |options: &str| folder.result(&format!("mips pair.png out.npy --level 1{options}")).1[0];
    assert_eq!([mean(" --alpha none"), mean(" --alpha none --linear"), mean("")], [188.0, 128.0, 255.0]);
}

#[test]
fn convert_slices_and_tells_what_a_format_loses() {
    let folder = Folder::new();
    assert_eq!(folder.result("convert image.npy out.npy --shape 1d-array --slice 1").1, [5.0, 6.0, 7.0, 8.0]);
    assert_eq!(folder.run("convert image.npy out.png --format r16uint", 0)[1], "");
    assert_eq!(folder.open("out.png").to_vec::<u16>().unwrap(), [1, 2, 3, 4, 5, 6, 7, 8]);
    assert!(folder.run("convert image.npy out.png --format r8unorm", 0)[1].contains("from 1 to 8"));
    fs::write(folder.0.path().join("bare.bin"), [9, 1, 2]).unwrap();
    assert_eq!(folder.result("convert bare.bin out.npy --raw 1:r16uint --offset 1 --big-endian").1, [258.0]);
}

#[test]
#[ignore = "needs an OpenCL runtime"]
fn mip_levels_past_a_budget_or_a_limit_stay_on_the_device() {
    let folder = Folder::new();
    folder.array("wide.npy", &[6, 40_000], &Vec::from_iter((0..240_000).map(|i| (i * 7919 % 251) as f32)));
    let line = "warp wide.npy out.npy --size 9001x2 --matrix 4.4,0,0,0,3,0 --mips";
    let wanted = folder.result(&format!("{line} --device cpu"));
    for options in ["--device opencl:0", "--device opencl:0 --memory 64KiB"] {
        let line = format!("{line} {options}");
        assert!(!folder.run(&line, 0)[1].contains("CPU"), "{line}");
        assert_eq!(folder.result(&line), wanted, "{line}");
    }
}

#[test]
#[ignore = "needs an OpenCL runtime"]
fn what_is_past_a_device_s_limits_runs_on_the_cpu() {
    let folder = Folder::new();
    // More layers than an OpenCL runtime takes.
    folder.array("tall.npy", &[32768, 2], &Vec::from_iter((0..1 << 16).map(|i| (i % 251) as f32)));
    folder.array("points.npy", &[1, 2], &[1.0, 20_000.0]);
    for line in [
        "mips tall.npy out.npy --level 1 --shape 1d-array",
        "sample tall.npy points.npy out.npy --shape 1d-array --filter cubic",
    ] {
        let on_opencl = format!("{line} --device opencl:0");
        assert!(folder.run(&on_opencl, 0)[1].contains("the CPU stands in"), "{line}");
        assert_eq!(folder.result(&on_opencl), folder.result(&format!("{line} --device cpu")));
    }
}

#[test]
#[ignore = "needs an OpenCL runtime"]
fn integers_that_need_doubles_go_to_the_cpu_from_a_device_without() {
    let folder = Folder::new();
    folder.texture("a.npy", TextureDesc::d1(2, Format::R32Sint), &[123_456_789, 123_456_791]);
    let mut command = folder.command("warp a.npy out.npy --size 1 --device opencl:0");
    let messages =
        String::from_utf8(command.env("TEXELLE_NO_DOUBLES", "1").output().unwrap().stderr).unwrap();
    assert!(messages.contains("the CPU stands in"), "{messages}");
    assert_eq!(folder.open("out.npy").to_vec::<i32>().unwrap(), [123_456_790]);
}

#[test]
fn integers_of_32_bits_keep_their_digits_under_every_filter() {
    let folder = Folder::new();
    folder.texture("a.npy", TextureDesc::d2(8, 8, Format::R32Sint), &[123_456_789; 64]);
    for filter in ["linear", "cubic", "catmull-rom", "bspline"] {
        for map in ["--rotate 10", "--size 5x11", "--matrix 2,0,0,0,1,0 --antialias"] {
            folder.run(&format!("warp a.npy out.npy {map} --filter {filter} --address edge"), 0);
            let result = folder.open("out.npy").to_vec::<i32>().unwrap();
            assert!(result.iter().all(|&value| value == 123_456_789), "{filter} {map}: {result:?}");
        }
    }
}

#[test]
fn a_change_of_format_can_keep_codes_or_take_a_window() {
    let folder = Folder::new();
    folder.texture("grey.png", TextureDesc::d2(1, 1, Format::R16Unorm), &[32896u16]);
    let to_srgb = "convert grey.png out.npy --format rgb8unormsrgb";
    assert!(folder.run(to_srgb, 0)[1].contains("--same-codes"));
    assert_eq!(folder.result(to_srgb).1, [188.0; 3]);
    assert_eq!(folder.result(&format!("{to_srgb} --same-codes")).1, [128.0; 3]);
    let windowed = folder.result("convert ramp.npy out.npy --format r8unorm --window 15,40");
    assert_eq!(windowed.1, [0.0, 51.0, 153.0, 255.0]);
}

#[test]
fn grey_stays_grey_and_its_alpha_alpha() {
    let folder = Folder::new();
    folder.texture("a.png", TextureDesc::d2(2, 1, Format::Rg8Unorm), &[0u8, 255, 200, 0]);
    for verb in ["convert", "warp"] {
        let codes = |format| folder.result(&format!("{verb} a.png out.npy --format {format}")).1;
        assert_eq!(codes("rgba8unorm"), [0.0, 0.0, 0.0, 255.0, 200.0, 200.0, 200.0, 0.0]);
        assert_eq!(codes("rgb8unorm"), [0.0, 0.0, 0.0, 200.0, 200.0, 200.0]);
        assert!(folder.run(&format!("{verb} a.png out.npy --format rgb8unorm"), 0)[1].contains("alpha"));
    }
    assert_eq!(folder.result("mips a.png out.npy --level 1").1, [0.0, 128.0]);
    assert_eq!(
        folder.result("convert a.png out.npy --format rg8unorm --window 0,2").1,
        [0.0, 255.0, 100.0, 0.0]
    );
    for line in ["convert --format rg16unorm", "convert --slice 0", "warp --size 4x4", "mips --filter box"] {
        assert_eq!(folder.run(&format!("{line} a.png out.ktx2"), 0)[1], "");
        assert!(folder.open("out.ktx2").is_grey(), "{line}");
    }
}
