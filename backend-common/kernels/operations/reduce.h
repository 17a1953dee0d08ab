// What the mip filters share. FORMAT is the chain's, and the first DIMENSIONS axes shrink.
#define BOX 0
#define MINIMUM 1
#define MAXIMUM 2

// Sums of taps, and with ALPHA_WEIGHTED also of taps whose colour is multiplied by their alpha.
typedef struct {
    float4 plain, weighted;
} sums;

TX_FN sums no_sums() {
    const sums zero = {tx_all(-0.0f), tx_all(-0.0f)};
    return zero;
}

TX_FN sums sums_of(TX_SRGB_TABLE, uint4 code) {
    const float4 tap = tx_code_to_tap(tx_srgb, FORMAT, code);
    const sums one = {tap, tap * make_float4(tap.w, tap.w, tap.w, 1.0f)};
    return one;
}

// Rounded weights can add up to a little over 1, which must not take a mean of finite floats to infinity.
TX_FN float saturating_fma(float weight, float tap, float sum) {
    const float next = fma(weight, tap, sum), most = 0x1.fffffep127f;
    const bool can_overflow = TX_ENCODING(FORMAT) == TX_FLOAT && TX_BITS(FORMAT) == 32 && !EVEN;
    if (!can_overflow || !(fabs(next) > most && fabs(tap) <= most && fabs(sum) <= most)) return next;
    return next < 0.0f ? -most : most;
}

TX_FN float4 add_channels(float weight, float4 tap, float4 sum) {
    return make_float4(saturating_fma(weight, tap.x, sum.x), saturating_fma(weight, tap.y, sum.y),
                       saturating_fma(weight, tap.z, sum.z), saturating_fma(weight, tap.w, sum.w));
}

// A step of an ordered sum, for a weight that is not zero or a tap that is finite.
TX_FN sums add(float weight, sums part, sums total) {
    total.plain = add_channels(weight, part.plain, total.plain);
    total.weighted = add_channels(weight, part.weighted, total.weighted);
    return total;
}

TX_FN uint4 bytes_of(TX_SRGB_TABLE, sums total) {
    const float4 w = total.weighted;
    const float4 color = make_float4(tx_divide(w.x, w.w), tx_divide(w.y, w.w), tx_divide(w.z, w.w), w.w);
    return tx_pack(FORMAT,
                   tx_tap_to_code(tx_srgb, FORMAT, ALPHA_WEIGHTED && w.w != 0.0f ? color : total.plain));
}
