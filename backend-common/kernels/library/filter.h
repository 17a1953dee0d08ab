// The mathematics of filtering, in the order that docs/exact-arithmetic.md gives.

#define TX_NO_AXIS -1

// What a rule for positions gives in place of a slope, if the sample is the border.
#define TX_IS_BORDER 2

// The kind of a B-spline is its order, so nearest is 0 and linear 1. TX_KEYS and TX_LABEL follow them.
typedef struct {
    int kind;
    float keys; // The parameter of Keys's cubic.
} tx_filter;

TX_FN tx_filter tx_make_filter(int kind, float keys) {
    const tx_filter filter = {kind, keys};
    return filter;
}

TX_FN int tx_tap_count(tx_filter f) { return f.kind == TX_KEYS ? 4 : f.kind == TX_LABEL ? 2 : f.kind + 1; }
TX_FN bool tx_on_edges(tx_filter f) { return tx_tap_count(f) % 2 == 1; }
TX_FN int tx_factorial(int n) { return n < 2 ? 1 : n == 2 ? 2 : n == 3 ? 6 : n == 4 ? 24 : 120; }

// One try at a sample. Most need only the first; see `bindings/blend.h`.
typedef struct {
    bool quick;    // Whether to take the tuned sum, which has no gain.
    bool hopeful;  // Whether that may answer NaN when in doubt.
    bool by_alpha; // Whether colour is multiplied by alpha.
    float gain;    // What every tap is multiplied by.
} tx_pass;

TX_FN float tx_limit(float x) { return fmin(fmax(x, -TX_COORDINATE_LIMIT), TX_COORDINATE_LIMIT); }

// The sum of two texels, which are within a few of the limit of coordinates, held within that limit.
TX_FN int tx_limited_sum(int a, int b) {
    const int limit = (int)TX_COORDINATE_LIMIT;
    return b >= 0 ? max(min(a, limit - b) + b, -limit) : min(max(a, -limit - b) + b, limit);
}

// A GPU's converter does this in one step.
#if TX_CUDA
TX_FN int tx_floor_to_int(float x) { return __float2int_rd(x); }
TX_FN int tx_floor_to_int(double x) { return __double2int_rd(x); }
#else
#define tx_floor_to_int(x) ((int)floor(x))
#endif

// The remainder of `i` by `period`, from 0 up.
TX_FN uint tx_phase(int i, uint period) {
    const uint rest = (uint)(i < 0 ? ~i : i) % period;
    return i < 0 ? period - 1 - rest : rest;
}

// The texel of `n` that index `i` stands for. Beyond a border it is the nearest one.
TX_FN int tx_address(int i, int n, int mode, bool may_wrap) {
    if (may_wrap && mode >= TX_REPEAT && (uint)i >= (uint)n) {
        const uint doubled = mode == TX_MIRROR;
        const uint period = mode == TX_REPEAT ? (uint)n : max(2 * ((uint)n - 1 + doubled), 1u);
        const uint phase = tx_phase(i, period);
        return (int)(phase < (uint)n ? phase : period - doubled - phase);
    }
    return max(min(i, n - 1), 0);
}

// Moves a position on a repeating axis by whole periods, to where an f32 still has its fraction.
TX_FN float tx_first_period(float x, float n, int mode) {
    if (mode < TX_REPEAT) return x;
    const float period = mode == TX_REPEAT ? n : 2.0f * n;
    const float near = fma(-period, floor(tx_fast_divide(x, period)), x);
    return near < 0.0f ? near + period : near;
}

// Where a hardware sampler that repeats or clamps gives the linear sample of `x` under any mode, and how
// much of that sample is not border.
TX_FN float2 tx_for_hardware(float x, float n, int mode) {
    x = tx_first_period(x, n, mode);
    if (mode == TX_MIRROR) x = fabs(n - fabs(n - x));
    const float inside = mode == TX_BORDER ? clamp(fmin(x, n - x) + 0.5f, 0.0f, 1.0f) : 1.0f;
    return make_float2(mode == TX_REPEAT ? x : clamp(x, 0.5f, n - 0.5f), inside);
}

TX_FN float tx_log2(float x) {
    const uint bits = as_uint(fmin(fmax(x, as_float(27u << 23)), as_float(227u << 23)));
    const float f = as_float((bits & 0x7fffff) | 0x3f800000) - 1.0f;
    return fma(f, TX_LOG2_POLYNOMIAL(f), (float)((int)(bits >> 23) - 127));
}

TX_FN float tx_exp2(float x) {
    const float whole = floor(x), f = x - whole;
    return fma(f, TX_EXP2_POLYNOMIAL(f), 1.0f) * as_float((uint)((int)whole + 127) << 23);
}

// What gradients ask of a sample.
typedef struct {
    float3 along; // The longest, in the caller's coordinates.
    float long2, short2;
} tx_footprint;

TX_FN float tx_length2(float3 v, int dimensions) {
    const float x = v.x * v.x, xy = dimensions > 1 ? fma(v.y, v.y, x) : x;
    return dimensions > 2 ? fma(v.z, v.z, xy) : xy;
}

TX_FN tx_footprint tx_widen_footprint(tx_footprint f, float3 gradient, float length2) {
    if (length2 > f.long2) {
        f.along = gradient;
        f.short2 = f.long2;
        f.long2 = length2;
    } else {
        f.short2 = fmax(f.short2, length2);
    }
    return f;
}

// A sample by coordinates: so many probes along a gradient, which are centred on the point.
typedef struct {
    float4 point;
    float lod;
    int3 orders; // Of the derivative on each axis.
    int probes;
    float3 along;
    float3 scales; // How fast the point moves with the coordinates that a derivative is by.
} tx_query;

TX_FN tx_query tx_query_at(float4 point, float lod, int3 orders) {
    const tx_query query = {point, lod, orders, 1, make_float3(0.0f), make_float3(1.0f)};
    return query;
}

TX_FN bool tx_is_derivative(int3 orders) { return (orders.x | orders.y | orders.z) != 0; }
