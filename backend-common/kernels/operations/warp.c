// `warp` from a source with levels, or one that the hardware filters.

share own = share_of(work, tx_id);
own.id *= make_int3(1, SPAN_Y, SPAN_Z);
const int entry = entry_of(own, origin);
MAP_FOR(m, entry, own.batch);

#define SPAN (SPAN_Y * SPAN_Z)
#define NTH(i) (own.id + make_int3(0, (i) / SPAN_Z, (i) % SPAN_Z))
#define IS_BEHIND(id) !(w_of(&m, id) > 0)

#if SPAN == 1
const tx_query query = query_of(tx_env, &m, own.id, work.size, entry);
answer(tx_env, to, own.id, own.batch, &query, IS_BEHIND(own.id), fill);
#else
// A thread has the fetches of all its texels in flight before it stores the first.
const REAL4 border = completed(TX_OF(from, tx_border_from)(TX_STATE_OF(from), 0), false);
REAL4 results[SPAN];
uint unsettled = 0;
TX_UNROLL
for (int i = 0; i < SPAN; ++i) {
    const tx_query query = query_of(tx_env, &m, NTH(i), work.size, entry);
    unsettled |= (uint)(!TX_OF(from, tx_try_query)(TX_SOURCE(from), &query, &results[i]) & !IS_BEHIND(NTH(i)))
                 << i;
}
TX_UNROLL
for (int i = 0; i < SPAN; ++i)
    store(tx_env, to, NTH(i), own.batch, 0, IS_BEHIND(NTH(i)) ? border : results[i]);

TX_ROLLED
for (int i = 0; unsettled != 0; ++i, unsettled >>= 1) {
    if (unsettled % 2 == 0) continue;
    const tx_query query = query_of(tx_env, &m, NTH(i), work.size, entry);
    store(tx_env, to, NTH(i), own.batch, 0, TX_OF(from, tx_answer_slowly)(TX_SOURCE(from), &query));
}
#endif
