//! Old, odd and small OpenCL devices. The layer ends the process if a decoy is opened.

use rayon::prelude::*;
use texelle::prelude::*;
use texelle::{Axes, Backend, DeviceKind, Error, Operation, Result, Scalar, Storage};
use texelle_conformance::Status;

use super::is_loaded;
use crate::driver::{Controls, Driver};
use crate::steps::noise;
use crate::{Test, cases, open};

pub fn tests() -> Vec<Test> {
    let test =
        |name, body: fn() -> Result<()>| Test::on_driver(Driver::Layer, &format!("machines/{name}"), body);
    let beside_decoy = |name, query: &str, answer, body| {
        let real = [("DECOYS", "1"), ("CL_DEVICE_HOST_UNIFIED_MEMORY", "0"), ("TEXELLE_DEVICE", "")];
        test(name, body).with(&real).with(&[(&*format!("DECOY_0_{query}"), answer)])
    };
    vec![
        beside_decoy("old-device", "CL_DEVICE_VERSION", "OpenCL 1.1 Mesa 22.3.6", || unusable("OpenCL 1.1")),
        beside_decoy("old-compiler", "CL_DEVICE_OPENCL_C_VERSION", "OpenCL C 1.1", || {
            unusable("OpenCL C 1.1")
        }),
        beside_decoy("failed-query", "CL_DEVICE_NAME", "fails", || unusable("clGetDeviceInfo")),
        beside_decoy("accelerator", "CL_DEVICE_TYPE", "8", || {
            assert_eq!(Backend::OpenCl.devices()?[0].kind, DeviceKind::Other);
            passes_over_the_decoy()
        }),
        beside_decoy("integrated", "CL_DEVICE_HOST_UNIFIED_MEMORY", "1", passes_over_the_decoy),
        test("old-device-alone", || {
            let opened = open().map(drop);
            assert!(matches!(&opened, Err(Error::Unavailable { missing, .. }) if missing.contains("1.2")));
            Ok(())
        })
        .with(&[("CL_DEVICE_VERSION", "OpenCL 1.1")]),
        test("pitch-of-256-texels", filters_volumes_in_place)
            .with(&[("CL_DEVICE_IMAGE_PITCH_ALIGNMENT", 256)])
            .only_if(|device| device.limits.pitch_texels > 1),
        test("small-device", || suite_passes(0, &[]))
            .with(&[("CL_DEVICE_MAX_WORK_GROUP_SIZE", 64), ("CL_DEVICE_LOCAL_MEM_SIZE", 16 << 10)])
            .with(&[("CL_DEVICE_MAX_PARAMETER_SIZE", "1024"), ("TEXELLE_TUNING", "small")]),
        test("few-parameters", || suite_passes(0, &[]))
            .with(&[("CL_DEVICE_MAX_PARAMETER_SIZE", "1024"), ("TEXELLE_CASES", "kernel/bind/many-sources")]),
        // A user's kernel that states a larger group is rightly refused.
        test("small-kernel-groups", || suite_passes(50, &["kernel/"]))
            .with(&[("CL_KERNEL_WORK_GROUP_SIZE", "64"), ("TEXELLE_TUNING", "small")]),
        test("short-loops", refuses_sums_that_would_end_early)
            .with(&[("CL_PLATFORM_NAME", "rusticl"), ("CL_DEVICE_NAME", "llvmpipe")]),
        test("no-doubles", || {
            assert!(!open()?.info().doubles);
            Ok(())
        })
        .with(&[("CL_DEVICE_EXTENSIONS", "cl_khr_3d_image_writes")]),
        Test::on_device(Backend::Cpu, "machines/auto-loads-no-cpu-runtime", |_| {
            assert_eq!(texelle::open("auto")?.info().id, "cpu");
            assert!(!is_loaded("libOpenCL"));
            Ok(())
        })
        .with(&[("TEXELLE_DEVICE", "")])
        .only_if(|_| {
            !["/dev/dri", "/dev/dxg", "/dev/kfd", "/dev/nvidiactl"]
                .iter()
                .any(|gpu| std::path::Path::new(gpu).exists())
        }),
    ]
}

fn passes_over_the_decoy() -> Result<()> {
    // A machine's CUDA GPU would come before both.
    let auto = Backend::Cuda.devices().is_err().then_some("auto");
    for name in ["opencl", "opencl:gpu"].into_iter().chain(auto) {
        assert_eq!(texelle::open(name)?.info().id, "opencl:1", "{name}");
    }
    Ok(())
}

/// The decoy is listed with the reason, and neither hides the other device nor stops it from checking a kernel.
fn unusable(why: &str) -> Result<()> {
    let listed = Backend::OpenCl.devices()?;
    assert!(!listed[0].kernels && listed[1].kernels);
    assert!(
        listed[0].why_no_kernels.as_ref().is_some_and(|error| error.to_string().contains(why)),
        "{listed:?}"
    );
    assert!(crate::check_kernel::check("")?.contains(&Backend::OpenCl));
    passes_over_the_decoy()
}

/// As AMD's GPUs ask. The layer refuses an image with any other pitch.
fn filters_volumes_in_place() -> Result<()> {
    let (device, controls) = (open()?, Controls::new());
    let linear = device.sampler(&SamplerDesc::linear())?;
    let row_pitch = |volume: &texelle::AnyVolume| match volume.info().storage {
        Storage::Pitched { row_pitch, .. } => row_pitch,
        _ => unreachable!("it is a volume"),
    };
    for format in [Format::R8Unorm, Format::Rgba8Unorm, Format::Rgba16Unorm] {
        let (extent, before) = (Extent::d2(300, 3), controls.ledger().in_place);
        let texels = noise(1, format.size_of(extent) as usize);
        let (source, mut copy) =
            (device.volume_from(extent, format, &texels)?, device.volume(extent, format)?);
        assert_eq!(row_pitch(&source), 512 * format.bytes() as u64);
        device.warp(&source, &linear, &Transform::IDENTITY, &mut copy)?;
        assert!(copy.to_vec::<u8>()? == texels, "{format} was changed");
        assert!(controls.ledger().in_place > before, "{format} was filtered by loads");
    }
    // No memory goes to what the hardware could not filter, or to more padding than texels.
    assert_eq!(row_pitch(&device.volume(Extent::d3(300, 3, 2), Format::R32Float)?), 1280);
    assert_eq!(row_pitch(&device.volume(Extent::d2(100, 3), Format::R32Float)?), 512);
    Ok(())
}

fn refuses_sums_that_would_end_early() -> Result<()> {
    let (device, linear) = (open()?, SamplerDesc::linear());
    let line = |length| device.volume(Extent::d1(length), Format::R32Float);
    device.resize(&line(1000)?, &linear, &mut line(1)?)?;
    let resized = device.resize(&line(100_000)?, &linear, &mut line(1)?);

    let array = |batch| device.array(Scalar::F32, Axes::planar(batch, 1, Extent::d1(4)));
    let (batch, points, mut gradient) = (array(20_000)?, array(1)?, array(1)?);
    let by_shared_points =
        Operation::sample_backward(&batch, &linear, &points, &batch)?.to_points(&mut gradient)?;
    for refused in [resized, device.run(by_shared_points)] {
        assert!(refused.is_err_and(|error| error.to_string().contains("ends them after 65,535")));
    }
    Ok(())
}

/// A slice of the suite, which holds exact results to every other device's bits. The layer refuses a launch that is
/// over its limits.
fn suite_passes(offset: usize, left_out: &[&str]) -> Result<()> {
    let (device, mut cases) = (open()?, cases(101, offset)?);
    cases.retain(|case| !left_out.iter().any(|name| case.name().contains(name)));
    let outcomes: Vec<_> = cases.par_iter().map(|case| case.run(&device)).collect();
    let failed = outcomes.iter().filter(|outcome| outcome.status.is_failure());
    let failed = failed.inspect(|outcome| eprintln!("{}: {}", outcome.name, outcome.message)).count();
    let passed = outcomes.iter().filter(|outcome| outcome.status == Status::Passed).count();
    println!("{passed} cases passed");
    assert!(passed > 0 && failed == 0, "{failed} cases failed");
    Ok(())
}
