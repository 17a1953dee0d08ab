//! What the tests of the API share.

use std::fmt::Debug;

use texelle::{AnyDevice, Encoding, Error, Extent, Format, Result};

/// Asserts that a call was refused for its arguments, with these words.
#[track_caller]
pub fn refused(result: Result<impl Debug>, words: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::InvalidArgument { .. }) && error.to_string().contains(words), "{error}");
}

/// Every device that can run the built-in operations. The CPU backend is always among them.
pub fn devices() -> Vec<AnyDevice> {
    let listed = texelle::devices().into_iter().filter(|info| info.kernels || info.id == "cpu");
    listed.map(|info| texelle::open(&info.id).unwrap()).collect()
}

/// Numbers from 0 to 1 that follow no pattern, and are the same on every run.
pub fn noise(seed: u64) -> impl FnMut() -> f32 {
    let mut state = seed;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 24) as f32
    }
}

/// Tight texels or blocks of noise. Floats are finite.
pub fn texels(format: Format, size: [u32; 3]) -> Vec<u8> {
    let (mut next, bytes) = (noise(7), format.size_of(Extent::new(size, 3)) as usize);
    if format.encoding() == Encoding::Float && format.bits() == 32 {
        (0..bytes / 4).flat_map(|_| (100.0 * next()).to_le_bytes()).collect()
    } else {
        (0..bytes).map(|_| (256.0 * next()) as u8).collect()
    }
}
