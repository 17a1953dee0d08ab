// The values that a separable kernel blends, where it loads and stores them, and the sums that define its result.
//
// A kernel makes the passes along AXIS_0, AXIS_1 and AXIS_2 in that order; the last two may be NO_AXIS. It reads the
// source or what an earlier kernel left in scratch memory, and writes the target or scratch for a later one.

// What ALPHA can be: see `Alpha` in core.
#define PLAIN 0
#define STRAIGHT 1
#define MULTIPLY 2
#define DIVIDE 3

// A thread's LANES channels. With straight alpha, the plain colour follows them.
#define VALUES (ALPHA == STRAIGHT ? 2 * LANES - 1 : LANES)
#define EACH_VALUE TX_UNROLL for (int v = 0; v < VALUES; ++v)

typedef struct {
    REAL at[VALUES];
} values;

TX_FN values zeros(void) {
    values sum;
    EACH_VALUE sum.at[v] = 0;
    return sum;
}

TX_FN values blended(REAL weight, values term, values sum) {
    EACH_VALUE sum.at[v] = fma(weight, term.at[v], sum.at[v]);
    return sum;
}

// Adding 0 leaves one kind of zero, whether or not terms of weight 0 were added.
TX_FN values finished(values sum) {
    EACH_VALUE sum.at[v] += 0;
    return sum;
}

TX_FN bool is_finite(values sum) {
    bool finite = true;
    EACH_VALUE finite &= tx_is_finite(sum.at[v]);
    return finite;
}

TX_FN values values_of(REAL4 texel, bool multiplies) {
    const REAL alpha = tx_component(texel, LANES - 1);
    values result;
    EACH_VALUE result.at[v] = multiplies && v < LANES - 1 ? tx_component(texel, v) * alpha : tx_component(texel, v % LANES);
    return result;
}

TX_FN values border_of(const context* c) {
    const REAL4 border = TX_JOIN(make_, REAL4)(border_channel(c, 0), border_channel(c, 1), border_channel(c, 2), border_channel(c, 3));
    return values_of(border, ALPHA != PLAIN);
}

// Scratch holds a box for each value of each part. The last of the steps is from one box to the next.
TX_FN TX_GLOBAL REAL* in_scratch(const context* c, TX_GLOBAL const uint* scratch, int4 steps, int3 p, int value) {
    return (TX_GLOBAL REAL*)place_of((TX_GLOBAL const uchar*)scratch + (tx_i64)(value + VALUES * c->part) * steps.w, steps, p);
}

TX_FN values load(ENDS, int3 p) {
#if FROM_SCRATCH
    values loaded;
    EACH_VALUE loaded.at[v] = *in_scratch(c, from, c->job.from_steps, p, v);
    return loaded;
#else
    return values_of(read_values(ends, in_source(c, p)), ALPHA == STRAIGHT || ALPHA == MULTIPLY);
#endif
}

TX_FN void keep(TX_ENV, const context* c, TX_TYPE_OF(to) to, int3 p, values sum) {
#if TO_SCRATCH
    EACH_VALUE *in_scratch(c, to, c->job.to_steps, p, v) = sum.at[v];
#else
    if (BORDERS && !tx_within(p - tx_xyz(c->job.inside), tx_xyz(c->job.inside_size))) sum = border_of(c);
    const REAL alpha = sum.at[LANES - 1];
    TX_UNROLL
    for (int v = 0; v < (ALPHA == STRAIGHT || ALPHA == DIVIDE ? LANES - 1 : 0); ++v)
        sum.at[v] = alpha > 0 ? tx_divide(sum.at[v], alpha) : ALPHA == DIVIDE ? 0 : sum.at[(v + LANES) % VALUES];
    const REAL4 texel = TX_JOIN(make_, REAL4)(sum.at[0], sum.at[1 % LANES], sum.at[2 % LANES], sum.at[3 % LANES]);
    write_values(tx_env, c, to, p + tx_xyz(c->job.corner), texel);
#endif
}

// One pass at one output, over what the passes before it give. A sum that overflows is tried again with headroom.
#define PASS(name, before, axis)                                                      \
    TX_FN values name(ENDS, int3 p) {                                                 \
        if (axis == NO_AXIS) return before(ends, p);                                  \
        const row taps = row_of(c, axis, tx_component(p, axis));                      \
        values first = zeros();                                                       \
        TX_ROLLED                                                                     \
        for (int again = 0;; ++again) {                                               \
            values sum = zeros();                                                     \
            TX_ROLLED                                                                 \
            for (int i = taps.first; i < taps.end; ++i) {                             \
                const tap t = tap_of(c, axis, taps, i);                               \
                values term = t.index == BORDER_TAP ? border_of(c) : before(ends, with(p, axis, t.index)); \
                EACH_VALUE term.at[v] *= again ? TX_HEADROOM : 1;                     \
                sum = blended(t.weight, term, sum);                                   \
            }                                                                         \
            EACH_VALUE first.at[v] = again ? tx_after_overflow(first.at[v], sum.at[v]) : sum.at[v] + 0; \
            if (again || !RETRIES || is_finite(first)) return first;                  \
        }                                                                             \
    }

// clang-format off
PASS(first_pass, load, AXIS_0) PASS(second_pass, first_pass, AXIS_1) PASS(all_passes, second_pass, AXIS_2)
// clang-format on
