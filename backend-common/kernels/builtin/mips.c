TX_LOCAL uint larger[LEVELS > 1 ? ROOM : 1];
TX_LOCAL uint smaller[LEVELS > 2 ? ROOM / 2 : 1];
#define TILE(k, words, level) tile_of(words, tx_group_id, strides.at[k], sizes.at[k], tx_size(level))

const int3 n = tx_size(from);
const float3 reciprocals = reciprocals_of(n);
const tile first = TILE(0, larger, level1);

#if WIDE
// A thread makes a run from two runs in each of the rows under it.
const int3 runs = first.size / make_int3(TX_RUN(FORMAT), 1, 1);
for (int index = tx_local_id.x; index < runs.x * runs.y * runs.z; index += tx_group_size.x) {
    const int3 run = first.origin / make_int3(TX_RUN(FORMAT), 1, 1) + nth(index, runs);
    uint4 under[1 << DIMENSIONS], made = make_uint4(0, 0, 0, 0);
    TX_UNROLL
    for (int c = 0; c < 1 << DIMENSIONS; ++c)
        under[c] = tx_load_run(from, run * make_int3(2, 2, DIMENSIONS > 2 ? 2 : 1) + make_int3(c & 1, c >> 1 & 1, c >> 2));
    TX_UNROLL
    for (int t = 0; t < TX_RUN(FORMAT); ++t) {
        const int3 p = make_int3(run.x * TX_RUN(FORMAT) + t, run.y, run.z);
        uint4 bytes;
#define RUN_OF(step) under[(2 * t + step.x) / TX_RUN(FORMAT) + 2 * step.y + 4 * step.z]
#define UNDER(position, step) tx_unpack(FORMAT, tx_from_run(FORMAT, RUN_OF(step), (2 * t + step.x) % TX_RUN(FORMAT)))
        REDUCE(bytes, p, n, reciprocals, UNDER)
        made |= tx_into_run(FORMAT, bytes, t);
        if (LEVELS > 1) keep(first, p, bytes);
    }
    tx_store_run(level1, run, made);
}
#else
for (int index = tx_local_id.x; index < first.size.x * first.size.y * first.size.z; index += tx_group_size.x) {
    const int3 p = first.origin + nth(index, first.size);
    uint4 bytes;
#define LOADED(position, step) tx_load_uint(from, position, 0)
    REDUCE(bytes, p, n, reciprocals, LOADED)
    tx_store_bytes(level1, p, bytes);
    if (LEVELS > 1) keep(first, p, bytes);
}
#endif

#if LEVELS > 1
reduce_tile(tx_env, first, tx_size(level1), level2, TILE(1, smaller, level2), LEVELS > 2);
#endif
#if LEVELS > 2
reduce_tile(tx_env, TILE(1, smaller, level2), tx_size(level2), level3, TILE(2, larger, level3), LEVELS > 3);
#endif
#if LEVELS > 3
reduce_tile(tx_env, TILE(2, larger, level3), tx_size(level3), level4, TILE(3, smaller, level4), LEVELS > 4);
#endif
#if LEVELS > 4
reduce_tile(tx_env, TILE(3, smaller, level4), tx_size(level4), level5, TILE(4, larger, level5), LEVELS > 5);
#endif
#if LEVELS > 5
reduce_tile(tx_env, TILE(4, larger, level5), tx_size(level5), level6, TILE(5, smaller, level6), false);
#endif
