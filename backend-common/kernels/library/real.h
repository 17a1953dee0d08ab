// Arithmetic in the real type `$`. `src/compile` instantiates this for floats, and for doubles if a kernel
// has any.

TX_FN $4 tx_all_$($ v) { return make_$4(v, v, v, v); }

// One step of an ordered sum.
TX_FN $4 tx_blend($ weight, $4 tap, $4 sum) { return weight != 0 ? fma(tx_all_$(weight), tap, sum) : sum; }

// Sets the channels after the first so many.
TX_FN $4 tx_complete_$(int channels, $4 v, $ alpha) {
    return make_$4(v.x, channels > 1 ? v.y : 0, channels > 2 ? v.z : 0, channels > 3 ? v.w : alpha);
}

TX_FN bool tx_is_finite($ v) { return fabs(v) <= GREATEST; }

TX_FN bool tx_is_finite($4 v, int channels) {
    v = tx_complete_$(channels, v, 0);
    return tx_is_finite(v.x) & tx_is_finite(v.y) & tx_is_finite(v.z) & tx_is_finite(v.w);
}

// A word with the sign of a value, which is 0 only for +0.
TX_FN uint tx_summary($ v) {
#if IS_DOUBLE
    return (uint)(as_ulong(v) >> 32) | ((uint)as_ulong(v) != 0);
#else
    return as_uint(v);
#endif
}

TX_FN uint4 tx_summary($4 v) {
    return make_uint4(tx_summary(v.x), tx_summary(v.y), tx_summary(v.z), tx_summary(v.w));
}

// NaN in place of each zero that is in doubt.
TX_FN $4 tx_unless_zero($4 v, uint4 doubt) {
    return make_$4(v.x == 0 && doubt.x != 0 ? NAN : v.x, v.y == 0 && doubt.y != 0 ? NAN : v.y,
                   v.z == 0 && doubt.z != 0 ? NAN : v.z, v.w == 0 && doubt.w != 0 ? NAN : v.w);
}

// A blend's value, given the same blend of taps times TX_HEADROOM. If that is not finite either, a tap was
// not.
TX_FN $ tx_after_overflow($ first, $ second) {
    const $ most = GREATEST * TX_HEADROOM;
    if (tx_is_finite(first)) return first;
    return tx_is_finite(second) ? fmin(fmax(second, -most), most) * (1 / TX_HEADROOM) : second;
}

TX_FN $4 tx_after_overflow($4 first, $4 second) {
    return make_$4(tx_after_overflow(first.x, second.x), tx_after_overflow(first.y, second.y),
                   tx_after_overflow(first.z, second.z), tx_after_overflow(first.w, second.w));
}

// The value of an element's bits.
TX_FN $ tx_decode_$(int scalar, tx_u64 bits) {
#if TX_DOUBLES
    if (scalar == TX_F64) return ($)as_double(bits);
#endif
    if (scalar == TX_F32) return as_float((uint)bits);
    if (scalar == TX_BF16) return as_float((uint)bits << 16);
    if (scalar == TX_F16) return TX_CUDA ? tx_widen_half((uint)bits) : as_float(tx_half_to_code((uint)bits));
    if (TX_SCALAR_BYTES(scalar) == 8) return scalar == TX_I64 ? ($)(tx_i64)bits : ($)bits;
    return scalar == TX_U32 ? ($)(uint)bits : ($)(int)bits;
}

// The bits that a store of a value leaves. Integers saturate, and take NaN as 0.
TX_FN tx_u64 tx_encode_scalar(int scalar, $ value, bool ties_away) {
#if TX_DOUBLES
    if (scalar == TX_F64) return as_ulong((double)value);
#endif
    if (scalar == TX_F32) return as_uint((float)value);
    if (scalar == TX_BF16) return tx_round_to_bfloat((float)value);
    if (scalar == TX_F16)
        return TX_CUDA ? tx_round_to_half((float)value) : tx_code_to_half(as_uint((float)value));
    const tx_u64 greatest = tx_greatest_integer(scalar);
    const $ beyond = 2 * ($)(greatest / 2 + 1), least = TX_SCALAR_IS_SIGNED(scalar) ? -beyond : 0;
    const $ whole = value != value ? 0 : fmax(ties_away ? round(value) : rint(value), least);
    if (whole >= beyond) return greatest;
    if (TX_SCALAR_BYTES(scalar) == 8) return scalar == TX_I64 ? (tx_u64)(tx_i64)whole : (tx_u64)whole;
    return scalar == TX_U32 ? (tx_u64)(uint)whole : (tx_u64)(tx_i64)(int)whole;
}

TX_FN $4 tx_decode_$(int scalar, tx_bits4 bits) {
    return make_$4(tx_decode_$(scalar, bits.at[0]), tx_decode_$(scalar, bits.at[1]),
                   tx_decode_$(scalar, bits.at[2]), tx_decode_$(scalar, bits.at[3]));
}

TX_FN tx_bits4 tx_encode_scalar(int scalar, $4 v, bool ties_away) {
    const tx_bits4 bits = {
        {tx_encode_scalar(scalar, v.x, ties_away), tx_encode_scalar(scalar, v.y, ties_away),
         tx_encode_scalar(scalar, v.z, ties_away), tx_encode_scalar(scalar, v.w, ties_away)}};
    return bits;
}

// A texel's tap, and the code that a store of a value leaves. A double holds a 32-bit integer whole.
TX_FN $4 tx_code_to_tap_$(TX_SRGB_TABLE, int format, uint4 code) {
    if (sizeof($) == 8 && TX_IS_INTEGER(format))
        return tx_decode_$(TX_SCALAR_OF(format), tx_code_to_bits(format, code));
    return convert_$4(tx_code_to_tap(tx_srgb, format, code));
}

TX_FN uint4 tx_encode_$(TX_SRGB_TABLE, int format, $4 value) {
    if (sizeof($) == 8 && TX_IS_INTEGER(format))
        return tx_bits_to_code(format, tx_encode_scalar(TX_SCALAR_OF(format), value, false));
    return tx_encode(tx_srgb, format, convert_float4(value));
}

// Filters as data: for each B-spline, and then for the two terms of Keys's cubic, a polynomial for each tap.
TX_TABLE $ tx_polynomials_$[TX_KEYS + 2][TX_MOST_TAPS][TX_MOST_TAPS] = POLYNOMIALS;

// One coefficient of a derivative of a tap's polynomial.
TX_FN $ tx_coefficient_$(tx_filter filter, int order, int tap, int power) {
    const int original = min(power + order, TX_MOST_TAPS - 1);
    $ c = tx_polynomials_$[filter.kind == TX_LABEL ? TX_LINEAR : filter.kind][tap][original];
    if (filter.kind == TX_KEYS) c += ($)filter.keys * tx_polynomials_$[TX_KEYS + 1][tap][original];
    return power + order < TX_MOST_TAPS ? c * ($)(tx_factorial(original) / tx_factorial(power)) : 0;
}

// The weight of a tap at a position's fraction, or its derivative, by Horner's rule. The filter has at most
// `taps`.
TX_FN $ tx_weight(tx_filter filter, int taps, int order, int tap, $ fraction) {
    if (taps <= 2) {
        const $ value = filter.kind == TX_NEAREST ? tap == 0 : tap == 0 ? 1 - fraction : fraction;
        return order == 0 ? value : order == 1 && filter.kind != TX_NEAREST ? 2 * tap - 1 : 0;
    }
    // The first tap's weight fades to nothing as the fraction nears 1. As the last's mirror image, it keeps
    // its sign.
    const bool mirrored = tap == 0;
    if (mirrored) tap = tx_tap_count(filter) - 1, fraction = 1 - fraction;
    $ weight = tx_coefficient_$(filter, order, tap, taps - 1);
    TX_UNROLL_ON_GPU
    for (int power = TX_MOST_TAPS - 2; power >= 0; --power)
        if (power < taps - 1) weight = fma(weight, fraction, tx_coefficient_$(filter, order, tap, power));
    // Intel's CPU runtime loses a negation across a barrier. A weight of zero is skipped, whatever its sign.
    return mirrored && order % 2 == 1 ? 0 - weight : weight;
}
