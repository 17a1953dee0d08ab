// The mathematics of filtering, in the order that docs/exact-arithmetic.md gives.

#define TX_NO_AXIS -1

// One step of an ordered sum.
TX_FN float4 tx_blend(float weight, float4 tap, float4 sum) {
    return weight != 0.0f ? fma(tx_all(weight), tap, sum) : sum;
}

TX_FN float tx_limit(float x) { return fmin(fmax(x, -TX_COORDINATE_LIMIT), TX_COORDINATE_LIMIT); }

// The taps of a filter along one axis.
typedef struct {
    int first;
    int count;
    float4 weights;
} tx_taps;

// The weights of a cubic's first two taps; those of the last two are their mirror image.
TX_FN float2 tx_half_cubic(int filter, bool derivative, float t, float u) {
    if (filter == TX_BSPLINE && derivative) return make_float2(-0.5f * (u * u), t * fma(1.5f, t, -2.0f));
    if (filter == TX_BSPLINE)
        return make_float2(u * u * u * (1.0f / 6), fma(t * t, fma(0.5f, t, -1.0f), 2.0f / 3));
    if (derivative) return make_float2(u * fma(1.5f, t, -0.5f), t * fma(4.5f, t, -5.0f));
    return make_float2(-0.5f * t * (u * u), fma(t * t, fma(1.5f, t, -2.5f), 1.0f));
}

TX_FN tx_taps tx_taps_at(float x, int filter, bool derivative) {
    const float s = filter == TX_NEAREST ? x : x - 0.5f;
    const float whole = floor(s), t = s - whole, u = 1.0f - t;
    tx_taps taps;
    taps.first = (int)whole;
    if (filter == TX_NEAREST) {
        taps.count = 1;
        taps.weights = make_float4(1.0f, 0.0f, 0.0f, 0.0f);
    } else if (!TX_ANY_CUBIC || filter == TX_LINEAR) {
        taps.count = 2;
        taps.weights = make_float4(derivative ? -1.0f : u, derivative ? 1.0f : t, 0.0f, 0.0f);
    } else {
        const float2 near = tx_half_cubic(filter, derivative, t, u);
        const float2 far = tx_half_cubic(filter, derivative, u, t) * (derivative ? -1.0f : 1.0f);
        taps.first -= 1;
        taps.count = 4;
        taps.weights = make_float4(near.x, near.y, far.y, far.x);
    }
    return taps;
}

// The texel of `n` that index `i` stands for. Beyond a border it is the nearest one.
TX_FN int tx_address(int i, int n, int mode, bool may_wrap) {
    if (may_wrap && mode >= TX_REPEAT && (uint)i >= (uint)n) {
        // Both modes are symmetric about -0.5, which keeps the division unsigned.
        const uint distance = i < 0 ? ~i : i;
        const uint laps = distance / (uint)n, rest = distance - laps * (uint)n;
        const bool backward = mode == TX_REPEAT ? i < 0 : laps % 2 == 1;
        return backward ? n - 1 - (int)rest : (int)rest;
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

// A B-spline's four taps as two linear fetches, at x and y with weights z and w (Sigg and Hadwiger,
// "Fast third-order texture filtering", GPU Gems 2).
TX_FN float4 tx_bspline_fetches(float x) {
    const float4 w = tx_taps_at(x, TX_BSPLINE, false).weights;
    const float whole = floor(x - 0.5f), low = w.x + w.y, high = w.z + w.w;
    return make_float4(whole - 0.5f + tx_fast_divide(w.y, low), whole + 1.5f + tx_fast_divide(w.w, high), low,
                       high);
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
