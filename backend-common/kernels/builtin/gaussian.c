const int3 n = tx_size(from);
const bell across = bell_at(tx_id.x, n.x, true, reach, exponent);
const bell down = bell_at(tx_id.y, n.y, DIMENSIONS > 1, reach, exponent);
const bell deep = bell_at(tx_id.z, n.z, DIMENSIONS > 2, reach, exponent);
const int3 base = tx_id * make_int3(2, 2, DIMENSIONS > 2 ? 2 : 1);

sums box = no_sums();
for (int k = deep.low; k <= deep.high; ++k) {
    sums plane = no_sums();
    for (int j = down.low; j <= down.high; ++j) {
        sums line = no_sums();
        for (int i = across.low; i <= across.high; ++i) {
            const int3 tap = clamp(base + make_int3(i, j, k), make_int3(0, 0, 0), n - 1);
            line = add(weight(across, exponent, i), sums_of(tx_srgb, tx_load_uint(from, tap, 0)), line);
        }
        plane = add(weight(down, exponent, j), line, plane);
    }
    box = add(weight(deep, exponent, k), plane, box);
}
tx_store_bytes(to, tx_id, bytes_of(tx_srgb, box));
