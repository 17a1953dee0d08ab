// One pass of the B-spline prefilter along AXIS. A group of WIDTH by ROWS threads loads a tile with its halo
// into local memory, and each thread makes SPAN coefficients down the tile: along z in the last pass, else y.
#define HALO (2 * TX_PREFILTER_REACH)
#define TILE_WIDTH (WIDTH + (AXIS == 0 ? HALO : 0))
#define TILE_HEIGHT (ROWS * SPAN + (AXIS == 0 ? 0 : HALO))
#define STEP (AXIS == 0 ? 1 : TILE_WIDTH)
#define TEXEL(i) make_float4(tile[0][i], tile[1 % CHANNELS][i], tile[2 % CHANNELS][i], tile[3 % CHANNELS][i])

TX_LOCAL float tile[CHANNELS][TILE_WIDTH * TILE_HEIGHT];
const float taps[TX_PREFILTER_REACH + 1] = TX_PREFILTER_TAPS;
const int3 across = make_int3(1, 0, 0), down = make_int3(0, AXIS != 2, AXIS == 2);
const int3 corner = tx_group_id * (1 + across * (WIDTH - 1) + down * (ROWS * SPAN - 1));
const int3 first_loaded = corner + offset - TX_PREFILTER_REACH * (AXIS == 0 ? across : down);

#if CHANNELS == 1
#pragma unroll 4
#else
#pragma unroll 1
#endif
for (int loaded = 0; loaded < TILE_WIDTH * TILE_HEIGHT; loaded += WIDTH * ROWS) {
    // Threads past the tile's end load its last texel again, so that no branch keeps the loads apart.
    const int i = min(loaded + tx_local_id.x, TILE_WIDTH * TILE_HEIGHT - 1);
    const float4 texel = tx_fetch(from, first_loaded + across * (i % TILE_WIDTH) + down * (i / TILE_WIDTH));
    if (i == loaded + tx_local_id.x)
        for (int c = 0; c < CHANNELS; ++c) tile[c][i] = tx_component(texel, c);
}
tx_barrier();

const int x = tx_local_id.x % WIDTH, top = tx_local_id.x / WIDTH * SPAN;
float4 sums[SPAN];
TX_UNROLL
for (int i = 0; i < SPAN; ++i) {
    const int centre = x + (top + i) * TILE_WIDTH + TX_PREFILTER_REACH * STEP;
    float4 sum = tx_all(0.0f);
    TX_UNROLL
    for (int k = TX_PREFILTER_REACH; k >= 1; --k)
        sum = fma(tx_all(taps[k]), TEXEL(centre - k * STEP) + TEXEL(centre + k * STEP), sum);
    sums[i] = fma(tx_all(taps[0]), TEXEL(centre), sum);
}
TX_UNROLL
for (int i = 0; i < SPAN; ++i) tx_store(to, corner + across * x + down * (top + i), sums[i]);
