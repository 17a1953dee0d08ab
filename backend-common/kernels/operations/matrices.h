// The exact form of a matrix, from integers alone. It is the twin of `Matrix::affine` in core.

TX_FN fixed times(fixed a, uint n) { return times_plus(a, n, make_fixed(0, 0)); }
TX_FN fixed negated(fixed a) { return plus(make_fixed(~a.low, ~(tx_u64)a.high), make_fixed(1, 0)); }
TX_FN fixed with_sign(fixed a, bool negative) { return negative ? negated(a) : a; }

// Its magnitude, roughly.
TX_FN float magnitude(fixed a) {
    const fixed size = with_sign(a, a.high < 0);
    return (float)size.high + (float)size.low * 0x1p-64f;
}

// It rounds towards zero.
TX_FN fixed divided(fixed a, uint n) {
    const fixed size = with_sign(a, a.high < 0);
    const tx_u64 high = (tx_u64)size.high, upper = high % n << 32 | size.low >> 32;
    const tx_u64 lower = upper % n << 32 | (uint)size.low;
    return with_sign(make_fixed(upper / n << 32 | lower / n, high / n), a.high < 0);
}

// A number in fixed point, rounded towards zero. It clears `fits` unless the magnitude is under 2^most.
TX_FN fixed fixed_of(COORDINATE value, int most, bool* fits) {
#if TX_DOUBLES
    const tx_u64 bits = as_ulong((double)value), digits = bits << 11 | (tx_u64)1 << 63;
    const int exponent = (int)(bits >> 52 & 2047) - 1023;
#else
    const tx_u64 digits = (tx_u64)as_uint(value) << 40 | (tx_u64)1 << 63;
    const int exponent = (int)(as_uint(value) >> 23 & 255) - 127;
#endif
    // The first of the digits is worth 2^exponent, so it belongs at bit 64 + exponent.
    const int up = exponent + 1;
    *fits &= exponent < most;
    if (exponent >= most || up <= -64) return make_fixed(0, 0);
    return with_sign(up > 0 ? make_fixed(digits << up, digits >> (64 - up)) : make_fixed(digits >> -up, 0),
                     value < 0);
}

// Where the row or column of an axis, or of the fourth, lies in a matrix with so many axes; or -1.
TX_FN int line_of(int index, int axes, bool reversed) {
    return index == 3 ? axes : index >= axes ? -1 : reversed ? axes - 1 - index : index;
}
