// Numbers with 64 bits on each side of the point, in which an affine map finds its positions. Their sums are
// exact, so stepping from texel to texel gives the bits that a product would.

typedef struct {
    tx_u64 low;
    tx_i64 high;
} fixed;

// A matrix in memory is 64-bit words: twelve such numbers, its rows as floats, and two flags. These are where
// the parts start, and their end.
#define ROWS_WORD 24
#define EXACT_WORD 40
#define TAME_WORD 41
#define MATRIX_WORDS 42

TX_FN fixed make_fixed(tx_u64 low, tx_u64 high) {
    const fixed value = {low, (tx_i64)high};
    return value;
}

TX_FN fixed plus(fixed a, fixed b) {
    fixed sum;
#if TX_TAKES_PTX
    asm("add.cc.u64 %0, %2, %4; addc.u64 %1, %3, %5;"
        : "=l"(sum.low), "=l"(sum.high)
        : "l"(a.low), "l"(a.high), "l"(b.low), "l"(b.high));
#else
    sum = make_fixed(a.low + b.low, (tx_u64)a.high + (tx_u64)b.high + (a.low + b.low < a.low));
#endif
    return sum;
}

// `a` times `n`, plus `c`.
TX_FN fixed times_plus(fixed a, uint n, fixed c) {
#if TX_TAKES_PTX
    asm("{ .reg .u32 a<4>, c<4>;"
        "mov.b64 {a0, a1}, %2; mov.b64 {a2, a3}, %3; mov.b64 {c0, c1}, %0; mov.b64 {c2, c3}, %1;"
        "mad.lo.cc.u32 c0, a0, %4, c0; madc.hi.cc.u32 c1, a0, %4, c1;"
        "madc.lo.cc.u32 c2, a2, %4, c2; madc.hi.u32 c3, a2, %4, c3;"
        "mad.lo.cc.u32 c1, a1, %4, c1; madc.hi.cc.u32 c2, a1, %4, c2; madc.lo.u32 c3, a3, %4, c3;"
        "mov.b64 %0, {c0, c1}; mov.b64 %1, {c2, c3}; }"
        : "+l"(c.low), "+l"(c.high)
        : "l"(a.low), "l"(a.high), "r"(n));
    return c;
#else
    const tx_u64 first = (tx_u64)(uint)a.low * n, second = (a.low >> 32) * n + (first >> 32);
    return plus(make_fixed(second << 32 | (uint)first, (tx_u64)a.high * n + (second >> 32)), c);
#endif
}

// What to add to an index for `position_of_fixed`: the way to the filter's knots, and in floats half a last
// place.
TX_FN fixed bias_of_fixed(bool on_edges) {
    return make_fixed((tx_u64)on_edges << 63 | (tx_u64)(sizeof(COORDINATE) == 4) << 39, 0);
}

// The position of a biased index. A `tame` one is known to be within the limit of coordinates.
//
// The matrix was rounded to doubles, so a position a hair from a centre or an edge is put on it.
TX_FN POSITION position_of_fixed(fixed index, bool tame) {
    const tx_i64 limit = (tx_i64)TX_COORDINATE_LIMIT, hair = (tx_i64)1 << 36;
    const tx_i64 from_half = (tx_i64)(index.low << 1) >> 1;
    if (sizeof(COORDINATE) == 8 && from_half > -hair && from_half < hair)
        index = plus(index, make_fixed(-from_half, -from_half >> 63));
    const tx_i64 texel = tame                  ? index.high
                         : index.high < -limit ? -limit
                         : index.high > limit  ? limit
                                               : index.high;
    const COORDINATE fraction = sizeof(COORDINATE) == 4 ? (COORDINATE)(uint)(index.low >> 40) * 0x1p-24f
                                                        : (COORDINATE)(tx_i64)(index.low >> 11) * 0x1p-53f;
    return tx_make_position((int)texel, fraction);
}
