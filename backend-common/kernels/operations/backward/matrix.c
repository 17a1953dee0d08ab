// Sums the blocks of each matrix in a group of its own. They are dealt out to its threads in turn.
TX_LOCAL COORDINATE leaves[16 * LEAVES];

const task own = task_of(tasks, tx_group_id);
const int thread = tx_local_id.x;
// A tile has only some of the layers.
const tx_i64 start = (own.batch - first_entry) * each,
             end = start < 0 || start >= count ? start : start + each;

COORDINATE sums[16] = {0};
TX_ROLLED
for (tx_i64 block = start + thread; block < end; block += LEAVES) {
    TX_UNROLL
    for (int i = 0; i < 16; ++i) sums[i] += ((TX_GLOBAL const COORDINATE*)blocks)[16 * block + i];
}
sum_tree(leaves, sums);

const int3 size = tx_lengths(to),
           p = make_int3(line_of(thread % 4, size.x - 1, reversed), line_of(thread / 4, axes, reversed), 0);
if (thread < 16 && tx_within(p, size))
    put(tx_part_of(to, own.batch, 0), p, 0,
        (SUM)(leaves[thread * LEAVES] * (thread / 4 == 2 ? fabs(gain) : gain)));
