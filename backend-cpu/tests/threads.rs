//! The pool of threads, whose size and life belong to the whole process.

use texelle_core::*;
use texelle_cpu::{CpuDevice, set_thread_count, thread_count};

/// A warp that is large enough to be spread over threads.
fn turned() -> Result<Vec<u8>> {
    let (device, desc) = (CpuDevice::new(), TextureDesc::d2(300, 300, Format::R8Unorm));
    let texels: Vec<u8> = (0..300 * 300u32).map(|i| (i % 251) as u8).collect();
    let (from, to) = (device.texture_from(&desc, &texels)?, device.texture(&desc)?);
    let turn = Transform::affine_2d([[0.8, -0.6, 90.0], [0.6, 0.8, -40.0]]);
    device.warp(&from, &device.sampler(&SamplerDesc::linear())?, &turn, &to)?;
    to.to_vec()
}

#[test]
fn any_count_of_threads_gives_the_same_and_so_does_a_forked_child() -> Result<()> {
    set_thread_count(1);
    let wanted = turned()?;
    for count in [2, 5] {
        set_thread_count(count);
        assert_eq!((thread_count(), turned()? == wanted), (count, true));
    }
    // SAFETY: no other test shares this process, and the child ends without returning.
    #[cfg(target_os = "linux")]
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            // A child that waited for its parent's threads would never end.
            libc::alarm(120);
            libc::_exit(i32::from(turned() != Ok(wanted)));
        }
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
    Ok(())
}
