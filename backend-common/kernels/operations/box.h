// The taps and weights of the box, minimum and maximum filters. With EVEN, no size is odd, or 1.

// Whether a mean is summed in integers, because floats could round it wrongly.
#define EXACT_MEAN \
    (FILTER == BOX && !ALPHA_WEIGHTED && TX_IS_INTEGER(FORMAT) && !(EVEN && TX_BITS(FORMAT) <= 16))
#define DENORMAL_TAPS (tx_has_denormal_taps(FORMAT) && !ALPHA_WEIGHTED && DIMENSIONS > 1)
// A finite tap of weight zero changes no sum, and without branches neighbours share their decoded taps.
#define TAKES(i, taps) \
    (i < taps.count || (UNROLLED && FILTER == BOX && !EXACT_MEAN && TX_ENCODING(FORMAT) != TX_FLOAT))
// The source index of tap `i`, or of the last if there are fewer.
#define NTH(i, taps) (taps.first + (EVEN ? i : min(i, taps.count - 1)))

// The taps of an output texel along one axis. Their weights are `parts` over `whole`.
typedef struct {
    int first, count;
    int3 parts;
    int whole;
    float step;
} box_taps;

TX_FN box_taps box_taps_at(int i, int n, float reciprocal, int axis) {
    const bool shrinks = axis < DIMENSIONS, single = !shrinks || (!EVEN && n == 1), even = EVEN || n % 2 == 0;
    box_taps s;
    s.first = shrinks ? 2 * i : i;
    s.count = single ? 1 : even ? 2 : 3;
    s.parts = single || even ? make_int3(1, !single, 0) : make_int3(n / 2 - i, n / 2, i + 1);
    s.whole = single ? 1 : even ? 2 : n;
    s.step = (single ? 1.0f : even ? 0.5f : reciprocal) * tx_denormal_scale(DENORMAL_TAPS, axis);
    return s;
}

TX_FN float weight(box_taps s, int i) { return (float)tx_component(s.parts, i) * s.step; }

TX_FN sums box_tap(TX_SRGB_TABLE, uint4 code) {
    sums tap = sums_of(tx_srgb, code);
    if (DENORMAL_TAPS) tap.plain = tx_as_floats(code);
    return tap;
}

// A mean of unorm codes needs no saturating.
TX_FN uint4 box_bytes(TX_SRGB_TABLE, sums box) {
    return DENORMAL_TAPS ? tx_pack(FORMAT, tx_as_bits(box.plain + TX_MAGIC)) : bytes_of(tx_srgb, box);
}

TX_FN uint extreme(uint best, uint code, bool is_first) {
    if (TX_ENCODING(FORMAT) == TX_SNORM) code = max((int)code, -(int)tx_top_code(FORMAT));
    const uint a = FILTER == MINIMUM ? code : best, b = FILTER == MINIMUM ? best : code;
    const bool replaces = TX_ENCODING(FORMAT) == TX_FLOAT
                              ? as_float(a) < as_float(b) || as_float(best) != as_float(best)
                          : TX_IS_SIGNED(FORMAT) ? (int)a < (int)b
                                                 : a < b;
    return is_first || replaces ? code : best;
}

TX_FN uint4 extremes(uint4 best, uint4 code, bool is_first) {
    return make_uint4(extreme(best.x, code.x, is_first), extreme(best.y, code.y, is_first),
                      extreme(best.z, code.z, is_first), extreme(best.w, code.w, is_first));
}
