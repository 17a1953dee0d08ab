// The gradient by the source, for a map that is likely to be smooth. A group sums a tile of the target in
// local memory, in a window that just holds all its taps, and then adds each cell of that to memory once. The
// window counts taps before their address modes. If it would not fit, the taps go straight to memory.
//
// With TO_PLACES it writes the gradient by each point or displacement too, which shares the work of finding
// taps.
TX_LOCAL uint4 window[CELLS / 2];
TX_LOCAL int least[3], most[3];

// The low halves of all cells come first, so that neighbours lie in different banks.
TX_IN_LOCAL uint *lows = (TX_IN_LOCAL uint*)window, *highs = lows + CELLS;
const tx_state* s = TX_STATE_OF(from);
const int thread = tx_local_id.x;
const task own = task_of(tasks, tx_group_id);
const int3 size = tx_lengths(upstream), corner = own.id * make_int3(TILE_X, TILE_Y, TILE_Z);
const int entry = ENTRY_OF(corner, own.batch);
const int first_channel = upstream.lanes == 1 ? 0 : own.part * PART_CHANNELS;
const int end_channel = upstream.lanes == 1 ? 1 : min(first_channel + PART_CHANNELS, tx_channels(upstream));
const tx_strided values = tx_part_of(upstream, own.batch, 0);
const scale by = scale_of(cells, largest[EACH_ENTRY ? entry : 0], 1);
MAP_FOR(m, entry, own.batch);

#define IN_TILE(n) make_int3((n) % TILE_X, (n) / TILE_X % TILE_Y, (n) / (TILE_X * TILE_Y))
#define NTH(n) (corner + IN_TILE((uint)thread + (n) * THREADS))
#define NTH_INSIDE(n) min(NTH(n), size - 1)
#define FIRST_TAP(v, axis) ((axis) < AXES ? (v).taps.on[(axis) % AXES].first : 0)

TX_UNROLL
for (int i = 0; i < CELLS / 2; i += THREADS)
    if (i + THREADS <= CELLS / 2 || i + thread < CELLS / 2) window[i + thread] = make_uint4(0, 0, 0, 0);
if (thread < 3) least[thread] = 2147483647, most[thread] = -2147483647;
tx_barrier();

visit visits[SPAN];
REAL given[SPAN];
int3 low = make_int3(2147483647), high = make_int3(-2147483647);
TX_UNROLL
for (int n = 0; n < SPAN; ++n) {
    given[n] = IN_REAL(tx_read)(values, NTH_INSIDE(n), first_channel);
    const sample here = sample_of(tx_env, &m, NTH_INSIDE(n), size, entry, 0.0f);
    find_visit(tx_env, &here, 0, &visits[n]);
    if (!tx_within(NTH(n), size)) visits[n].share = 0;
    const int3 first = make_int3(FIRST_TAP(visits[n], 0), FIRST_TAP(visits[n], 1), FIRST_TAP(visits[n], 2));
    if (visits[n].share != 0) low = min(low, first), high = max(high, first);
#if TO_PLACES
    COORDINATE gradient[3] = {0, 0, 0};
    add_slopes(tx_env, &visits[n], values, NTH_INSIDE(n), gains.at, gradient);
    if (tx_within(NTH(n), size)) put_place(tx_part_of(to, own.batch, 0), NTH(n), gradient, field_scale);
#endif
}
TX_UNROLL
for (int axis = 0; axis < AXES; ++axis) {
    tx_local_min(&least[axis], tx_component(low, axis));
    tx_local_max(&most[axis], tx_component(high, axis));
}
tx_barrier();

int starts[3] = {0, 0, 0}, sides[3] = {1, 1, 1};
TX_UNROLL
for (int axis = 0; axis < AXES; ++axis) {
    starts[axis] = least[axis];
    sides[axis] = (int)min((uint)most[axis] - (uint)least[axis], (uint)CELLS) + MOST_TAPS;
}
const int plane = sides[0] * sides[1];
const bool fits = least[0] <= most[0] && min(plane, CELLS + 1) * sides[2] <= CELLS;
const int count = fits ? plane * sides[2] : 0;

// Whether some of this thread's values must still go straight to memory.
bool is_left = !fits;
const float per_row = tx_fast_divide(1.0f, (float)sides[0]), per_plane = tx_fast_divide(1.0f, (float)plane);
TX_ROLLED
for (int channel = first_channel; channel < end_channel; ++channel) {
    TX_UNROLL
    for (int n = 0; n < SPAN; ++n) {
        const visit* v = &visits[n];
        is_left |= !tx_is_finite(given[n]);
        if (!fits || v->share == 0 || given[n] == 0 || !tx_is_finite(given[n])) continue;
        const REAL value = scaled(given[n], by) * v->share;
        const int first = FIRST_TAP(*v, 0) - starts[0] + (FIRST_TAP(*v, 1) - starts[1]) * sides[0] +
                          (FIRST_TAP(*v, 2) - starts[2]) * plane;
        FOR_TAPS (i, j, k) {
            TX_IN_LOCAL uint* cell = lows + first + j * sides[0] + k * plane + i;
            const REAL term = TX_OF(from, tx_weight_of)(&v->taps, i, j, k) * value;
            tx_add_halves(cell, cell + CELLS, tx_term(term));
        }
    }
    // The next channel's values arrive while this one's cells leave.
    TX_UNROLL
    for (int n = 0; n < SPAN; ++n)
        if (channel + 1 < end_channel) given[n] = IN_REAL(tx_read)(values, NTH_INSIDE(n), channel + 1);
    tx_barrier();

    const tx_level level = visits[0].level;
    TX_GLOBAL tx_i64* image = cells_in(tx_env, sums, cells, &visits[0], channel);
    TX_ROLLED
    for (int cell = thread; cell < count; cell += THREADS) {
        const tx_i64 sum = (tx_i64)((tx_u64)highs[cell] << 32 | lows[cell]);
        if (sum == 0) continue;
        if (upstream.lanes > 1) lows[cell] = highs[cell] = 0;
        // These quotients are far too small for floats to round them wrongly.
        const int z = AXES > 2 ? (int)(((float)cell + 0.5f) * per_plane) : 0, rest = cell - z * plane;
        const int y = AXES > 1 ? (int)(((float)rest + 0.5f) * per_row) : 0;
        const int3 tap = make_int3(rest - y * sides[0], y, z) + TX_INT3(starts);
        if (!TX_OF(from, tx_is_border)(s, level, tap))
            tx_add_term(image + cell_at(size_of(level), TX_OF(from, tx_texel)(s, level, tap)), sum);
    }
    if (upstream.lanes > 1) tx_barrier();
}

TX_ROLLED
for (int n = 0; is_left && n < SPAN; ++n) {
    if (!tx_within(NTH(n), size)) continue;
    const sample here = sample_of(tx_env, &m, NTH(n), size, entry, 0.0f);
    visit v;
    find_visit(tx_env, &here, 0, &v);
    TX_ROLLED
    for (int channel = first_channel; channel < end_channel; ++channel) {
        const REAL value = IN_REAL(tx_read)(values, NTH(n), channel);
        if (!fits || !tx_is_finite(value)) splat(cells_in(tx_env, sums, cells, &v, channel), &v, value, by);
    }
}
