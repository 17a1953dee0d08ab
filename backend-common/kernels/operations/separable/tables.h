// The rows of each axis's matrix. `src/operations/separable/tables.rs` lays them out, and `Job` says where.

#define NO_AXIS 3
#define BORDER_TAP (-1)

// What all functions of a separable kernel need. A thread's part is one entry, from one channel on.
typedef struct {
    Job job;
    TX_GLOBAL const uint *x, *y, *z;
    int part, entry, channel;
} context;

TX_FN TX_GLOBAL const uint* table_of(const context* c, int axis) { return axis == 0 ? c->x : axis == 1 ? c->y : c->z; }

// A position with one coordinate changed.
TX_FN int3 with(int3 p, int axis, int value) {
    return make_int3(axis == 0 ? value : p.x, axis == 1 ? value : p.y, axis == 2 ? value : p.z);
}

// Number `i` of those that fill four words.
TX_FN REAL real_in(uint4 words, int i) {
#if DOUBLES
    return as_double((tx_u64)tx_component(words, 2 * i + 1) << 32 | tx_component(words, 2 * i));
#else
    return as_float(tx_component(words, i));
#endif
}

// A label's weight is a whole number.
typedef struct {
    int index;
    REAL weight;
    uint votes;
} tap;

// Tap `i` of a list that starts so many words into a table.
TX_FN tap tap_at(TX_GLOBAL const uint* table, int start, int i) {
#if DOUBLES
    const uint4 words = ((TX_GLOBAL const uint4*)(table + start))[i];
#else
    const uint2 pair = ((TX_GLOBAL const uint2*)(table + start))[i];
    const uint4 words = make_uint4(pair.x, pair.y, 0, 0);
#endif
    const tap found = {(int)words.x, real_in(words, 1), DOUBLES ? words.z : words.y};
    return found;
}

// The taps of one output, and what to add to their indices.
typedef struct {
    int first, end, shift;
} row;

// A steady row stands for those that follow it, each one texel further on.
TX_FN row row_of(const context* c, int axis, int output) {
    const int past = output - tx_component(c->job.steady, axis), repeats = tx_component(c->job.repeats, axis);
    const int skipped = clamp(past, 0, repeats);
    TX_GLOBAL const uint* starts = table_of(c, axis) + (output - skipped);
    const row found = {(int)starts[0], (int)starts[1], past > repeats ? 0 : skipped};
    return found;
}

TX_FN tap tap_of(const context* c, int axis, row taps, int i) {
    tap found = tap_at(table_of(c, axis), tx_component(c->job.taps, axis), i);
    found.index += taps.shift;
    return found;
}

// Where a texel of the reach is in the source. A reach can run off an axis's end and on at its start.
TX_FN int3 in_source(const context* c, int3 p) {
#if WRAPS
    const int3 columns = tx_xyz(c->job.columns);
    p -= columns - tx_xyz(c->job.first);
    p = make_int3(p.x < 0 ? p.x + columns.x : p.x, p.y < 0 ? p.y + columns.y : p.y, p.z < 0 ? p.z + columns.z : p.z);
    return min(p, tx_xyz(c->job.last));
#else
    return p + tx_xyz(c->job.first);
#endif
}

// Sets the part of a thread whose z counts through the slices of each, and returns its slice.
TX_FN int find_part(context* c, int z) {
    const int slices = c->job.slices;
    c->part = (uint)z / (uint)slices;
    c->entry = c->job.first_entry + (uint)c->part / (uint)c->job.parts;
    c->channel = c->job.first_channel + (uint)c->part % (uint)c->job.parts * LANES;
    return z - c->part * slices;
}
