// Passes of few taps, and then one of any number along y or z. A thread marches down that axis.

context own = {job, table_x, table_y, table_z, 0, 0, 0};
const context* c = &own;
int block;
const int3 p = block_start(&own, tx_id, &block);
const near n = near_of(c, p);
values sums[COLUMNS][ROWS];
march(ends, &n, &p, block, sums);
keep_rows(ends, to, p, sums[0]);
