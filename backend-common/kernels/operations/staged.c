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

// The quarters come in the order that lets the cursor step from each to the next: across, deeper, and back.
cursor c = cursor_at(&m, corner + tx_local_id);
TX_ROLLED
for (int quarter = 0; quarter < 4; ++quarter) {
    const int3 id = corner + tx_local_id + tx_group_size * make_int3((quarter + 1) / 2 % 2, 0, quarter / 2);
    const mapped_point here = mapped_point_at(&m, &c, id, tx_all(0.0f));
    tx_store(to, id, tx_complete(FORMAT, sample_at(tx_env, &m, s, fits, here), 1.0f));
    TX_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        const tx_u64* ways = turns.at + 6 * axis;
        const tx_u64 low = quarter == 0 ? ways[0] : quarter == 1 ? ways[2] : ways[4];
        c.on[axis] = plus(c.on[axis], make_fixed(low, quarter == 0   ? ways[1]
                                                      : quarter == 1 ? ways[3]
                                                                     : ways[5]));
    }
}
