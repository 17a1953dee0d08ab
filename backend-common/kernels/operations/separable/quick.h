// Sums with their weights in registers, padded with zeros so that nothing branches.
//
// Such a sum has the bits of the one in `sums.h` whenever it is finite. If it is not, a term of weight 0 may be to
// blame, or an overflow, so the output is computed again there.

// The first three passes have at most TAPS_0, TAPS_1 and TAPS_2 taps. One with 0 is not made here.
#define MOST_TAPS 4

typedef struct {
    int indices[3][MOST_TAPS];
    REAL weights[3][MOST_TAPS];
    values border;
} near;

TX_FN void find_taps(const context* c, near* n, int pass, int axis, int count, int3 p) {
    if (count == 0) return;
    const row taps = row_of(c, axis, tx_component(p, axis));
    TX_UNROLL
    for (int i = 0; i < MOST_TAPS; ++i) {
        if (i >= count) continue;
        // The table ends in taps that are never used, so this stays inside.
        const tap t = tap_of(c, axis, taps, taps.first + i);
        const bool there = taps.first + i < taps.end;
        n->indices[pass][i] = there ? t.index : i > 0 ? n->indices[pass][i - 1] : 0;
        n->weights[pass][i] = there ? t.weight : 0;
    }
}

// Its positions along the axes of those passes are all that `p` needs.
TX_FN near near_of(const context* c, int3 p) {
    near n;
    find_taps(c, &n, 0, AXIS_0, TAPS_0, p);
    find_taps(c, &n, 1, AXIS_1, TAPS_1, p);
    find_taps(c, &n, 2, AXIS_2, TAPS_2, p);
    n.border = border_of(c);
    return n;
}

// The index to load at for a tap, and then the value that it stands for.
TX_FN int loaded_at(int index) { return BORDERS ? max(index, 0) : index; }

TX_FN values or_border(const near* n, int index, values loaded) {
    EACH_VALUE loaded.at[v] = BORDERS && index == BORDER_TAP ? n->border.at[v] : loaded.at[v];
    return loaded;
}

TX_FN values no_pass(ENDS, const near* n, int3 p) { return load(ends, p); }

#define NEAR_PASS(name, before, pass, axis, count)                                               \
    TX_FN values name(ENDS, const near* n, int3 p) {                                             \
        if (count == 0) return before(ends, n, p);                                               \
        values sum = zeros();                                                                    \
        TX_UNROLL                                                                                \
        for (int i = 0; i < count; ++i) {                                                        \
            const int index = n->indices[pass][i];                                               \
            const values term = or_border(n, index, before(ends, n, with(p, axis, loaded_at(index)))); \
            sum = blended(n->weights[pass][i], term, sum);                                       \
        }                                                                                        \
        return sum;                                                                              \
    }

// clang-format off
NEAR_PASS(first_near, no_pass, 0, AXIS_0, TAPS_0)
NEAR_PASS(second_near, first_near, 1, AXIS_1, TAPS_1)
NEAR_PASS(all_near, second_near, 2, AXIS_2, TAPS_2)
// clang-format on

#define EACH_ROW TX_UNROLL for (int r = 0; r < ROWS; ++r)
#define EACH_COLUMN TX_UNROLL for (int k = 0; k < COLUMNS; ++k)
#define PER_VECTOR ((int)(16 / sizeof(REAL)))

// ROWS outputs that follow one another along DOWN, in each of COLUMNS columns. Their taps overlap, so with BLENDS_DOWN
// each texel of a column is loaded once and added to all of them. Without it, the axis has no pass in this kernel.
TX_FN void march(ENDS, const near* n, const int3* columns, int block, values sums[COLUMNS][ROWS]) {
#if BLENDS_DOWN
    EACH_COLUMN EACH_ROW sums[k][r] = zeros();
    TX_GLOBAL const uint* table = table_of(c, DOWN);
    const int first = table[c->job.blocks + block], end = table[c->job.blocks + block + 1];
    TX_GLOBAL const int* indices = (TX_GLOBAL const int*)table + c->job.block_indices;
    TX_GLOBAL const uint4* weights = (TX_GLOBAL const uint4*)(table + c->job.block_weights);
#pragma unroll 4
    for (int i = first; i < end; ++i) {
        const int index = indices[i];
        values terms[COLUMNS];
        EACH_COLUMN terms[k] = or_border(n, index, all_near(ends, n, with(columns[k], DOWN, loaded_at(index))));
        EACH_ROW {
            const REAL weight = real_in(weights[i * (ROWS / PER_VECTOR) + r / PER_VECTOR], r % PER_VECTOR);
            EACH_COLUMN sums[k][r] = blended(weight, terms[k], sums[k][r]);
        }
    }
#else
    const int last = tx_component(c->job.size, DOWN) - 1;
    EACH_COLUMN EACH_ROW sums[k][r] = all_near(ends, n, with(columns[k], DOWN, min(block * ROWS + r, last)));
#endif
}

// Keeps the ROWS sums from `p` on that are outputs.
TX_FN void keep_rows(ENDS, TX_TYPE_OF(to) to, int3 p, const values* sums) {
    const int first = tx_component(p, DOWN), count = tx_component(c->job.size, DOWN) - first;
    uint doubtful = 0;
    EACH_ROW {
        if (r >= count) continue;
        if (is_finite(sums[r]))
            keep(tx_env, c, to, with(p, DOWN, first + r), finished(sums[r]));
        else
            doubtful |= 1u << r;
    }
    TX_ROLLED
    for (p = with(p, DOWN, first); doubtful != 0; doubtful >>= 1, p = with(p, DOWN, tx_component(p, DOWN) + 1))
        if (doubtful & 1) keep(tx_env, c, to, p, all_passes(ends, p));
}

// The number of a thread's block, and the block's first output. Along DOWN, the threads count blocks.
TX_FN int3 block_start(context* c, int3 thread, int* block) {
    const int slices = DOWN == 2 ? (c->job.size.z + ROWS - 1) / ROWS : c->job.size.z;
    const int3 p = with(thread, 2, find_part(c, thread.z, slices));
    *block = tx_component(p, DOWN);
    return with(p, DOWN, *block * ROWS);
}
