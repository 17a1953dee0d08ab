// The gradient by each point or displacement. A thread goes through all entries that share its own.

const task own = task_of(tasks, tx_id);
COORDINATE gradient[3] = {0, 0, 0};
TX_ROLLED
for (int batch = own.batch; batch < own.batch + (SHARED ? tx_batch(upstream) : 1); ++batch) {
    const int entry = ENTRY_OF(own.id, batch);
    MAP_FOR(m, entry, batch);
    const sample here = sample_of(tx_env, &m, own.id, tx_lengths(upstream), entry, lod);
    FOR_VISITS (here, v) add_slopes(tx_env, &v, tx_part_of(upstream, batch, 0), own.id, gains.at, gradient);
}
put_place(tx_part_of(to, own.batch, 0), own.id, gradient, field_scale);
