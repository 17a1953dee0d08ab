TX_LOCAL uint4 staged_runs[MOST_RUNS];

// Each thread takes a texel in each quarter of its group's tile.
const int3 tile = tx_group_size * make_int3(2, 1, 2), corner = tx_group_id * tile;
MAP_FOR(m, 0, 0);
const cursor at_corner = cursor_at(&m, corner);
const tap_box s = tap_box_for(tx_env, staged_runs, &at_corner, reach.at);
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
    const site here = site_of(tx_env, &m, id);
    const tx_part part = tx_make_part(0, 0);
    source_taps taps;
    find_taps(TX_STATE_OF(from), &m, here, 0, make_int3(0), &taps);
    float4 value;
    bool settled;
    if (fits && holds(tx_env, s, &taps)) {
        value = staged_sample(tx_srgb, s, &taps);
        settled = TX_OF(from, tx_settle)(TX_STATE_OF(from), &value, true);
    } else {
        settled = TX_OF(from, tx_try_taps)(TX_SOURCE(from), part, &taps, &value);
    }
    if (!settled) {
        // Taps of its own keep the others out of the memory that a rolled loop needs.
        source_taps again;
        find_taps(TX_STATE_OF(from), &m, here, 0, make_int3(0), &again);
        value = TX_OF(from, tx_sample_taps)(TX_SOURCE(from), part, &again);
    }
    tx_store(to, id, tx_complete(FORMAT, value, 1.0f));
}
