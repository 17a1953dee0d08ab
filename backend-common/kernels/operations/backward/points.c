// As `places.c`, for scattered points in an array whose channels lie together. SHARERS neighbouring threads
// take four channels each, so that between them they read whole lines of memory. The first then adds their
// terms in order. The channels are a multiple of 4 * SHARERS.
TX_LOCAL REAL all_terms[TERMS][THREADS];

task own = task_of(tasks, tx_id);
const int thread = tx_local_index, sharer = thread % SHARERS;
own.id.x = (uint)tx_id.x / SHARERS;
own.id = min(own.id, tx_lengths(upstream) - 1);
COORDINATE gradient[3] = {0, 0, 0};
TX_ROLLED
for (int batch = own.batch; batch < own.batch + (SHARED ? tx_batch(upstream) : 1); ++batch) {
    const int entry = ENTRY_OF(own.id, batch);
    MAP_FOR(m, entry, batch);
    const sample here = sample_of(tx_env, &m, own.id, tx_lengths(upstream), entry, lod);
    visit v;
    find_visit(tx_env, &here, 0, &v);
    REAL totals[3] = {0, 0, 0};
    TX_ROLLED
    for (int first = 0; first < tx_channels(upstream); first += 4 * SHARERS) {
        REAL terms[TERMS];
        find_terms(tx_env, &v, tx_part_of(upstream, batch, 0), own.id, first + 4 * sharer, terms);
        TX_UNROLL
        for (int n = 0; n < TERMS; ++n) all_terms[n][thread] = terms[n];
        tx_barrier();
        TX_UNROLL
        for (int other = 0; other < SHARERS; ++other) {
            TX_UNROLL
            for (int n = 0; n < TERMS; ++n) terms[n] = all_terms[n][thread - sharer + other];
            add_terms(terms, totals);
        }
        tx_barrier();
    }
    add_totals(&v, totals, gains.at, gradient);
}
if (tx_inside && sharer == 0) put_place(tx_part_of(to, own.batch, 0), own.id, gradient, field_scale);
