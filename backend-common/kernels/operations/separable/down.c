// Passes of few taps, and then one of any number along y or z. A thread marches down that axis.

context own = {job, table_x, table_y, table_z, 0, 0, 0};
const context* c = &own;
int3 p = first_output(&own, tx_id);
const near n = near_of(c, p);
const int start = tx_component(p, DOWN), count = min(job.span * ROWS, tx_component(job.size, DOWN) - start);
TX_ROLLED
for (int done = 0; done < count; done += ROWS) {
    values sums[COLUMNS][ROWS];
    p = with(p, DOWN, start + done);
    march(ends, &n, &p, sums);
    keep_rows(ends, to, p, sums[0]);
}
