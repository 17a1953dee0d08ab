// Passes of few taps, and then one of any number along y or z. A thread marches down that axis. If it has several
// columns, there is no pass along x, and they lie as far apart as there are threads along it.

context own = {job, table_x, table_y, table_z, 0, 0, 0};
const context* c = &own;
const int3 corner = first_output(&own, tx_id);
const near n = near_of(c, corner);
const int start = tx_component(corner, DOWN);
const int count = min(job.span * ROWS, tx_component(job.size, DOWN) - start);

TX_ROLLED
for (int done = 0; done < count; done += ROWS) {
    const int3 p = with(corner, DOWN, start + done);
    int3 columns[COLUMNS];
    EACH_COLUMN columns[k] = with(p, 0, min(p.x + k * tx_extent.x, job.size.x - 1));
    values sums[COLUMNS][ROWS];
    march(ends, &n, columns, sums);

    uint doubtful = 0;
    EACH_COLUMN {
        const bool is_output = COLUMNS == 1 || p.x + k * tx_extent.x < job.size.x;
        if (is_output && !keep_rows(tx_env, c, to, columns[k], sums[k])) doubtful |= 1u << k;
    }
    TX_ROLLED
    for (int x = p.x; doubtful != 0; doubtful >>= 1, x += tx_extent.x)
        if (doubtful & 1) redo_rows(ends, to, with(p, 0, x));
}
