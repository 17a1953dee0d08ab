// The part of the dialect that is the same on every backend.

#define TX_MIX(T, Share) \
    TX_FN T mix(T a, T b, Share t) { return a + (b - a) * t; }

// clang-format off
TX_MIX(float, float) TX_MIX(float2, float) TX_MIX(float3, float) TX_MIX(float4, float)
TX_MIX(float2, float2) TX_MIX(float3, float3) TX_MIX(float4, float4)
    // clang-format on

    TX_FN float dot(float2 a, float2 b) {
    return fma(a.y, b.y, a.x * b.x);
}
TX_FN float dot(float3 a, float3 b) { return fma(a.z, b.z, fma(a.y, b.y, a.x * b.x)); }
TX_FN float dot(float4 a, float4 b) { return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, a.x * b.x))); }

TX_FN float3 cross(float3 a, float3 b) {
    return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

#define TX_MATRICES(C)                                                                              \
    typedef struct {                                                                                \
        float##C row[2];                                                                            \
    } float2x##C;                                                                                   \
    typedef struct {                                                                                \
        float##C row[3];                                                                            \
    } float3x##C;                                                                                   \
    typedef struct {                                                                                \
        float##C row[4];                                                                            \
    } float4x##C;                                                                                   \
    TX_FN float2 tx_mul(float2x##C m, float##C v) {                                                 \
        return make_float2(dot(m.row[0], v), dot(m.row[1], v));                                     \
    }                                                                                               \
    TX_FN float3 tx_mul(float3x##C m, float##C v) {                                                 \
        return make_float3(dot(m.row[0], v), dot(m.row[1], v), dot(m.row[2], v));                   \
    }                                                                                               \
    TX_FN float4 tx_mul(float4x##C m, float##C v) {                                                 \
        return make_float4(dot(m.row[0], v), dot(m.row[1], v), dot(m.row[2], v), dot(m.row[3], v)); \
    }

// clang-format off
TX_MATRICES(2) TX_MATRICES(3) TX_MATRICES(4)
// clang-format on

// What stands in for OpenCL's vector literals and swizzles, which CUDA lacks.
#define TX_RESHAPES(T)                                                                               \
    TX_FN T##2 make_##T##2(T all) { return make_##T##2(all, all); }                                  \
    TX_FN T##3 make_##T##3(T all) { return make_##T##3(all, all, all); }                             \
    TX_FN T##4 make_##T##4(T all) { return make_##T##4(all, all, all, all); }                        \
    TX_FN T##3 make_##T##3(T##2 v, T z) { return make_##T##3(v.x, v.y, z); }                         \
    TX_FN T##4 make_##T##4(T##3 v, T w) { return make_##T##4(v.x, v.y, v.z, w); }                    \
    TX_FN T##2 tx_xy(T##3 v) { return make_##T##2(v.x, v.y); }                                       \
    TX_FN T##2 tx_xy(T##4 v) { return make_##T##2(v.x, v.y); }                                       \
    TX_FN T##3 tx_xyz(T##4 v) { return make_##T##3(v.x, v.y, v.z); }                                 \
    TX_FN T tx_component(T##2 v, int i) { return i == 0 ? v.x : v.y; }                               \
    TX_FN T tx_component(T##3 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : v.z; }                \
    TX_FN T tx_component(T##4 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; } \
    TX_FN T##4 tx_pad(T v, T w) { return make_##T##4(v, 0, 0, w); }                                  \
    TX_FN T##4 tx_pad(T##2 v, T w) { return make_##T##4(v.x, v.y, 0, w); }                           \
    TX_FN T##4 tx_pad(T##3 v, T w) { return make_##T##4(v, w); }                                     \
    TX_FN T##4 tx_pad(T##4 v, T w) { return v; }

// clang-format off
TX_RESHAPES(float) TX_RESHAPES(int) TX_RESHAPES(uint)
// clang-format on

TX_FN float4 tx_xyzw(float3 v, float w) { return make_float4(v.x, v.y, v.z, w); }
TX_FN float4 tx_all(float v) { return make_float4(v, v, v, v); }

// Positions and colours may leave out their last components.
TX_FN int3 tx_position(int x) { return make_int3(x, 0, 0); }
TX_FN int3 tx_position(int2 p) { return make_int3(p.x, p.y, 0); }
TX_FN int3 tx_position(int3 p) { return p; }
TX_FN float4 tx_color(float r) { return make_float4(r, 0.0f, 0.0f, 1.0f); }
TX_FN float4 tx_color(float2 c) { return make_float4(c.x, c.y, 0.0f, 1.0f); }
TX_FN float4 tx_color(float3 c) { return tx_xyzw(c, 1.0f); }
TX_FN float4 tx_color(float4 c) { return c; }

TX_FN bool tx_within(int3 p, int3 size) {
    return (uint)p.x < (uint)size.x && (uint)p.y < (uint)size.y && (uint)p.z < (uint)size.z;
}

// Floats without a sign are ordered as `int`s are, and those with one against the order of `uint`s. NaN
// changes nothing, as the greatest `int` changes no minimum, and the least no maximum.
#define TX_FLOAT_EXTREMES(SPACE)                                                               \
    TX_FN float tx_min_at(SPACE float* at, float value) {                                      \
        const int bits = value != value ? 2147483647 : as_int(value);                          \
        return bits >= 0 ? as_float(tx_min_at((SPACE int*)at, bits))                           \
                         : as_float(tx_max_at((SPACE uint*)at, (uint)bits));                   \
    }                                                                                          \
    TX_FN float tx_max_at(SPACE float* at, float value) {                                      \
        const int bits = value != value ? -2147483647 - 1 : as_int(value);                     \
        return bits >= 0 || value != value ? as_float(tx_max_at((SPACE int*)at, bits))         \
                                           : as_float(tx_min_at((SPACE uint*)at, (uint)bits)); \
    }
TX_IN_EACH_SPACE(TX_FLOAT_EXTREMES)

#define tx_local_add tx_add_at
#define tx_local_min tx_min_at
#define tx_local_max tx_max_at

#define tx_local_index (tx_local_id.x + tx_group_size.x * (tx_local_id.y + tx_group_size.y * tx_local_id.z))
#define tx_group_count ((tx_extent + tx_group_size - 1) / tx_group_size)
#define tx_group_threads (tx_group_size.x * tx_group_size.y * tx_group_size.z)

// Adds in a fixed tree, so that the sum has the same bits for the same group shape. The loop always runs,
// because each barrier that can be skipped doubles the time that PoCL 7.1 takes to compile a kernel.
#define TX_GROUP_SUM(T)                                                 \
    TX_FN T tx_sum_in(TX_IN_LOCAL uint* words, bool inside, T value) {  \
        TX_IN_LOCAL T* sums = (TX_IN_LOCAL T*)words;                    \
        const int thread = tx_local_index, threads = tx_group_threads;  \
        tx_barrier();                                                   \
        sums[thread] = inside ? value : (T)0;                           \
        tx_barrier();                                                   \
        int span = 1;                                                   \
        do {                                                            \
            const int left = 2 * span * thread;                         \
            if (left + span < threads) sums[left] += sums[left + span]; \
            tx_barrier();                                               \
            span *= 2;                                                  \
        } while (span < threads);                                       \
        return sums[0];                                                 \
    }

// A vector is summed a component at a time, which takes no more local memory.
#define TX_GROUP_SUMS(T)                                                 \
    TX_GROUP_SUM(T)                                                      \
    TX_FN T##2 tx_sum_in(TX_IN_LOCAL uint* words, bool inside, T##2 v) { \
        const T x = tx_sum_in(words, inside, v.x);                       \
        return make_##T##2(x, tx_sum_in(words, inside, v.y));            \
    }                                                                    \
    TX_FN T##3 tx_sum_in(TX_IN_LOCAL uint* words, bool inside, T##3 v) { \
        const T##2 xy = tx_sum_in(words, inside, tx_xy(v));              \
        return make_##T##3(xy, tx_sum_in(words, inside, v.z));           \
    }                                                                    \
    TX_FN T##4 tx_sum_in(TX_IN_LOCAL uint* words, bool inside, T##4 v) { \
        const T##3 xyz = tx_sum_in(words, inside, tx_xyz(v));            \
        return make_##T##4(xyz, tx_sum_in(words, inside, v.w));          \
    }

// clang-format off
TX_GROUP_SUMS(float) TX_GROUP_SUMS(int) TX_GROUP_SUMS(uint)
// clang-format on

#define tx_group_sum(value) tx_sum_in(tx_sum_words, tx_inside, value)
