// Finds the exponent field of the largest finite upstream value, for each entry of the batch or for all.
TX_LOCAL int of_group;

const task own = task_of(tasks, make_int3(tx_id.x, tx_id.y, tx_group_id.z));
const tx_strided values = tx_part_of(upstream, own.batch, own.part);
if (tx_local_index == 0) of_group = 0;
tx_barrier();

REAL most = 0;
TX_UNROLL_ON_GPU
for (int i = 0; i < SPAN; ++i) {
    const uint x = own.id.x + (uint)i * tx_extent.x;
    const bool inside = tx_inside && x < (uint)tx_lengths(values).x;
    const REAL value = inside ? IN_REAL(tx_read)(values, make_int3(x, own.id.y, own.id.z), 0) : 0;
    most = fmax(most, tx_is_finite(value) ? fabs(value) : 0);
}
#if TX_DOUBLES
tx_local_max(&of_group, (int)(as_ulong(most) >> 52));
#else
tx_local_max(&of_group, as_int(most) >> 23);
#endif
tx_barrier();
if (tx_local_index == 0) tx_max_at(largest + (EACH_ENTRY ? first_entry + own.batch : 0), of_group);
