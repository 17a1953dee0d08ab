TX_LOCAL uint larger[ROOM];
TX_LOCAL uint smaller[ROOM / 2];

const int3 n = tx_size(from);
const float3 reciprocals = reciprocals_of(n);
const tile first = tile_of(larger, tx_group_id, stride, n, 1, levels);

#if WIDE
// A thread makes a run from two runs in each of the rows under it.
const int3 runs = first.size / make_int3(TX_RUN(FORMAT), 1, 1);
for (int index = tx_local_id.x; index < texels_in(runs); index += tx_group_size.x) {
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
        if (levels > 1) keep(first, p, bytes);
    }
    tx_store_run(level1, run, made);
}
#else
for (int index = tx_local_id.x; index < texels_in(first.size); index += tx_group_size.x) {
    const int3 p = first.origin + nth(index, first.size);
    uint4 bytes;
#define LOADED(position, step) tx_load_uint(from, position, 0)
    REDUCE(bytes, p, n, reciprocals, LOADED)
    tx_store_bytes(level1, p, bytes);
    if (levels > 1) keep(first, p, bytes);
}
#endif

tile before = first;
TX_ROLLED
for (int level = 2; level <= levels; ++level) {
    const tile made = tile_of(level % 2 == 0 ? smaller : larger, tx_group_id, stride, n, level, levels);
    const int3 size = halved(n, level - 1);
    const float3 steps = reciprocals_of(size);
    // The levels are bound one after another, so their slots count up.
    const tx_output output = {level1.slot + level - 1};
    tx_barrier();
    for (int index = tx_local_id.x; index < texels_in(made.size); index += tx_group_size.x) {
        const int3 p = made.origin + nth(index, made.size);
        uint4 bytes;
#define KEPT(position, step) kept_code(before, position)
        REDUCE(bytes, p, size, steps, KEPT)
        tx_store_bytes(output, p, bytes);
        keep(made, p, bytes);
    }
    before = made;
}
