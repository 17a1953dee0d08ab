// A pass along x, perhaps after one along y or z. A group marches down the columns that a tile of its outputs reads,
// leaves ROWS values of each in local memory, and blends those across.

// The border has the last column.
#define PLACE(column) ((column) + (column) / 32 * PADDING)
#define BORDER_PLACE PLACE(THREADS * COLUMNS)

TX_LOCAL REAL rows[ROWS][VALUES][BORDER_PLACE + 1];

context own = {job, table_x, table_y, table_z, 0, 0, 0};
const context* c = &own;
const int thread = tx_local_id.x;
const int3 corner = first_output(&own, tx_group_id);
// Its first column and how many there are, the most taps of an output, and where they start.
const uint4 tile = ((TX_GLOBAL const uint4*)(table_x + job.tiles))[corner.x];
const near n = near_of(c, corner);

if (thread < (int)tile.y) {
    int3 columns[COLUMNS];
    EACH_COLUMN {
        const int x = (int)tile.x - job.columns.x + min(thread + k * THREADS, (int)tile.y - 1);
        columns[k] = with(corner, 0, min(x < 0 ? x + job.columns.x : x, job.reach.x - 1));
    }
    values sums[COLUMNS][ROWS];
    march(ends, &n, columns, sums);
    EACH_COLUMN EACH_ROW EACH_VALUE rows[r][v][PLACE(thread + k * THREADS)] = sums[k][r].at[v];
}
if (thread == 0) {
    EACH_ROW EACH_VALUE rows[r][v][BORDER_PLACE] = n.border.at[v];
}
tx_barrier();

const int first = corner.x * job.tile_width, count = min(job.tile_width, job.size.x - first);
TX_ROLLED
for (int x = thread; x < count; x += THREADS) {
    values sums[ROWS];
    EACH_ROW sums[r] = zeros();
#pragma unroll 4
    for (int i = 0; i < (int)tile.z; ++i) {
        const tap t = tap_at(table_x, tile.w, i * count + x);
        EACH_ROW EACH_VALUE sums[r].at[v] = fma(t.weight, rows[r][v][t.index], sums[r].at[v]);
    }
    const int3 p = with(corner, 0, first + x);
    if (!keep_rows(tx_env, c, to, p, sums)) redo_rows(ends, to, p);
}
