// An exact cubic warp of a volume takes 64 taps for each texel, and neighbours share most of them. So a group
// first copies the box of taps under its tile to local memory.

// The texels in a run, which is 16 bytes of a row.
#define RUN TX_RUN(FORMAT)
// Slices whose loads a thread has in flight together.
#define BATCH 4

// A box of taps in local memory, as whole runs.
typedef struct {
    TX_IN_LOCAL uint4* runs;
    int3 first, last;
    int3 size; // In runs, rows and slices.
} tap_box;

// The first and the last tap along one axis of the source, for centres from `low` to `high`. Rounding keeps
// order, so they belong to two corners.
TX_FN int2 taps_between(float4 row, float3 low, float3 high) {
    const float3 least = make_float3(row.x < 0.0f ? high.x : low.x, row.y < 0.0f ? high.y : low.y,
                                     row.z < 0.0f ? high.z : low.z);
    const float3 most = make_float3(row.x < 0.0f ? low.x : high.x, row.y < 0.0f ? low.y : high.y,
                                    row.z < 0.0f ? low.z : high.z);
    return make_int2(tx_taps_at(tx_limit(apply(row, least)), FILTER, false).first,
                     tx_taps_at(tx_limit(apply(row, most)), FILTER, false).first + 3);
}

// How far a tap is from its stored texel along x, where no address mode moves it.
#define SHIFT (tx_state_0->padding[0] - tx_state_0->tile[0])

TX_FN tap_box tap_box_for(TX_ENV, TX_IN_LOCAL uint4* staged_runs, float4x4 m, float3 low, float3 high) {
    const int2 x = taps_between(m.row[0], low, high), y = taps_between(m.row[1], low, high),
               z = taps_between(m.row[2], low, high);
    tap_box s;
    s.runs = staged_runs;
    s.first = make_int3(x.x - ((x.x + SHIFT) & (RUN - 1)), y.x, z.x);
    s.last = make_int3(x.y, y.y, z.y);
    const uint3 apart = (convert_uint3(s.last) - convert_uint3(s.first)) / make_uint3(RUN, 1, 1);
    s.size = convert_int3(min(apart, 1000u)) + 1;
    return s;
}

// The run of taps that starts at `p`.
TX_FN uint4 run_of_taps(TX_ENV, TX_TYPE_OF(from) from, int3 p) {
    const int3 first = TEXEL_OF_TAP(p), last = TEXEL_OF_TAP(p + make_int3(RUN - 1, 0, 0));
    if (first.x == p.x + SHIFT && last.x == first.x + RUN - 1)
        return tx_load_run(from, make_int3((uint)first.x / RUN, first.y, first.z));
    uint4 run = make_uint4(0, 0, 0, 0);
    TX_UNROLL
    for (int i = 0; i < RUN; ++i)
        run |= tx_into_run(FORMAT, tx_pack(FORMAT, LOAD_INSIDE(TEXEL_OF_TAP(p + make_int3(i, 0, 0)))), i);
    return run;
}

TX_FN uint4 staged_bytes(tap_box s, int i) {
    const uint word = TX_BYTES(FORMAT) == 4   ? ((TX_IN_LOCAL uint*)s.runs)[i]
                      : TX_BYTES(FORMAT) == 2 ? ((TX_IN_LOCAL ushort*)s.runs)[i]
                                              : ((TX_IN_LOCAL uchar*)s.runs)[i];
    return make_uint4(word, 0, 0, 0);
}

// The sample at `p`, whose taps are all in the box.
TX_FN float4 staged_sample(TX_SRGB_TABLE, tap_box s, float3 p) {
    const tx_taps across = tx_taps_at(tx_limit(p.x), FILTER, false),
                  down = tx_taps_at(tx_limit(p.y), FILTER, false),
                  deep = tx_taps_at(tx_limit(p.z), FILTER, false);
    const int3 first = make_int3(across.first, down.first, deep.first) - s.first;
    const int row = s.size.x * RUN, slice = row * s.size.y;
    float4 box = tx_all(-0.0f);
    TX_UNROLL
    for (int k = 0; k < 4; ++k) {
        float4 plane = tx_all(-0.0f);
        TX_UNROLL
        for (int j = 0; j < 4; ++j) {
            float4 line = tx_all(-0.0f);
            TX_UNROLL
            for (int i = 0; i < 4; ++i) {
                const uint4 bytes =
                    staged_bytes(s, first.x + i + (first.y + j) * row + (first.z + k) * slice);
                const float4 tap = tx_code_to_tap(tx_srgb, FORMAT, tx_unpack(FORMAT, bytes));
                line = tx_blend(tx_component(across.weights, i), tap, line);
            }
            plane = tx_blend(tx_component(down.weights, j), line, plane);
        }
        box = tx_blend(tx_component(deep.weights, k), plane, box);
    }
    return tx_complete(FORMAT, tx_tap_to_value(FORMAT, box), 1.0f);
}
