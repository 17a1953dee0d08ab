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

// A step of an ordered sum, for a weight that is not zero or a tap that is finite.
TX_FN sums add(float weight, sums part, sums total) {
    total.plain = fma(tx_all(weight), part.plain, total.plain);
    total.weighted = fma(tx_all(weight), part.weighted, total.weighted);
    return total;
}

TX_FN uint4 bytes_of(TX_SRGB_TABLE, sums total) {
    const float4 w = total.weighted;
    const float4 color = make_float4(tx_divide(w.x, w.w), tx_divide(w.y, w.w), tx_divide(w.z, w.w), w.w);
    return tx_pack(FORMAT,
                   tx_tap_to_code(tx_srgb, FORMAT, ALPHA_WEIGHTED && w.w != 0.0f ? color : total.plain));
}
