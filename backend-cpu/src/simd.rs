//! Choosing instructions at run time.
//!
//! Hot loops are plain Rust, shaped so that the compiler vectorises them. On x86-64 each is compiled
//! twice, because the baseline there has neither wide vectors nor a fused multiply-add. Rust never
//! reorders or contracts float arithmetic, so both copies give the same bits.

/// Calls a function with the best instructions of this CPU, as in `vectorized!(work, from, to)`.
///
/// They reach only what is inlined, so the function and those it calls are `#[inline(always)]`. The
/// arguments stay parameters, because only of those does the compiler know that they do not alias.
macro_rules! vectorized {
    ($function:expr, $($argument:expr),+ $(,)?) => {
        $crate::simd::vectorized!(@named $function, [a A b B c C d D e E f F], [], $($argument),+)
    };
    (@named $function:expr, [$name:ident $type:ident $($free:ident)*], [$($named:tt)*], $first:expr $(, $rest:expr)*) => {
        $crate::simd::vectorized!(@named $function, [$($free)*], [$($named)* ($name $type $first)] $(, $rest)*)
    };
    (@named $function:expr, $free:tt, [$(($name:ident $type:ident $argument:expr))+]) => {
        match ($($argument,)+) {
            #[cfg(target_arch = "x86_64")]
            ($($name,)+) if $crate::simd::has_avx2() => {
                #[target_feature(enable = "avx2,fma")]
                fn avx2<$($type,)+ R>(function: impl FnOnce($($type),+) -> R, $($name: $type),+) -> R {
                    function($($name),+)
                }
                // SAFETY: this CPU has both features.
                unsafe { avx2(#[inline(always)] |$($name),+| $function($($name),+), $($name),+) }
            }
            ($($name,)+) => $function($($name),+),
        }
    };
}
pub(crate) use vectorized;

#[cfg(test)]
thread_local! {
    /// Makes this thread act as on a CPU without AVX2.
    pub static BASELINE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn has_avx2() -> bool {
    #[cfg(test)]
    if BASELINE.get() {
        return false;
    }
    static HAS: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
    });
    *HAS
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn has_avx2() -> bool {
    false
}

/// Starts to bring bytes into the cache.
#[inline(always)]
pub fn prefetch(bytes: &[u8]) {
    prefetch_at(bytes.as_ptr(), bytes.len());
}

/// The same for so many bytes from any address, which are not read.
#[inline(always)]
pub fn prefetch_at(first: *const u8, count: usize) {
    let (mut line, end) = (first.map_addr(|address| address & !63), first.wrapping_add(count));
    while line < end {
        prefetch_line(line);
        line = line.wrapping_add(64);
    }
}

/// The same for the line of the cache that holds an address.
#[inline(always)]
pub fn prefetch_line(address: *const u8) {
    // SAFETY: every x86-64 CPU has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    };
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The instructions that `vectorized!` picks.
pub fn name() -> &'static str {
    if has_avx2() { "AVX2" } else { "baseline SIMD" }
}
