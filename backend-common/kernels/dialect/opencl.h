// The dialect on OpenCL: CUDA's vector constructors, and overloading, which OpenCL C lacks.

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#endif

typedef long tx_i64;
typedef ulong tx_u64;

// Unless clang has inlined a call, rusticl 22.3 does not copy a struct that it passes by value.
#define TX_FN static inline __attribute__((overloadable, always_inline))
#define TX_KERNEL __kernel
#define TX_GROUP_OF(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))
#define TX_GLOBAL __global
#define TX_CONSTANT __constant
#define TX_LOCAL __local
#define TX_IN_LOCAL __local
#define TX_IN_EACH_SPACE(F) F(__global) F(__local)
#define TX_REFUSED(function, why) __attribute__((overloadable, unavailable(#why))) function;
#define TX_UNROLL _Pragma("unroll")
#define TX_ROLLED _Pragma("unroll 1")
#define TX_BY_VALUE const

#define tx_local_id make_int3(get_local_id(0), get_local_id(1), get_local_id(2))
#define tx_group_size make_int3(get_local_size(0), get_local_size(1), get_local_size(2))
#define TX_GROUP_IN_LAUNCH make_int3(get_group_id(0), get_group_id(1), get_group_id(2))
#define tx_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define TX_VECTORS(T) \
    TX_FN T##2 make_##T##2(T x, T y) { return (T##2)(x, y); } \
    TX_FN T##3 make_##T##3(T x, T y, T z) { return (T##3)(x, y, z); } \
    TX_FN T##4 make_##T##4(T x, T y, T z, T w) { return (T##4)(x, y, z, w); }

// clang-format off
TX_VECTORS(float) TX_VECTORS(int) TX_VECTORS(uint)
TX_VECTORS(short) TX_VECTORS(ushort) TX_VECTORS(char) TX_VECTORS(uchar)
// clang-format on

// OpenCL's `abs` is unsigned, so `abs(i) - 1 < 0` would compile on both vendors and hold on only one.
TX_FN int tx_abs(int x) { return (int)abs(x); }
TX_FN int2 tx_abs(int2 x) { return as_int2(abs(x)); }
TX_FN int3 tx_abs(int3 x) { return as_int3(abs(x)); }
TX_FN int4 tx_abs(int4 x) { return as_int4(abs(x)); }
TX_FN float tx_abs(float x) { return fabs(x); }
#undef abs
#define abs tx_abs

// Intel's CPU runtime does not leave a zero vector as it is.
#define TX_NORMALIZE(T) \
    TX_FN T tx_normalize(T a) { return dot(a, a) == 0.0f ? a : a * rsqrt(dot(a, a)); }
// clang-format off
TX_NORMALIZE(float2) TX_NORMALIZE(float3) TX_NORMALIZE(float4)
// clang-format on
#undef normalize
#define normalize tx_normalize

// Runtimes fuse and order these as they please, so `shared.h` defines them.
#undef mix
#undef dot
#undef cross
#define mix tx_mix
#define dot tx_dot
#define cross tx_cross

TX_FN float tx_divide(float a, float b) {
    const float quotient = a / b;
#if TX_ROUNDS_DIVISION
    return quotient;
#else
    // One Newton step on the exact remainder rounds a quotient that was a few ulp off.
    const float better = fma(fma(-quotient, b, a), 1.0f / b, quotient);
    return isfinite(better) && quotient != 0.0f ? better : quotient;
#endif
}

// On NVIDIA `native_divide` is 2 ulp off; on a CPU it can have 12 bits.
TX_FN float tx_fast_divide(float a, float b) { return TX_PRECISE_NATIVE_DIVIDE ? native_divide(a, b) : a / b; }
TX_FN float tx_fast_pow(float x, float y) { return native_exp2(y * native_log2(x)); }

// Runtimes disagree on saturating conversions, so these spell them out.
TX_FN int tx_round_to_int(float x) {
    return x >= 2147483648.0f ? 2147483647 : x != x ? 0 : (int)rint(fmax(x, -2147483648.0f));
}

TX_FN uint tx_round_to_uint(float x) { return x >= 4294967296.0f ? 4294967295u : x > 0.0f ? (uint)rint(x) : 0u; }

// Halves go through integers, because some runtimes truncate or flush them.
TX_FN float tx_widen_half(uint bits) {
    const uint size = bits & 0x7fff;
    const uint wide = size < 0x400    ? as_uint((float)size * 0x1p-24f)
                      : size < 0x7c00 ? (size << 13) + 0x38000000
                                      : 0x7f800000;
    return as_float(wide | (bits & 0x8000) << 16);
}

TX_FN uint tx_round_to_half(float value) {
    const uint size = as_uint(value) & 0x7fffffff;
    const uint normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    const uint narrow = size < 0x38800000 ? (uint)rint(as_float(size) * 0x1p24f) : min(normal, 0x7c00u);
    return narrow | (as_uint(value) >> 16 & 0x8000);
}

#define TX_ATOMICS(SPACE, T) \
    TX_FN T tx_add_at(SPACE T* at, T value) { return atomic_add(at, value); } \
    TX_FN T tx_min_at(SPACE T* at, T value) { return atomic_min(at, value); } \
    TX_FN T tx_max_at(SPACE T* at, T value) { return atomic_max(at, value); } \
    TX_FN T tx_or_at(SPACE T* at, T value) { return atomic_or(at, value); }
#define TX_FLOAT_ADD(SPACE) \
    TX_FN float tx_add_at(SPACE float* at, float value) { \
        volatile SPACE uint* bits = (volatile SPACE uint*)at; \
        uint seen = *bits, expected; \
        do { \
            expected = seen; \
            seen = atomic_cmpxchg(bits, expected, as_uint(as_float(expected) + value)); \
        } while (seen != expected); \
        return as_float(seen); \
    }

// clang-format off
TX_ATOMICS(__global, int) TX_ATOMICS(__global, uint) TX_ATOMICS(__local, int) TX_ATOMICS(__local, uint)
TX_FLOAT_ADD(__local)
// clang-format on

#if TX_TAKES_PTX
TX_FN float tx_add_at(__global float* at, float value) {
    float before;
    asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(before) : "l"(at), "f"(value) : "memory");
    return before;
}
#else
TX_FLOAT_ADD(__global)
#endif
