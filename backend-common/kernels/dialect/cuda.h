// The dialect on CUDA: OpenCL's vector arithmetic and names, which CUDA C++ lacks.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef long long tx_i64;
typedef unsigned long long tx_u64;

#define TX_FN static __device__ __forceinline__
#define TX_KERNEL extern "C" __global__
#define TX_GROUP_OF(x, y, z) __launch_bounds__(x * y * z)
#define TX_GLOBAL
#define TX_CONSTANT
#define TX_LOCAL __shared__
#define TX_IN_LOCAL
#define TX_IN_EACH_SPACE(F) F(TX_GLOBAL)
// A call of this function is an error, whose message has the name `why` in it.
#define TX_REFUSED(function, why) template <class why = void> static __device__ function = delete;
#define TX_UNROLL _Pragma("unroll")
#define TX_ROLLED _Pragma("unroll 1")
#if __CUDA_ARCH__ >= 700 && __CUDACC_VER_MAJOR__ >= 12
#define TX_BY_VALUE const __grid_constant__
#else
#define TX_BY_VALUE const
#endif

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define FLT_MAX 3.402823466e+38f
#define M_PI_F 3.14159265358979f

#define tx_local_id make_int3(threadIdx.x, threadIdx.y, threadIdx.z)
#define tx_group_size make_int3(blockDim.x, blockDim.y, blockDim.z)
#define TX_GROUP_IN_LAUNCH make_int3(blockIdx.x, blockIdx.y, blockIdx.z)
#define tx_barrier() __syncthreads()

TX_FN float as_float(uint bits) { return __uint_as_float(bits); }
TX_FN float as_float(int bits) { return __int_as_float(bits); }
TX_FN uint as_uint(float value) { return __float_as_uint(value); }
TX_FN int as_int(float value) { return __float_as_int(value); }

TX_FN float clamp(float x, float low, float high) { return fminf(fmaxf(x, low), high); }
TX_FN int clamp(int x, int low, int high) { return min(max(x, low), high); }
TX_FN uint clamp(uint x, uint low, uint high) { return min(max(x, low), high); }
TX_FN float radians(float x) { return x * (M_PI_F / 180.0f); }
TX_FN float degrees(float x) { return x * (180.0f / M_PI_F); }
TX_FN uint popcount(uint x) { return __popc(x); }
TX_FN uint clz(uint x) { return __clz(x); }
TX_FN uint mul_hi(uint a, uint b) { return __umulhi(a, b); }
TX_FN float sign(float x) { return x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : 0.0f; }
TX_FN float step(float edge, float x) { return x < edge ? 0.0f : 1.0f; }
TX_FN float smoothstep(float low, float high, float x) {
    const float t = clamp((x - low) / (high - low), 0.0f, 1.0f);
    return t * t * (3.0f - 2.0f * t);
}

// Each takes a macro, and lists what it makes of every component.
#define TX_EACH2(F, f) F(f, x), F(f, y)
#define TX_EACH3(F, f) TX_EACH2(F, f), F(f, z)
#define TX_EACH4(F, f) TX_EACH3(F, f), F(f, w)
#define TX_A_OP_B(op, c) a.c op b.c
#define TX_A_OP_S(op, c) a.c op s
#define TX_S_OP_B(op, c) s op b.c
#define TX_F_A(f, c) f(a.c)
#define TX_F_AB(f, c) f(a.c, b.c)
#define TX_F_AS(f, c) f(a.c, s)
#define TX_F_ABC(f, c) f(a.c, b.c, d.c)

#define TX_OPERATOR(T, N, op)                                                                 \
    TX_FN T##N operator op(T##N a, T##N b) { return make_##T##N(TX_EACH##N(TX_A_OP_B, op)); } \
    TX_FN T##N operator op(T##N a, T s) { return make_##T##N(TX_EACH##N(TX_A_OP_S, op)); }    \
    TX_FN T##N operator op(T s, T##N b) { return make_##T##N(TX_EACH##N(TX_S_OP_B, op)); }    \
    TX_FN T##N& operator op##=(T##N& a, T##N b) { return a = a op b; }                        \
    TX_FN T##N& operator op##=(T##N& a, T s) { return a = a op s; }
#define TX_UNARY(T, N, f) \
    TX_FN T##N f(T##N a) { return make_##T##N(TX_EACH##N(TX_F_A, f)); }
#define TX_PAIRWISE(T, N, f) \
    TX_FN T##N f(T##N a, T##N b) { return make_##T##N(TX_EACH##N(TX_F_AB, f)); }
#define TX_BINARY(T, N, f) \
    TX_PAIRWISE(T, N, f)   \
    TX_FN T##N f(T##N a, T s) { return make_##T##N(TX_EACH##N(TX_F_AS, f)); }
#define TX_TERNARY(T, N, f) \
    TX_FN T##N f(T##N a, T##N b, T##N d) { return make_##T##N(TX_EACH##N(TX_F_ABC, f)); }
#define TX_CONVERT(T, N, From) \
    TX_FN T##N convert_##T##N(From##N a) { return make_##T##N(TX_EACH##N(TX_F_A, (T))); }

// clang-format off
#define TX_VECTOR(T, N) \
    TX_OPERATOR(T, N, +) TX_OPERATOR(T, N, -) TX_OPERATOR(T, N, *) TX_OPERATOR(T, N, /) \
    TX_BINARY(T, N, min) TX_BINARY(T, N, max) \
    TX_CONVERT(T, N, float) TX_CONVERT(T, N, int) TX_CONVERT(T, N, uint) \
    TX_CONVERT(T, N, short) TX_CONVERT(T, N, ushort) TX_CONVERT(T, N, char) TX_CONVERT(T, N, uchar) \
    TX_FN T##N operator-(T##N a) { return make_##T##N(TX_EACH##N(TX_F_A, -)); } \
    TX_FN T##N clamp(T##N a, T##N low, T##N high) { return min(max(a, low), high); } \
    TX_FN T##N clamp(T##N a, T low, T high) { return min(max(a, low), high); }
#define TX_INTEGER_VECTOR(T, N) \
    TX_VECTOR(T, N) \
    TX_OPERATOR(T, N, %) TX_OPERATOR(T, N, &) TX_OPERATOR(T, N, |) TX_OPERATOR(T, N, ^) \
    TX_OPERATOR(T, N, <<) TX_OPERATOR(T, N, >>) \
    TX_FN T##N operator~(T##N a) { return make_##T##N(TX_EACH##N(TX_F_A, ~)); }
#define TX_FLOAT_VECTOR(N) \
    TX_VECTOR(float, N) \
    TX_UNARY(float, N, fabs) TX_UNARY(float, N, floor) TX_UNARY(float, N, ceil) TX_UNARY(float, N, rint) \
    TX_UNARY(float, N, trunc) TX_UNARY(float, N, sign) TX_UNARY(float, N, sqrt) TX_UNARY(float, N, exp) \
    TX_UNARY(float, N, log) TX_UNARY(float, N, sin) TX_UNARY(float, N, cos) \
    TX_UNARY(float, N, round) TX_UNARY(float, N, rsqrt) TX_UNARY(float, N, exp2) TX_UNARY(float, N, log2) \
    TX_UNARY(float, N, tan) TX_UNARY(float, N, asin) TX_UNARY(float, N, acos) TX_UNARY(float, N, atan) \
    TX_UNARY(float, N, tanh) TX_BINARY(float, N, fmin) TX_BINARY(float, N, fmax) \
    TX_PAIRWISE(float, N, pow) TX_PAIRWISE(float, N, fmod) TX_PAIRWISE(float, N, atan2) \
    TX_PAIRWISE(float, N, copysign) TX_PAIRWISE(float, N, step) \
    TX_TERNARY(float, N, fma) TX_TERNARY(float, N, smoothstep) \
    TX_FN float dot(float##N a, float##N b); \
    TX_FN float length(float##N a) { return sqrtf(dot(a, a)); } \
    TX_FN float distance(float##N a, float##N b) { return length(a - b); } \
    TX_FN float##N normalize(float##N a) { return dot(a, a) == 0.0f ? a : a * rsqrtf(dot(a, a)); }

TX_FLOAT_VECTOR(2) TX_FLOAT_VECTOR(3) TX_FLOAT_VECTOR(4)
TX_INTEGER_VECTOR(int, 2) TX_INTEGER_VECTOR(int, 3) TX_INTEGER_VECTOR(int, 4)
TX_UNARY(int, 2, abs) TX_UNARY(int, 3, abs) TX_UNARY(int, 4, abs)
TX_INTEGER_VECTOR(uint, 2) TX_INTEGER_VECTOR(uint, 3) TX_INTEGER_VECTOR(uint, 4)
// clang-format on

// Rounds correctly, and unlike `__fdiv_rn` folds constants.
TX_FN float tx_divide(float a, float b) { return a / b; }
TX_FN float tx_fast_divide(float a, float b) { return __fdividef(a, b); }
TX_FN float tx_fast_pow(float x, float y) { return __powf(x, y); }
TX_FN int tx_round_to_int(float x) { return __float2int_rn(x); }
TX_FN uint tx_round_to_uint(float x) { return __float2uint_rn(x); }

TX_FN float tx_widen_half(uint bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((ushort)bits));
    return value;
}

TX_FN uint tx_round_to_half(float value) {
    ushort bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#define TX_ATOMICS(T)                                                 \
    TX_FN T tx_add_at(T* at, T value) { return atomicAdd(at, value); } \
    TX_FN T tx_min_at(T* at, T value) { return atomicMin(at, value); } \
    TX_FN T tx_max_at(T* at, T value) { return atomicMax(at, value); } \
    TX_FN T tx_or_at(T* at, T value) { return atomicOr(at, value); }

// clang-format off
TX_ATOMICS(int) TX_ATOMICS(uint)
// clang-format on
TX_FN float tx_add_at(float* at, float value) { return atomicAdd(at, value); }
