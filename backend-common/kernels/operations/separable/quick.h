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
// The weights in four words, and how many of those a texel of a block has.
#define PER_VECTOR (DOUBLES ? 2 : 4)
#define VECTORS (ROWS / PER_VECTOR)

// ROWS outputs that follow one another along DOWN, in each of COLUMNS columns. Their taps overlap, so with BLENDS_DOWN
// each texel of a column is loaded once and added to all of them. Without it, the axis has no pass in this kernel.
TX_FN void march(ENDS, const near* n, const int3* columns, values sums[COLUMNS][ROWS]) {
    const int block = (uint)tx_component(columns[0], DOWN) / ROWS;
#if BLENDS_DOWN
    EACH_COLUMN EACH_ROW sums[k][r] = zeros();
    TX_GLOBAL const uint* table = table_of(c, DOWN);
    const int first = table[c->job.blocks + block], end = table[c->job.blocks + block + 1];
    TX_GLOBAL const int4* indices = (TX_GLOBAL const int4*)(table + c->job.block_indices);
    TX_GLOBAL const uint4* weights = (TX_GLOBAL const uint4*)(table + c->job.block_weights) + first * (4 * VECTORS);
    // Texels come in fours, whose loads are in flight together.
    TX_ROLLED
    for (int four = first; four < end; ++four, weights += 4 * VECTORS) {
        const int4 four_indices = indices[four];
        values terms[4][COLUMNS];
        TX_UNROLL
        for (int i = 0; i < 4; ++i) {
            const int index = tx_component(four_indices, i);
            EACH_COLUMN terms[i][k] = or_border(n, index, all_near(ends, n, with(columns[k], DOWN, loaded_at(index))));
        }
        TX_UNROLL
        for (int i = 0; i < 4 * VECTORS; ++i) {
            const uint4 words = weights[i];
            TX_UNROLL
            for (int j = 0; j < PER_VECTOR; ++j) {
                const int r = i % VECTORS * PER_VECTOR + j;
                EACH_COLUMN sums[k][r] = blended(real_in(words, j), terms[i / VECTORS][k], sums[k][r]);
            }
        }
    }
#else
    const int last = tx_component(c->job.size, DOWN) - 1;
    EACH_COLUMN EACH_ROW sums[k][r] = all_near(ends, n, with(columns[k], DOWN, min(block * ROWS + r, last)));
#endif
}

// Keeps the ROWS sums from `p` on that are outputs, unless one is not finite.
TX_FN bool keep_rows(TX_ENV, const context* c, TX_TYPE_OF(to) to, int3 p, const values* sums) {
    const int first = tx_component(p, DOWN), count = tx_component(c->job.size, DOWN) - first;
    bool finite = true;
    EACH_ROW finite &= is_finite(sums[r]);
    if (!finite) return false;
    EACH_ROW if (r < count) keep(tx_env, c, to, with(p, DOWN, first + r), finished(sums[r]));
    return true;
}

// Computes and keeps those outputs the plain way.
TX_FN void redo_rows(ENDS, TX_TYPE_OF(to) to, int3 p) {
    const int first = tx_component(p, DOWN), count = min(tx_component(c->job.size, DOWN) - first, ROWS);
    TX_ROLLED
    for (int r = 0; r < count; ++r)
        keep(tx_env, c, to, with(p, DOWN, first + r), all_passes(ends, with(p, DOWN, first + r)));
}

// The first output of a thread, which takes `job.span` blocks along DOWN.
TX_FN int3 first_output(context* c, int3 thread) {
    const int3 p = with(thread, 2, find_part(c, thread.z));
    return with(p, DOWN, tx_component(p, DOWN) * c->job.span * ROWS);
}
