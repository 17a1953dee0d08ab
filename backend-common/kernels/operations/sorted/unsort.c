if (!*scattered) return;

// One group takes a whole chunk, so that its results come through one cache.
const int thread = tx_local_id.x, chunk = tx_group_id.x;
float values[EACH][4] = {{0.0f}};
TX_UNROLL
for (int k = 0; k < EACH; ++k) {
    const int slot = tx_get(slots, make_int2(k * THREADS + thread, chunk));
    TX_UNROLL
    for (int c = 0; c < CHANNELS; ++c) values[k][c] = tx_get(planes, make_int3(slot, chunk, c));
}
TX_UNROLL
for (int k = 0; k < EACH; ++k)
    tx_store(to, place_of(points, chunk * CHUNK + k * THREADS + thread), TX_FLOAT4(values[k]));
