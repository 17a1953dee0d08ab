// Adds upstream values to the cells of a visit's taps.

// The size of a level, without its layers.
TX_FN int3 size_of(tx_level level) {
    return make_int3(level.size.x, level.size.y, AXES == 3 ? level.size.z : 1);
}

// The first cell of a channel in the level and slice of a visit.
TX_FN TX_GLOBAL tx_i64* cells_in(TX_ENV, TX_GLOBAL tx_i64* all, Cells cells, const visit* v, int channel) {
    tx_i64 before = 0;
    for (int index = 0; index < v->level.index; ++index)
        before += texels_in(size_of(TX_OF(from, tx_level)(TX_STATE_OF(from), index)));
    return cells_of(all, cells, before, texels_in(size_of(v->level)), v->slice, channel);
}

TX_FN void splat(TX_GLOBAL tx_i64* sums, const visit* v, REAL value, scale by) {
    const bool is_finite = tx_is_finite(value);
    value = scaled(value, by) * v->share;
    if (v->share == 0 || value == 0) return;
    FOR_TAPS (i, j, k) {
        const REAL weight = TX_OF(from, tx_weight_of)(&v->taps, i, j, k);
        if (weight == 0 || TX_OF(from, tx_is_beyond)(&v->taps, i, j, k)) continue;
        TX_GLOBAL tx_i64* sum =
            sums + cell_at(size_of(v->level), TX_OF(from, tx_texel_of)(&v->taps, i, j, k));
        if (is_finite)
            tx_add_term(sum, tx_term(weight * value));
        else
            tx_mark(sum, weight * value);
    }
}
