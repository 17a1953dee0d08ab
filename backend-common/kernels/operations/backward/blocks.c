// The gradient by a matrix, summed over a block of the target by each group. A position is `n / w`, so its
// gradient `g` gives `g / w` to the row of `n`, and `-g / w * n / w` to that of `w`.
TX_LOCAL COORDINATE leaves[16 * LEAVES];

const task own = task_of(tasks, tx_group_id);
const int3 size = tx_lengths(upstream), corner = own.id * make_int3(BLOCK_X, BLOCK_Y, 1);
const int entry = ENTRY_OF(corner, own.batch), thread = tx_local_id.x;
MAP_FOR(m, entry, own.batch);

COORDINATE sums[16] = {0};
TX_ROLLED
for (int y = thread / STEP_X; y < min(BLOCK_Y, size.y - corner.y); y += LEAVES / STEP_X) {
    TX_ROLLED
    for (int x = thread % STEP_X; x < min(BLOCK_X, size.x - corner.x); x += STEP_X) {
        const int3 id = corner + make_int3(x, y, 0);
        const sample here = sample_of(tx_env, &m, id, size, entry, lod);
        COORDINATE factors[4] = {0, 0, 0, 0};
        FOR_VISITS (here, v)
            add_slopes(tx_env, &v, tx_part_of(upstream, own.batch, 0), id, gains.at, factors);

        const COORDINATE w = w_of(&m, id);
        TX_UNROLL
        for (int row = 0; row < AXES; ++row) {
            if (factors[row] == 0) continue;
            if (!m.is_exact) factors[row] = tx_divide(factors[row], w);
            if (WITH_W)
                factors[3] = fma(-factors[row], tx_divide(product(&m, row, id, false), w), factors[3]);
        }
        TX_UNROLL
        for (int i = 0; i < 16; ++i)
            if (i / 4 < AXES || (i / 4 == 3 && WITH_W))
                sums[i] = fma(factors[i / 4], i % 4 < 3 ? centre_of(&m, id, i % 4) : 1, sums[i]);
    }
}
sum_tree(leaves, sums);
const tx_i64 block =
    ((tx_i64)tx_group_id.z * tx_extent.y + tx_group_id.y) * (tx_extent.x / LEAVES) + tx_group_id.x;
if (thread < 16) ((TX_GLOBAL COORDINATE*)blocks)[16 * block + thread] = leaves[thread * LEAVES];
