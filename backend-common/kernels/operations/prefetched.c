// A linear warp that first fetches from each cell of the source under its tile; see `prefetched.rs`.
const int3 lanes = make_int3(GROUP_X / QUAD_ROWS, GROUP_Y * QUAD_ROWS, GROUP_Z);
const int3 span = make_int3(SPAN_X, SPAN_Y, SPAN_Z);
const int3 tile = lanes * span * make_int3(ROUNDS_X, ROUNDS_Y, ROUNDS_Z);
#define THREADS (GROUP_X * GROUP_Y * GROUP_Z)
#define SPAN (SPAN_X * SPAN_Y * SPAN_Z)
#define NTH(i, X, Y) make_int3((i) % X, (i) / X % Y, (i) / (X * Y))

TX_ROLLED
for (int step = 0; step < STEPS; ++step) {
    const int3 own = on_rows(tx_local_id, QUAD_ROWS);
    const int3 lane = make_int3(kept_here(own.x), kept_here(own.y), kept_here(own.z));
    const int3 corner = tile * make_int3(tx_group_id.x, tx_group_id.y, tx_group_id.z * STEPS + step);
    const float3 middle = moved(matrix, convert_float3(corner + origin) + 0.5f * convert_float3(tile));
    const float3 first_cell = (floor(fma(middle - reach, per_cell, make_float3(0.5f))) + 0.5f) * cell;

    // Of the box of cells around the tile, each that lies under it and not under the last is fetched from
    // once.
    float touched[2] = {0.0f, 0.0f};
    const float thread = tx_local_id.x + GROUP_X * (tx_local_id.y + GROUP_Y * tx_local_id.z);
    TX_ROLLED
    for (float start = thread; start < cells.z; start += 2 * THREADS) {
        TX_UNROLL
        for (int k = 0; k < 2; ++k) {
            const float i = start + k * THREADS;
            if (k > 0 && i >= cells.z) break;
            const float row = floor((i + 0.5f) * per_cells.x), slice = floor((row + 0.5f) * per_cells.y);
            const float3 nth = make_float3(fma(-row, cells.x, i), fma(-slice, cells.y, row), slice);
            const float3 p = fma(nth, cell, first_cell), in_tile = moved(to_tile, p - middle);
            const bool under = fmax(fabs(in_tile.x), fmax(fabs(in_tile.y), fabs(in_tile.z))) < 1.0f;
            if (under && (step == 0 || in_tile.z > shared_depth))
                touched[k] = tx_sample(from, tx_point(from, p, 0.0f)).x;
        }
    }
    if (step == 0) tx_barrier();

    TX_ROLLED
    for (int round = 0; round < ROUNDS_X * ROUNDS_Y * ROUNDS_Z; ++round) {
        const int3 first = corner + (NTH(round, ROUNDS_X, ROUNDS_Y) * lanes + lane) * span;
        float4 results[SPAN];
        TX_UNROLL
        for (int i = 0; i < SPAN; ++i) {
            const float3 p = moved(matrix, convert_float3(first + NTH(i, SPAN_X, SPAN_Y) + origin) + 0.5f);
            results[i] = tx_sample(from, tx_point(from, p, 0.0f));
        }
#if SPAN_X == 1
        TX_UNROLL
        for (int i = 0; i < SPAN; ++i) tx_store(to, first + NTH(i, SPAN_X, SPAN_Y), results[i]);
#else
        uint4 run = make_uint4(0, 0, 0, 0);
        TX_UNROLL
        for (int i = 0; i < SPAN; ++i)
            run |= tx_into_run(TARGET, tx_pack(TARGET, tx_encode(tx_srgb, TARGET, results[i])), i);
        tx_store_run(to, make_int3((uint)first.x / SPAN, first.y, first.z), run);
#endif
    }

    // The compiler would drop fetches that nothing uses, and cannot tell that this store is always outside.
    if (touched[0] + touched[1] == 0x1p100f) tx_store(to, -2, 0.0f);
}
