// The gradient by the source, straight into memory. SHARERS neighbouring threads share the WIDTH channels of
// a texel, so that between them they add to whole sectors.

task own = task_of(tasks, tx_id);
own.id.x = (uint)tx_id.x / SHARERS;
const int first = own.part * WIDTH + (uint)tx_id.x % SHARERS,
          end = min((own.part + 1) * WIDTH, tx_channels(upstream));
const int entry = ENTRY_OF(own.id, own.batch);
const scale by = scale_of(cells, largest[EACH_ENTRY ? entry : 0], 1);
MAP_FOR(m, entry, own.batch);

const sample here = sample_of(tx_env, &m, own.id, tx_lengths(upstream), entry, lod);
FOR_VISITS (here, v) {
    TX_ROLLED
    for (int channel = first; channel < (SHARERS < WIDTH ? end : min(end, first + 1)); ++channel) {
        const REAL value = IN_REAL(tx_read)(tx_part_of(upstream, own.batch, channel), own.id, 0);
        splat(cells_in(tx_env, sums, cells, &v, channel), &v, value, by);
    }
}
