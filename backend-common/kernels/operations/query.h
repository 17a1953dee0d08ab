// Answers a query of the source `from` in full, and stores the answer. With `is_border`, that is the border.
TX_FN void answer(TX_ENV, TX_TYPE_OF(to) to, int3 id, int batch, const tx_query* query, bool is_border,
                  tx_u64_4 fill) {
    const tx_state* s = TX_STATE_OF(from);
#if PICKS
    const tx_filter filter = TX_OF(from, tx_filter)(s, TX_OF(from, tx_clamp_lod)(s, query->lod));
    tx_bits4 bits;
    is_border |= TX_OF(from, tx_pick_at)(tx_env, s, query->point, query->lod, filter, &bits);
#if MOVES
    store(tx_env, to, id, batch, 0, picked(bits, is_border, FILL(0)));
#else
    store_picked(tx_env, to, id, batch, 0, TX_OF(from, tx_bits_to_value)(tx_env, s, bits), is_border,
                 FILL(0));
#endif
#else
    const REAL4 border = completed(TX_OF(from, tx_border_from)(s, 0), false);
    store(tx_env, to, id, batch, 0, is_border ? border : TX_OF(from, tx_answer)(tx_env, s, query));
#endif
}
