// What the taps of the source `from` make: bits if it MOVES them, and else values. `try_taps` is the quick
// pass, and says whether it has settled the result.

#if MOVES
typedef tx_bits4 result;

TX_FN result sample_taps(TX_ENV, tx_part part, const source_taps* taps) {
    return TX_OF(from, tx_pick)(TX_SOURCE(from), TX_OF(from, tx_level)(TX_STATE_OF(from), 0), part, taps);
}

TX_FN bool try_taps(TX_ENV, tx_part part, const source_taps* taps, result* bits) {
    *bits = sample_taps(tx_env, part, taps);
    return true;
}

TX_FN void store_result(TX_ENV, TX_TYPE_OF(to) to, int3 id, int batch, int channel, result bits,
                        bool is_border, tx_u64_4 fill) {
    store(tx_env, to, id, batch, channel, picked(bits, is_border, FILL(channel)));
}
#else
typedef REAL4 result;

TX_FN result sample_taps(TX_ENV, tx_part part, const source_taps* taps) {
    return TX_OF(from, tx_sample_taps)(TX_SOURCE(from), part, taps);
}

TX_FN bool try_taps(TX_ENV, tx_part part, const source_taps* taps, result* values) {
    return TX_OF(from, tx_try_taps)(TX_SOURCE(from), part, taps, values);
}

TX_FN void store_result(TX_ENV, TX_TYPE_OF(to) to, int3 id, int batch, int channel, result values,
                        bool is_border, tx_u64_4 fill) {
    values = completed(values, tx_is_derivative(ORDERS));
#if PICKS
    store_picked(tx_env, to, id, batch, channel, values, is_border, FILL(channel));
#else
    store(tx_env, to, id, batch, channel, values);
#endif
}
#endif
