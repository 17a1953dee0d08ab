// The samples of a texel of the target, one level and one probe at a time. Each such *visit* has the taps
// that the forward pass finds.

// The values of FINDER: one visit at a mapped point, or those of a point's or a warp's query.
#define AT_MAPPED_POINT 0
#define BY_POINT 1
#define BY_WARP 2

#define ORDERS make_int3(ORDER_X, ORDER_Y, ORDER_Z)
#define TAPS_ON(axis) ((axis) < AXES ? MOST_TAPS : 1)

typedef TX_OF(from, tx_taps) source_taps;

typedef struct {
#if FINDER == AT_MAPPED_POINT
    mapped_point here;
#else
    tx_query query;
#endif
    int entry;
    // How many visits there may be.
    int count;
} sample;

typedef struct {
    tx_level level;
    int slice;
    source_taps taps;
    // Those of one order more on every axis.
    source_taps steeper;
    // What the sum of the taps is multiplied by on its way into the sample, less any constant: the weights of
    // its level and probe, and the slopes of a derivative. It is 0 if there are no taps.
    REAL share;
} visit;

#define ENTRY_OF(id, batch) (Z_IS_ENTRY ? (id).z + first_layer : (batch))

// `size` is the target's, and `lod` that of all points if they have none of their own.
TX_FN sample sample_of(TX_ENV, const map* m, int3 id, int3 size, int entry, float lod) {
    sample own;
    own.entry = entry;
#if FINDER == AT_MAPPED_POINT
    own.here = mapped_point_of(tx_env, m, id);
    own.count = 1;
#elif FINDER == BY_WARP
    own.query = query_of(tx_env, m, id, size, entry);
    own.count = w_of(m, id) > 0 ? 2 * own.query.probes : 0;
#else
    const float4 p = tx_xyzw(vector(m, id, 0, true), POINTS_HAVE_LAYERS ? number(m, id, AXES) : 0.0f);
    const int rest = AXES + POINTS_HAVE_LAYERS;
#if LOD == GRADIENTS
    const float3 dx = vector(m, id, rest, false), dy = vector(m, id, rest + AXES, false);
    own.query = TX_OF(from, tx_query_along)(TX_STATE_OF(from), p, dx, dy, make_float3(0.0f));
#else
    own.query = tx_query_at(p, LOD == OWN_LOD ? number(m, id, rest) : lod, ORDERS);
#endif
    own.count = 2 * own.query.probes;
#endif
    return own;
}

TX_FN REAL slope_of(const visit* v, int axis) {
    const REAL slope = v->taps.on[axis].slope;
    return FINDER == AT_MAPPED_POINT ? slope : slope > 0 ? 1 : slope < 0 ? -1 : 0;
}

// Each probe has two visits, for its two levels. It says whether this one can have taps.
TX_FN bool find_visit(TX_ENV, const sample* own, int index, visit* v) {
    const tx_state* s = TX_STATE_OF(from);
#if FINDER == AT_MAPPED_POINT
    const tx_filter filter = TX_OF(from, tx_filter)(s, 0.0f);
    v->level = TX_OF(from, tx_level)(s, 0);
    v->share = own->here.is_border ? 0 : 1;
#if POINTS_HAVE_LAYERS
    v->slice = TX_OF(from, tx_layer)(s, own->here.layer);
#else
    v->slice = TX_OF(from, tx_slice)(s, own->entry);
#endif
    TX_OF(from, tx_find_taps)(s, v->level, &own->here.at, filter, ORDERS, &v->taps);
    TX_OF(from, tx_find_taps)(s, v->level, &own->here.at, filter, ORDERS + 1, &v->steeper);
#else
    const float biased = TX_OF(from, tx_clamp_lod)(s, own->query.lod),
                lod = TX_OF(from, tx_lod_in_chain)(s, biased);
    const tx_filter filter = TX_OF(from, tx_filter)(s, biased);
    const REAL fraction = lod - floor(lod);
    if (index % 2 == 1 && fraction == 0) return false;
    v->level = TX_OF(from, tx_level)(s, (int)floor(lod) + index % 2);
    v->share = (index % 2 == 1 ? fraction : 1 - fraction) * tx_divide((REAL)1, (REAL)own->query.probes);
    const float4 p = TX_OF(from, tx_probe_point)(&own->query, index / 2);
    TX_OF(from, tx_taps_of_point)(s, v->level, p, filter, ORDERS, &v->slice, &v->taps);
    TX_OF(from, tx_taps_of_point)(s, v->level, p, filter, ORDERS + 1, &v->slice, &v->steeper);
#endif
    if (v->taps.is_border || max(max(ORDER_X, ORDER_Y), ORDER_Z) >= tx_tap_count(filter)) v->share = 0;
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis)
        for (int n = 0; n < tx_component(ORDERS, axis); ++n) v->share *= slope_of(v, axis);
    return true;
}

// Runs the statement that follows for each visit `v` of a sample.
#define FOR_VISITS(own, v)                            \
    visit v;                                          \
    TX_ROLLED                                         \
    for (int index = 0; index < (own).count; ++index) \
        if (find_visit(tx_env, &(own), index, &v))

// The same for each tap (i, j, k). Those past a filter's count, where a sampler has two filters, have no
// weight.
#define FOR_TAPS(i, j, k)                            \
    UNROLL_DEPTH                                     \
    for (int k = 0; k < TAPS_ON(2); ++k) UNROLL_ROWS \
    for (int j = 0; j < TAPS_ON(1); ++j) UNROLL_ROWS \
    for (int i = 0; i < MOST_TAPS; ++i)
