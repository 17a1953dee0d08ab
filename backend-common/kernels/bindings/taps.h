// From a position in source `$` to its taps and their weights, for textures and arrays alike.

TX_FN int tx_address_mode_$(const tx_state* s, int axis) { return ADDRESS; }
TX_FN int tx_outside_$(const tx_state* s, int axis) { return OUTSIDE; }

// The filter at a LOD that has been biased and clamped.
TX_FN tx_filter tx_filter_$(const tx_state* s, float lod) {
    return lod <= 0.0f ? tx_make_filter(MAG_FILTER, MAG_KEYS) : tx_make_filter(MIN_FILTER, MIN_KEYS);
}

// One axis of a level, with the frame's padding.
TX_FN int tx_length_$(const tx_state* s, tx_level level, int axis) {
    return tx_component(level.extent, axis) + (FRAMED ? 2 * TX_AT(s->padding, axis) : 0);
}

TX_FN bool tx_beyond_$(const tx_state* s, tx_level level, int axis, int i) {
    if (!BORDERS || CUBE || axis >= DIMENSIONS) return false;
    if (FRAMED) i += TX_AT(s->padding, axis);
    return tx_address_mode_$(s, axis) == TX_BORDER && (uint)i >= (uint)tx_length_$(s, level, axis);
}

// The stored texel that tap `i` stands for.
TX_FN int tx_find_$(const tx_state* s, tx_level level, int axis, int i) {
    if (CUBE) return i;
    const int n = tx_length_$(s, level, axis), mode = tx_address_mode_$(s, axis);
    if (!FRAMED) return tx_address(i, n, mode, WRAPS);
    const int tile = TX_AT(s->tile, axis);
    const int start = MIPS ? min(tile >> level.index, tx_component(level.extent, axis) - 1) : tile;
    const int in_tile = tx_address(i + TX_AT(s->padding, axis), n, mode, WRAPS) - start;
    return min(in_tile < 0 ? in_tile + n : in_tile, tx_component(level.size, axis) - 1);
}

// The texel at any integer position, by the address modes. `z` is the slice, layer or face.
TX_FN int3 tx_texel_$(const tx_state* s, tx_level level, int3 p) {
    return make_int3(tx_find_$(s, level, 0, p.x), DIMENSIONS > 1 ? tx_find_$(s, level, 1, p.y) : 0,
                     DIMENSIONS > 2 ? tx_find_$(s, level, 2, p.z) : p.z);
}

TX_FN bool tx_is_border_$(const tx_state* s, tx_level level, int3 p) {
    return tx_beyond_$(s, level, 0, p.x) || tx_beyond_$(s, level, 1, p.y) || tx_beyond_$(s, level, 2, p.z);
}

// The taps along one axis.
typedef struct {
    int first;        // Before the address mode.
    int texels[TAPS]; // Where they are stored. One beyond a border has some texel that can be loaded.
    bool beyond[TAPS];
    REAL weights[TAPS];
    REAL slope;     // How fast the position moves with its coordinate.
    bool is_border; // Whether the sample is the border itself, by the rule for positions or with all taps
                    // beyond.
} tx_axis_taps_$;

#if ALONE
TX_TABLE REAL tx_prefilter_$[] = PREFILTER;

// A spline stores an axis of one texel as it is. If that has a border, the prefilter acts on the weights
// instead.
TX_FN void tx_prefilter_weights_$(tx_axis_taps_$* taps, int count, int order) {
    REAL texel = 0;
    TX_UNROLL_ON_GPU
    for (int i = 0; i < TAPS; ++i) {
        const int distance = abs(taps->first + i);
        const bool reached = i < count && distance < (int)(sizeof(tx_prefilter_$) / sizeof(REAL));
        texel = fma(taps->weights[i], reached ? tx_prefilter_$[distance] : 0, texel);
        taps->weights[i] = 0;
    }
    taps->first = 0;
    taps->weights[0] = texel;
    taps->weights[1] = (REAL)(order == 0) - texel;
}
#endif

// The taps of a position, with the weights of a derivative of some order.
TX_FN void tx_find_axis_taps_$(const tx_state* s, tx_level level, int axis, POSITION at, tx_filter filter,
                               int order, tx_axis_taps_$* taps) {
    const int count = tx_tap_count(filter), n = tx_component(level.extent, axis);
    const int slope =
        tx_confine(&at, tx_outside_$(s, axis), tx_address_mode_$(s, axis), n, tx_on_edges(filter));
    const REAL fraction = (REAL)at.fraction;
    taps->first = at.texel - (count - 1) / 2;
    if (count == 1 && TIES_TO_EVEN && fraction == 0) taps->first -= at.texel & 1;
    TX_UNROLL_ON_GPU
    for (int i = 0; i < TAPS; ++i) taps->weights[i] = tx_weight(filter, TAPS, order, i, fraction);
#if ALONE
    if (ALONE >> axis & 1) tx_prefilter_weights_$(taps, count, order);
#endif
    TX_UNROLL_ON_GPU
    for (int i = 0; i < TAPS; ++i) {
        taps->texels[i] = tx_find_$(s, level, axis, taps->first + i);
        taps->beyond[i] = tx_beyond_$(s, level, axis, taps->first + i);
    }
    // With both ends beyond a border, a short axis can still lie between them.
    const int last = taps->first + count - 1;
    const bool one_end = TAPS <= 2 || (last < 0) | (taps->first >= 0);
    const bool all_beyond = taps->beyond[0] & taps->beyond[count - 1] & one_end;
    taps->is_border = (slope == TX_IS_BORDER) | all_beyond;
    taps->slope = (REAL)slope;
}

// The taps of a sample.
typedef struct {
    tx_axis_taps_$ on[DIMENSIONS];
    tx_filter filter;
    int3 orders;
    bool is_border;
} tx_taps_$;

TX_FN void tx_find_taps_$(const tx_state* s, tx_level level, const POSITIONS* at, tx_filter filter,
                          int3 orders, tx_taps_$* taps) {
    taps->filter = filter;
    taps->orders = orders;
    taps->is_border = false;
    TX_UNROLL_ON_GPU
    for (int axis = 0; axis < DIMENSIONS; ++axis) {
        tx_find_axis_taps_$(s, level, axis, at->on[axis], filter, tx_component(orders, axis),
                            &taps->on[axis]);
        taps->is_border |= taps->on[axis].is_border;
    }
}

// Tap (i, j, k): where it is stored, and whether it is beyond a border.
TX_FN int3 tx_texel_of_$(const tx_taps_$* taps, int i, int j, int k) {
    return make_int3(taps->on[0].texels[i], DIMENSIONS > 1 ? taps->on[1 % DIMENSIONS].texels[j] : 0,
                     DIMENSIONS > 2 ? taps->on[2 % DIMENSIONS].texels[k] : 0);
}

TX_FN bool tx_is_beyond_$(const tx_taps_$* taps, int i, int j, int k) {
    return taps->on[0].beyond[i] | (DIMENSIONS > 1 && taps->on[1 % DIMENSIONS].beyond[j]) |
           (DIMENSIONS > 2 && taps->on[2 % DIMENSIONS].beyond[k]);
}

// The product of its weights, which an adjoint needs. A sample nests its sums instead.
TX_FN REAL tx_weight_of_$(const tx_taps_$* taps, int i, int j, int k) {
    const REAL y = DIMENSIONS > 1 ? taps->on[1 % DIMENSIONS].weights[j] : 1;
    return (DIMENSIONS > 2 ? taps->on[2 % DIMENSIONS].weights[k] * y : y) * taps->on[0].weights[i];
}
