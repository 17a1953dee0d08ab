//! Choosing instructions at run time.
//!
//! Hot loops are plain Rust, shaped so that the compiler vectorises them. On x86-64 each is compiled
//! twice, because the baseline there has neither wide vectors nor a fused multiply-add. Rust never
//! reorders or contracts float arithmetic, so both copies give the same bits.

/// Evaluates an expression with the best instructions of this CPU. They reach only what is inlined
/// into it, hence `#[inline(always)]` on the functions that it calls.
macro_rules! vectorized {
    ($work:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use vectorized;

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

#[inline(always)]
pub fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: this CPU has both features.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// The instructions that [`dispatch`] picks.
pub fn name() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        return "AVX2";
    }
    "baseline SIMD"
}
