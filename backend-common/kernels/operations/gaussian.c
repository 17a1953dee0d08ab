const int3 n = tx_size(from);
const gaussian_taps across = gaussian_taps_at(tx_id.x, n.x, true, reach, exponent);
const gaussian_taps down = gaussian_taps_at(tx_id.y, n.y, DIMENSIONS > 1, reach, exponent);
const gaussian_taps deep = gaussian_taps_at(tx_id.z, n.z, DIMENSIONS > 2, reach, exponent);
const int3 base = tx_id * make_int3(2, 2, DIMENSIONS > 2 ? 2 : 1);

#define TAP(i) LOAD_INSIDE(clamp(base + make_int3(i, j, k), make_int3(0, 0, 0), n - 1))
#define ADD_TAP(i) add(weight(across, exponent, i), sums_of(tx_srgb, TAP(i)), line)

sums box = no_sums();
for (int k = deep.low; k <= deep.high; ++k) {
    sums plane = no_sums();
    for (int j = down.low; j <= down.high; ++j) {
        sums line = no_sums();
        for (int i = across.low; i <= across.high; ++i) {
            line = ADD_TAP(i);
#if TX_SHORT_LOOPS && DIMENSIONS > 2
            // The widest filter has 49 taps an axis. Two in each iteration make under 63,000 iterations in all.
            if (++i <= across.high) line = ADD_TAP(i);
#endif
        }
        plane = add(weight(down, exponent, j), line, plane);
    }
    box = add(weight(deep, exponent, k), plane, box);
}
tx_store_bytes(to, tx_id, bytes_of(tx_srgb, box));
