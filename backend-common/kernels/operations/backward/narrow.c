// Turns the cells of a level into floats. Those of the first go to the gradient, and those of the others stay
// where they are, for the level before. A thread takes PART_CHANNELS channels of so many ROWS.

const task own = task_of(tasks, tx_id);
#if SEARCHED
const scale by = scale_of(cells, largest[EACH_ENTRY ? own.batch : 0], -1);
#else
const scale by = scale_of(cells, largest, -1);
#endif
const tx_i64 texels = texels_in(size);

#define NTH_TEXEL(n) make_int3(own.id.x, own.id.y + (n) / PART_CHANNELS * tx_extent.y, own.id.z)
#define NTH_CHANNEL(n) (own.part * PART_CHANNELS + (n) % PART_CHANNELS)
#define NTH_CELL(n) \
    (cells_of(sums, cells, before, texels, own.batch, NTH_CHANNEL(n)) + cell_at(size, NTH_TEXEL(n)))

// All loads are in flight before the first store.
tx_i64 loaded[ROWS * PART_CHANNELS];
TX_UNROLL_ON_GPU
for (int n = 0; n < ROWS * PART_CHANNELS; ++n)
    loaded[n] = NTH_TEXEL(n).y < size.y && NTH_CHANNEL(n) < channels ? *NTH_CELL(n) : 0;

// The gradient takes four channels of a texel at once.
SUM quad[4] = {0, 0, 0, 0};
TX_UNROLL_ON_GPU
for (int n = 0; n < ROWS * PART_CHANNELS; ++n) {
    const int channel = NTH_CHANNEL(n), lane = n % PART_CHANNELS % 4;
    const int3 p = NTH_TEXEL(n);
    if (p.y >= size.y) continue;
    REAL value = narrowed(loaded[n], by) * gain;
    if (!IS_LAST && channel < channels) {
        const tx_i64 next = texels_in(max(size / 2, 1));
        value = with_means(value, cells_of(sums, cells, before + texels, next, own.batch, channel), size, p);
    }
    if (!IS_FIRST && channel < channels) *(TX_GLOBAL REAL*)NTH_CELL(n) = value;
    quad[lane] = value;
    if (IS_FIRST && (lane == 3 || (n + 1) % PART_CHANNELS == 0) && channel - lane < tx_channels(to)) {
        const tx_strided lanes = tx_part_of(to, own.batch, channel - lane);
        const TX_JOIN(SUM, 4) values = TX_JOIN(make_, TX_JOIN(SUM, 4))(quad[0], quad[1], quad[2], quad[3]);
        tx_write(lanes, p, ACCUMULATE ? TX_JOIN(tx_read_, SUM)(lanes, p) + values : values);
    }
}
