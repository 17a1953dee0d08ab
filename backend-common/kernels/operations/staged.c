TX_LOCAL uint4 staged_runs[MOST_RUNS];

// Each thread takes a texel in each quarter of its group's tile.
const int3 tile = tx_group_size * make_int3(2, 1, 2), corner = tx_group_id * tile;
const tap_box s = tap_box_for(tx_env, staged_runs, matrix, convert_float3(corner + origin) + 0.5f,
                          convert_float3(corner + origin + tile - 1) + 0.5f);
const bool fits = s.size.x * s.size.y * s.size.z <= MOST_RUNS && !IS_BORDER(s.first) && !IS_BORDER(s.last);

const int columns = fits ? s.size.x * s.size.y : 0;
for (int column = tx_local_index; column < columns; column += tx_group_threads) {
    const int y = (int)tx_fast_divide((float)column + 0.5f, (float)s.size.x), x = column - y * s.size.x;
    TX_ROLLED
    for (int z = 0; z < s.size.z; z += BATCH) {
        uint4 runs[BATCH];
        TX_UNROLL
        for (int k = 0; k < BATCH; ++k)
            if (z + k < s.size.z) runs[k] = run_of_taps(tx_env, from, s.first + make_int3(x * RUN, y, z + k));
        TX_UNROLL
        for (int k = 0; k < BATCH; ++k)
            if (z + k < s.size.z) staged_runs[column + columns * (z + k)] = runs[k];
    }
}
tx_barrier();

TX_ROLLED
for (int quarter = 0; quarter < 4; ++quarter) {
    const int3 id = corner + tx_local_id + tx_group_size * make_int3(quarter % 2, 0, quarter / 2);
    const float3 p = moved(matrix, convert_float3(id + origin) + 0.5f);
    tx_store(to, id, fits ? staged_sample(tx_srgb, s, p) : tx_sample(from, tx_point(from, p, 0.0f)));
}
