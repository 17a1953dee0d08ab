const int3 tile = tx_group_size * make_int3(1, ROUNDS * SPAN_Y, SPAN_Z), corner = tx_group_id * tile;
const float3 middle = moved(matrix, convert_float3(corner + origin) + 0.5f * convert_float3(tile));
const float3 cell = make_float3(CELL_X, CELL_Y, CELL_Z);
const float3 first_cell = (floor((middle - reach) / cell + 0.5f) + 0.5f) * cell;

// Of the box of cells around the tile, each that lies under it is fetched from once.
float touched = 0.0f;
TX_ROLLED
for (int start = 0; start < cells.x * cells.y * cells.z; start += BATCH * tx_group_threads) {
    float values[BATCH];
    TX_UNROLL
    for (int k = 0; k < BATCH; ++k) {
        const float i = (float)(start + tx_local_index + k * tx_group_threads);
        const float row = floor(tx_fast_divide(i + 0.5f, cells.x));
        const float slice = floor(tx_fast_divide(row + 0.5f, cells.y));
        const float3 p = first_cell + make_float3(i - row * cells.x, row - slice * cells.y, slice) * cell;
        const float3 apart = fabs(moved(to_tile, p - middle));
        const bool under = slice < cells.z && fmax(apart.x, fmax(apart.y, apart.z)) < 1.0f;
        values[k] = under ? tx_sample(from, tx_point(from, p, 0.0f)).x : 0.0f;
    }
    TX_UNROLL
    for (int k = 0; k < BATCH; ++k) touched += values[k];
}

// The compiler would drop fetches that nothing uses. If this ever stores, the thread overwrites it below.
const int3 first = corner + tx_local_id * make_int3(1, SPAN_Y, SPAN_Z);
if (touched == 0x1p100f) tx_store(to, first, tx_all(touched));
tx_barrier();

#define NTH(i) (first + make_int3(0, round * SPAN_Y * tx_group_size.y + (i) / SPAN_Z, (i) % SPAN_Z))
TX_ROLLED
for (int round = 0; round < ROUNDS; ++round) {
    float4 results[SPAN_Y * SPAN_Z];
    TX_UNROLL
    for (int i = 0; i < SPAN_Y * SPAN_Z; ++i) {
        const float3 p = moved(matrix, convert_float3(NTH(i) + origin) + 0.5f);
        results[i] = tx_sample(from, tx_point(from, p, 0.0f));
    }
    TX_UNROLL
    for (int i = 0; i < SPAN_Y * SPAN_Z; ++i) tx_store(to, NTH(i), results[i]);
}
