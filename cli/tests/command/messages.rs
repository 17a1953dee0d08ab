//! What the command says when it fails or does something surprising, and what it leaves behind.

use std::fs;
#[cfg(unix)]
use std::process::Command;

use crate::Folder;

#[test]
fn failures_name_their_cause_and_leave_the_output_alone() {
    let folder = Folder::new();
    fs::write(folder.0.path().join("out.npy"), "old").unwrap();
    for (line, status, words) in [
        ("warp image.npy", 2, "<OUT>"),
        ("warp image.npy out.npy --matrix 1,2,3", 2, "3 numbers"),
        ("warp image.npy out.npy --matrix 1,0,0,0,1,nan", 2, "finite"),
        ("warp ramp.npy out.npy --matrix 1,0,0,0,1,0", 2, "1D source"),
        ("warp image.npy out.npy --rotate 1 --field image.npy", 2, "cannot be used with"),
        ("warp image.npy out.npy --size 0x4", 2, "640x480"),
        ("warp image.npy out.npy --size 4x4x4", 2, "2 axes"),
        ("warp image.npy out.npy --format r9float", 2, "r32float"),
        ("warp image.npy out.npy --format bc7rgbaunorm", 2, "compressed"),
        ("warp image.npy out.npy --address edge,edge,edge", 2, "3 modes"),
        ("warp image.npy out.npy --rotate 1 --filter cubic --mips", 2, "catmull-rom"),
        ("warp image.npy out.npy --device gpu", 2, "cuda[:N]"),
        ("warp image.npy out.npy --rotate 1 --keep-grid", 2, "kept by default"),
        ("mips image.npy out.npy", 2, "--level"),
        ("mips image.npy out.npy --level 1 --sigma 2", 2, "gaussian"),
        ("warp image.npy out.npy --size 2000000000x2000000000", 1, "--limit"),
        ("warp image.npy out.npy --device cuda:99", 1, "error"),
        ("warp image.npy out.png", 1, "EXR"),
        ("warp image.npy missing/out.npy", 1, "folder"),
        ("warp missing.npy out.npy", 1, "missing.npy"),
        ("mips image.npy out.npy --level 4294967295", 1, "the last"),
        ("convert image.npy out.npy --level 1", 1, "the last"),
        ("convert image.npy out.npy --limit 31", 1, "32 bytes"),
        ("sample image.npy image.npy out.npy", 1, "[n, 2]: x, y"),
        ("sample missing.npy ramp.npy missing/out.npy", 1, "folder"),
        ("sample ramp.npy ramp.npy out.npy --gather 0", 2, "--gather needs a 2D"),
        ("mips image.npy out.ktx2 --limit 43", 1, "44 B, over the --limit"),
    ] {
        let [results, messages] = folder.run(line, status);
        assert!(results.is_empty() && messages.contains(words), "{line}: {messages}");
    }
    assert_eq!(fs::read(folder.0.path().join("out.npy")).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_too_large_for_memory_is_told_its_size() {
    let folder = Folder::new();
    fs::File::create(folder.0.path().join("zeros.raw")).unwrap().set_len(1 << 32).unwrap();
    // The first is mapped, and the second read.
    for options in ["", "--big-endian"] {
        let line = format!(
            "ulimit -v 1000000; exec \"$0\" info --stats zeros.raw --raw 65536x32768:r16uint {options}"
        );
        let mut shell = Command::new("sh");
        let done = shell.args(["-c", &line, env!("CARGO_BIN_EXE_texelle")]).current_dir(&folder.0).output();
        let messages = String::from_utf8(done.unwrap().stderr).unwrap();
        assert!(messages.contains("out of memory for 4294967296 bytes"), "{messages}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_during_a_write_leaves_nothing_behind() {
    let folder = Folder::new();
    // A file with no blocks of its own, which takes seconds to compress.
    let extent = texelle::Extent::d3(1024, 1024, 2048);
    fs::File::create(folder.0.path().join("zeros.raw")).unwrap().set_len(extent.count()).unwrap();
    let mut child =
        folder.command(&format!("convert zeros.raw out.nii.gz --raw {extent}:r8uint")).spawn().unwrap();
    let files = || fs::read_dir(&folder.0).unwrap().count();
    while files() == 3 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), files()), (Some(130), 3));
}

#[test]
fn surprises_get_a_note_or_a_refusal() {
    let folder = Folder::new();
    folder.array("points.npy", &[1, 2], &[1.0, 1.0]);
    folder.array("fractions.npy", &[3], &[0.25, 0.75, f32::NAN]);
    for (line, status, words) in [
        ("convert image.npy out.npy --format rgba32float", 0, "zero for the other colours"),
        ("convert fractions.npy out.npy --format r8uint", 0, "from 0.25 to 0.75, and r8uint rounds"),
        ("warp fractions.npy out.npy --format r32sint", 0, "r32sint rounds"),
        ("convert fractions.npy out.npy --format r8unorm", 0, "NaN or infinite"),
        ("convert image.npy out.npy --format r8unorm --same-codes", 0, "from 1 to 8"),
        ("convert image.npy out.npy --channels --format r8unorm --window 0,8", 0, "1 of the 4 channels"),
        ("convert image.npy out.npy --format r8uint --window 0,8", 2, "would round"),
        ("convert image.npy out.png --channels --format rg8uint", 0, "as grey and alpha"),
        ("mips image.npy out.ktx2 --alpha straight", 1, "no channel for alpha"),
        ("warp fractions.npy out.npy --filter label", 2, "whole numbers"),
        ("warp image.npy out.npy --rotate 5 --filter lanczos", 2, "--size alone"),
        ("warp image.npy out.npy --spacing 2", 1, "tells its own"),
        ("warp image.npy out.npy --like ramp.npy", 2, "--like has a grid"),
        ("warp image.npy out.npy --matrix 1,0,0,0,1,0,0.1,0,1 --antialias", 2, "affine"),
        ("warp image.npy out.npy --border 5 --address repeat", 0, "no effect"),
        ("warp image.npy out.npy --format r8uint --address border --border -1000", 0, "--border saturates"),
        ("warp image.npy out.npy --filter cubic --address border --border nan", 0, "15 texels inward"),
        ("sample image.npy points.npy out.npy --gather 0 --filter cubic", 2, "--gather"),
        ("warp ramp.npy out.npy --field ramp.npy", 1, "[z, y, x, axis]"),
        ("conform error/ --json report.json --html absent/report.html", 1, "cannot write"),
    ] {
        let [_, messages] = folder.run(line, status);
        assert!(messages.contains(words), "{line}: {messages}");
    }
    assert!(!folder.0.path().join("report.json").exists());
}

#[test]
fn messages_spell_options_as_the_command_does() {
    let folder = Folder::new();
    folder.array("picture.npy", &[5, 5, 3], &[0.0; 75]);
    folder.array("colours.npy", &[1, 1, 1, 3], &[0.0; 3]);
    let series = "NRRD0004\ntype: uint8\ndimension: 4\nsizes: 5 1 1 2\nencoding: raw\n\n0123456789";
    for (name, text) in [("a.raw", "texels"), ("a.bin", "texels"), ("series.nrrd", series)] {
        fs::write(folder.0.path().join(name), text).unwrap();
    }
    for (line, status, words) in [
        ("info a.raw", 1, "give --raw"),
        ("info a.bin", 1, "give --raw"),
        ("info picture.npy", 0, "give --channels"),
        ("info colours.npy", 1, "give --channels"),
        ("info series.nrrd --part 1", 1, "no part 1"),
        ("info ramp.npy --limit 15", 1, "the 15 that --limit allows"),
    ] {
        let [_, messages] = folder.run(line, status);
        assert!(messages.contains(words), "{line}: {messages}");
    }
}
