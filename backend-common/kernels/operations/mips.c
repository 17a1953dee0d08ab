// The tiles of successive levels take turns in these two.
TX_LOCAL uint larger[TILE_WORDS];
TX_LOCAL uint smaller[TILE_WORDS / 2];

const int3 n = tx_size(from);
const float3 reciprocals = reciprocals_of(n);
const tile first = tile_of(larger, tx_group_id, stride, n, 1, levels);

#if TX_CUDA && TX_ENCODING(FORMAT) == TX_SRGB && IN_RUNS
// Scattered reads of the sRGB tables are quicker from local memory, where only CUDA can point them.
TX_LOCAL float tables[512];
for (int i = tx_local_id.x; i < 512; i += tx_group_size.x) tables[i] = tx_srgb[i];
tx_srgb = tables;
tx_barrier();
#endif

#if IN_RUNS
// Sizes are even. A thread makes a run (16 bytes of a row) from two runs in each source row under it.
#define RUN TX_RUN(FORMAT)
const int3 runs = first.size / make_int3(RUN, 1, 1);
for (int index = tx_local_id.x; index < texels_in(runs); index += tx_group_size.x) {
    const int3 run = first.origin / make_int3(RUN, 1, 1) + position_of(index, runs);
    uint4 under[1 << DIMENSIONS], made = make_uint4(0, 0, 0, 0);
    TX_UNROLL
    for (int c = 0; c < 1 << DIMENSIONS; ++c)
        under[c] = tx_load_run(from, run * make_int3(2, 2, DIMENSIONS > 2 ? 2 : 1) + corner(c));
    TX_UNROLL
    for (int t = 0; t < RUN; ++t) {
        const int3 p = make_int3(run.x * RUN + t, run.y, run.z);
        uint4 bytes;
#define RUN_UNDER(step) under[(2 * t + step.x) / RUN + 2 * step.y + 4 * step.z]
#define UNDER(position, step) tx_from_run(FORMAT, RUN_UNDER(step), (2 * t + step.x) % RUN)
        REDUCE_BYTES(bytes, p, n, reciprocals, UNDER)
        made |= tx_into_run(FORMAT, bytes, t);
        store_in_tile(first, p, bytes);
    }
    tx_store_run(level1, run, made);
}
#else
for (int index = tx_local_id.x; index < texels_in(first.size); index += tx_group_size.x) {
    const int3 p = first.origin + position_of(index, first.size);
    uint4 bytes;
#define LOADED(position, step) LOAD_INSIDE(position)
    REDUCE_CODES(bytes, p, n, reciprocals, AS_IS, LOADED)
    tx_store_bytes(level1, p, bytes);
    store_in_tile(first, p, bytes);
}
#endif

tile before = first;
TX_ROLLED
for (int level = 2; level <= levels; ++level) {
    tx_barrier();
    // Tiles only shrink, so a thread that had no texel of the last has none of this one.
    if (tx_local_id.x >= texels_in(before.size)) continue;
    const tile made = tile_of(level % 2 == 0 ? smaller : larger, tx_group_id, stride, n, level, levels);
    const int3 size = halved(n, level - 1);
    const float3 steps = reciprocals_of(size);
    // The levels are bound one after another, so their slots count up.
    const tx_output output = {level1.slot + level - 1};
    for (int index = tx_local_id.x; index < texels_in(made.size); index += tx_group_size.x) {
        const int3 p = made.origin + position_of(index, made.size);
        uint4 bytes;
#define FROM_TILE(position, step) load_from_tile(before, position)
        REDUCE_BYTES(bytes, p, size, steps, FROM_TILE)
        tx_store_bytes(output, p, bytes);
        store_in_tile(made, p, bytes);
    }
    before = made;
}
