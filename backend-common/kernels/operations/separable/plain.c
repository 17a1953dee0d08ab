// The passes of a separable operation, with a thread for each output.

context own = {job, table_x, table_y, table_z, 0, 0, 0};
const context* c = &own;
const int3 p = with(tx_id, 2, find_part(&own, tx_id.z));
keep(tx_env, c, to, p, all_passes(ends, p));
