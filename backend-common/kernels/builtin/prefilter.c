// One pass of the B-spline prefilter along AXIS. A thread makes SPAN coefficients, so that it loads each
// texel once for many of them.
#if SPAN > 1
#define UNROLL_IF_SPAN TX_UNROLL
#else
#define UNROLL_IF_SPAN TX_ROLLED
#endif
const float taps[TX_PREFILTER_REACH + 1] = TX_PREFILTER_TAPS;
const int3 unit = make_int3(AXIS == 0, AXIS == 1, AXIS == 2);
const int3 first = tx_id + tx_id * unit * (SPAN - 1);

float4 line[SPAN + 2 * TX_PREFILTER_REACH];
UNROLL_IF_SPAN
for (int i = 0; i < SPAN + 2 * TX_PREFILTER_REACH; ++i)
    line[i] = tx_fetch(from, first + offset + (i - TX_PREFILTER_REACH) * unit);

TX_UNROLL
for (int i = 0; i < SPAN; ++i) {
    const int centre = i + TX_PREFILTER_REACH;
    float4 sum = tx_all(0.0f);
    UNROLL_IF_SPAN
    for (int k = TX_PREFILTER_REACH; k >= 1; --k) sum = fma(tx_all(taps[k]), line[centre - k] + line[centre + k], sum);
    tx_store(to, first + i * unit, fma(tx_all(taps[0]), line[centre], sum));
}
