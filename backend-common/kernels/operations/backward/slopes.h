// The gradient by a position: the derivative of its sample along each axis, times the upstream values.

// The nested sums of four channels, each with the steeper weights on one axis. They share their loads.
TX_FN void sum_slopes(TX_ENV, const visit* v, tx_part part, REAL4* sums) {
    const tx_state* s = TX_STATE_OF(from);
    const REAL4 border = TX_OF(from, tx_border_tap)(s, part, TX_OF(from, tx_quick_pass)(s));
    const REAL4 nothing = IN_REAL(tx_all)(-0.0f);
#define WEIGHT(along, axis, i) ((along) == (axis) ? &v->steeper : &v->taps)->on[(axis) % AXES].weights[i]
#define BLEND(along, axis, i, term, sum) ((axis) < AXES ? tx_blend(WEIGHT(along, axis, i), term, sum) : term)
    sums[0] = sums[1] = sums[2] = nothing;
    UNROLL_DEPTH
    for (int k = 0; k < TAPS_ON(2); ++k) {
        REAL4 planes[3] = {nothing, nothing, nothing};
        UNROLL_ROWS
        for (int j = 0; j < TAPS_ON(1); ++j) {
            REAL4 steep = nothing, plain = nothing;
            UNROLL_ROWS
            for (int i = 0; i < MOST_TAPS; ++i) {
                const int3 p = TX_OF(from, tx_texel_of)(&v->taps, i, j, k);
                const REAL4 loaded = TX_OF(from, tx_tap)(tx_env, s, v->level, part, p, (REAL)1);
                const REAL4 tap = TX_OF(from, tx_is_beyond)(&v->taps, i, j, k) ? border : loaded;
                steep = BLEND(0, 0, i, tap, steep);
                plain = BLEND(1, 0, i, tap, plain);
            }
            planes[0] = BLEND(0, 1, j, steep, planes[0]);
            planes[1] = BLEND(1, 1, j, plain, planes[1]);
            planes[2] = BLEND(2, 1, j, plain, planes[2]);
        }
        TX_UNROLL
        for (int along = 0; along < AXES; ++along)
            sums[along] = BLEND(along, 2, k, planes[along], sums[along]);
    }
#undef WEIGHT
#undef BLEND
}

// The derivatives of the four channels from one on, along each axis, and then their upstream values.
TX_FN void find_terms(TX_ENV, const visit* v, tx_strided upstream, int3 id, int channel, REAL* terms) {
    const REAL4 values = IN_REAL(tx_read)(tx_part_of(upstream, 0, channel), id);
    REAL4 sums[3];
    sum_slopes(tx_env, v, tx_make_part(v->slice, channel), sums);
    TX_UNROLL
    for (int n = 0; n < 4 * AXES; ++n)
        terms[n] = tx_component(TX_OF(from, tx_tap_to_value)(TX_STATE_OF(from), sums[n / 4]), n % 4);
    TX_UNROLL
    for (int n = 0; n < 4; ++n) terms[4 * AXES + n] = tx_component(values, n);
}

#define TERMS (4 * AXES + 4)

TX_FN void add_terms(const REAL* terms, REAL* totals) {
    TX_UNROLL
    for (int n = 0; n < 4 * AXES; ++n) {
        const REAL value = terms[4 * AXES + n % 4];
        if (value != 0) totals[n / 4] = fma(value, terms[n], totals[n / 4]);
    }
}

// Adds a visit's totals over all channels to the gradient along each axis. `gains` has three for each level.
TX_FN void add_totals(const visit* v, const REAL* totals, const COORDINATE* gains, COORDINATE* gradient) {
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis) {
        const COORDINATE factor =
            (COORDINATE)(v->share * slope_of(v, axis)) * gains[3 * v->level.index + axis];
        const bool has_slope = tx_component(ORDERS, axis) + 1 < tx_tap_count(v->taps.filter) && factor != 0;
        if (has_slope) gradient[axis] = fma(factor, (COORDINATE)totals[axis], gradient[axis]);
    }
}

// All of that in one thread.
TX_FN void add_slopes(TX_ENV, const visit* v, tx_strided upstream, int3 id, const COORDINATE* gains,
                      COORDINATE* gradient) {
    REAL totals[3] = {0, 0, 0}, terms[TERMS];
    TX_ROLLED
    for (int channel = 0; channel < (upstream.lanes < 4 ? 1 : tx_channels(upstream)); channel += 4) {
        find_terms(tx_env, v, upstream, id, channel, terms);
        add_terms(terms, totals);
    }
    add_totals(v, totals, gains, gradient);
}

// Writes the gradient by a point or a displacement. Any further channels have none.
TX_FN void put_place(tx_strided to, int3 id, const COORDINATE* gradient, COORDINATE field_scale) {
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis) put(to, id, axis, (SUM)(gradient[axis] * field_scale));
    TX_ROLLED
    for (int channel = AXES; channel < (to.lanes < 4 ? to.lanes : tx_channels(to)); ++channel)
        put(to, id, channel, (SUM)0);
}
