//! A bad declaration, binding or source is refused in words that name it, before anything runs.

use texelle_core::*;

use super::{case, run};
use crate::Case;
use crate::failure::{Check, Failure, ensure, ensure_eq};
use crate::subject::Subject;
use crate::trial::Trial;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("kernel/error/declaration", |_| declaration()),
        Case::new("kernel/error/binding", binding),
        Case::new("kernel/error/no-compiler", no_compiler),
        case("kernel/error/compile", compile),
        case("kernel/comments", comments),
        case("kernel/error/misuse", misuse),
    ]
}

/// Fails unless the result is an invalid argument whose message has these words.
pub fn expect_refusal<T>(result: Result<T>, words: &str) -> Check {
    match result {
        Err(error @ Error::InvalidArgument { .. }) if error.to_string().contains(words) => Ok(()),
        Err(error) => Err(Failure::new(format!("the error does not say {words:?}: {error}"))),
        Ok(_) => Err(Failure::new(format!("there is no error that says {words:?}"))),
    }
}

fn declaration() -> Check {
    let new = || Kernel::builder("bad");
    let crowded = (0..=Kernel::MAX_BINDINGS).fold(new(), |builder, i| builder.sampled(&format!("image{i}")));
    [
        (Kernel::builder("a(){}"), "name \"a(){}\" is not a letter"),
        (new().output("out; x"), "name \"out; x\" is not a letter"),
        (new().output("global"), "name \"global\" is a keyword"),
        (new().output("tx_id"), "Texelle's own prefix"),
        (new().output("image").sampled("image"), "\"image\" is declared twice"),
        (new().constant::<[f32; 2]>("PAIR"), "is not an i32, u32 or f32"),
        (new().scalar::<[f32; 129]>("long_list"), "bytes of scalars 516"),
        (new().small_array::<f32>("list", 513), "bytes of small arrays 2052"),
        (new().helpers("#include \"shapes.h\""), "directive #include reads a file"),
        (crowded, "binding count 25"),
    ]
    .into_iter()
    .try_for_each(|(builder, words)| expect_refusal(builder.build(), words))
}

fn binding(trial: &mut Trial) -> Check {
    let (device, extent) = (&trial.device, Extent::d2(4, 4));
    let refuses = |launch: Launch<'_, Subject>, words: &str| expect_refusal(run(launch, extent), words);
    let linear = device.sampler(&SamplerDesc::linear())?;
    let chain = device.mip_chain(&TextureDesc::new(extent, Format::R32Float), Levels::Full)?;
    let blocks = device.texture(&TextureDesc::new(extent, Format::Bc1RgbaUnorm))?;
    let (mut floats, mut bytes) =
        (device.volume(extent, Format::R32Float)?, device.volume(extent, Format::R8Unorm)?);
    let level = chain.level(1)?;

    let kernel = Kernel::builder("scale").sampled("from").output("to").scalar::<f32>("gain");
    let kernel = kernel.body("tx_store(to, tx_id, 1.0f);").build()?;
    let from = || device.launch(&kernel).sampled("from", &floats, &linear);
    let both = || from().output("to", &level);
    refuses(both(), "\"gain\" is missing")?;
    refuses(both().scalar("gian", 1f32), "\"gian\" is unknown")?;
    refuses(both().scalar("gain", 1f32).scalar("gain", 2f32), "\"gain\" is given twice")?;
    refuses(both().scalar("gain", 1f64), "\"gain\" is a scalar float, but was given a scalar double")?;
    refuses(from().sampled("to", &level, &linear), "\"to\" is an output, but was given a sampled source")?;
    refuses(both().scalar("gain", 1f32).group([1 << 20, 1, 1]), "group 1048576×1×1")?;
    refuses(from().scalar("gain", 1f32).output("to", &blocks), "bind \"to\"")?;
    let aliased = device.launch(&kernel).sampled("from", &chain, &linear).output("to", &level);
    refuses(aliased.scalar("gain", 1f32), "\"to\" writes level 1")?;
    ensure_eq!(level.to_vec::<f32>()?, [0.0; 4]);

    let kernel = Kernel::builder("sum").array::<f32>("terms").small_array::<f32>("weights", 2).build()?;
    let weighted = || device.launch(&kernel).small_array("weights", &[1f32, 2.0]);
    refuses(weighted().array("terms", &bytes), "is not the 4 bytes of float")?;
    refuses(weighted().array("terms", &level), "is not a volume")?;
    refuses(device.launch(&kernel).small_array("weights", &[1f32]), "was given a small array of 1 float")?;

    let kernel = Kernel::builder("scatter").splat("sums").build()?;
    refuses(device.launch(&kernel).splat("sums", &mut bytes, &linear), "does not have f32 channels")?;
    refuses(
        device.launch(&kernel).splat("sums", &mut floats, &SamplerDesc::new(Filter::Label)),
        "have no gradient",
    )?;
    expect_refusal(Splat::from(&mut floats).like(&level), "is not the source's 2×2×1")?;
    expect_refusal(Splat::from(&mut floats).bounded(0.0), "bound 0")
}

/// A device runs kernels if it says so, and else tells how to get one that does.
fn no_compiler(trial: &mut Trial) -> Check {
    let result = run(trial.device.launch(&Kernel::builder("nothing").build()?), Extent::d1(1));
    if trial.device.info().kernels {
        return Ok(result?);
    }
    let message = result.err().map(|error| error.to_string()).unwrap_or_default();
    ensure!(message.contains("install"), "the error {message:?} does not say what to install");
    Ok(())
}

fn compile(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let out = device.texture(&TextureDesc::d1(1, Format::R32Float))?;
    let try_out = |helpers: &str, body: &str| {
        let kernel = Kernel::builder("typo").output("out").helpers(helpers).body(body).build()?;
        run(device.launch(&kernel).output("out", &out), out.extent())
    };
    for (helpers, body, part, line) in [
        ("", "float a = 1.0f;\n\nfloat b = a + misspelt;", "body", 3),
        ("// A comment.\nTX_FN float f() { return misspelt; }", "", "helpers", 2),
    ] {
        let Err(Error::Compile { kernel, log, .. }) = try_out(helpers, body) else {
            return Err(Failure::new(format!("an unknown name in the {part} is no compile error")));
        };
        // NVRTC and clang each have their own way to write a place.
        let placed = log.contains(&format!("{part}({line})")) || log.contains(&format!("{part}:{line}:"));
        ensure!(placed && log.contains("misspelt"), "the log lacks line {line} of the {part}:\n{log}");
        ensure_eq!(kernel, "typo");
    }
    try_out("", "tx_store(out, tx_id, 1.0f); // It ends in a comment.")?;
    ensure_eq!(out.to_vec::<f32>()?, [1.0]);
    Ok(())
}

/// A comment changes no other character of the generated source, whatever it mentions.
fn comments(trial: &mut Trial) -> Check {
    const COMMENT: &str =
        "/* tx_group_sum, TX_READS_DENSELY\n#include <a.h> */ // tx_barrier(), tx_store_run";
    let mut out = trial.device.volume(Extent::d1(4), Format::R32Float)?;
    let mut source_with = |text: &str| {
        let body = format!("tx_store(out, tx_id, 1.0f);{text}");
        let kernel = Kernel::builder("commented").output("out").helpers(text).body(&body).build()?;
        trial.device.launch(&kernel).output("out", &mut out).source(Extent::d1(4))
    };
    let plain = source_with("")?;
    ensure!(source_with(COMMENT)?.replace(COMMENT, "") == plain, "a comment has changed the code around it");
    Ok(())
}

/// Calls that C would take with a conversion or a guess are errors, which show the binding.
fn misuse(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let scan = device.texture(&TextureDesc::d3(2, 2, 2, Format::R32Float))?;
    let volume = |format| device.volume(scan.extent(), format);
    let (mut sums, mut bytes, counts) =
        (volume(Format::R32Float)?, volume(Format::R8Uint)?, volume(Format::R32Uint)?);
    let too_few = "too_few_coordinates";
    for (body, binding, why) in [
        ("tx_sample(scan, 0.5f);", "scan", too_few),
        ("tx_sample(scan, tx_id.x);", "scan", too_few),
        ("tx_gradient(scan, make_float2(0.5f));", "scan", too_few),
        ("tx_sample_grad(scan, make_float3(0.5f), 1.0f, 1.0f);", "scan", too_few),
        ("tx_splat(sums, make_float2(0.5f), 1.0f);", "sums", too_few),
        ("tx_atomic_add(bytes, 0, 1);", "bytes", "only_arrays_of_float_int_and_uint_have_atomics"),
        ("tx_atomic_max(counts, 0, 1u);", "counts", "is_read_only"),
    ] {
        let builder = Kernel::builder("misuse").sampled("scan").splat("sums");
        let kernel = builder.array_mut::<u8>("bytes").array::<u32>("counts").body(body).build()?;
        let linear = SamplerDesc::linear();
        let launch = device.launch(&kernel).sampled("scan", &scan, &linear).splat("sums", &mut sums, &linear);
        let result = run(launch.array_mut("bytes", &mut bytes).array("counts", &counts), Extent::d1(1));
        let log = if let Err(Error::Compile { log, .. }) = result { log } else { format!("{result:?}") };
        ensure!(log.contains(&format!("({binding},")) && log.contains(why), "`{body}` gives:\n{log}");
    }
    Ok(())
}
