// An exact cubic warp of a volume takes 64 taps for each texel, a quintic one 216, and neighbours share most
// of them. So a group first copies the box of taps under its tile to local memory.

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

// How far a tap is from its stored texel along x, where no address mode moves it.
#define SHIFT (tx_state_0->padding[0] - tx_state_0->tile[0])

// The box under a tile, from the cursor at its corner. `reach` has the way from there to the least index on
// each axis, and then to the greatest.
TX_FN tap_box tap_box_for(TX_ENV, TX_IN_LOCAL uint4* staged_runs, const cursor* corner, const tx_u64* reach) {
    int ends[6];
    TX_UNROLL
    for (int i = 0; i < 6; ++i) {
        const fixed index = plus(corner->on[i % 3], make_fixed(reach[2 * i], reach[2 * i + 1]));
        ends[i] = position_of_fixed(index, TAME).texel + (i < 3 ? -((TAPS - 1) / 2) : TAPS / 2);
    }
    tap_box s;
    s.runs = staged_runs;
    s.first = make_int3(ends[0] - ((ends[0] + SHIFT) & (RUN - 1)), ends[1], ends[2]);
    s.last = TX_INT3(ends + 3);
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

// Whether the box holds these taps, which a rule for positions may have moved elsewhere.
TX_FN bool holds(TX_ENV, tap_box s, const source_taps* taps) {
    bool inside = true;
    TX_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
        const int first = taps->on[axis].first;
        if (TX_OF(from, tx_outside)(TX_STATE_OF(from), axis) != TX_EXTEND)
            inside &= first >= tx_component(s.first, axis) && first + TAPS - 1 <= tx_component(s.last, axis);
    }
    return inside && !taps->is_border;
}

// The sample of taps that are all in the box.
TX_FN float4 staged_sample(TX_SRGB_TABLE, tap_box s, const source_taps* taps) {
    const int3 first = make_int3(taps->on[0].first, taps->on[1].first, taps->on[2].first) - s.first;
    const int row = s.size.x * RUN, slice = row * s.size.y;
    float4 box = tx_all(-0.0f);
    TX_UNROLL
    for (int k = 0; k < TAPS; ++k) {
        float4 plane = tx_all(-0.0f);
        TX_UNROLL
        for (int j = 0; j < TAPS; ++j) {
            float4 line = tx_all(-0.0f);
            TX_UNROLL
            for (int i = 0; i < TAPS; ++i) {
                const uint4 bytes =
                    staged_bytes(s, first.x + i + (first.y + j) * row + (first.z + k) * slice);
                const float4 tap = tx_code_to_tap(tx_srgb, FORMAT, tx_unpack(FORMAT, bytes));
                line = tx_blend(taps->on[0].weights[i], tap, line);
            }
            plane = tx_blend(taps->on[1].weights[j], line, plane);
        }
        box = tx_blend(taps->on[2].weights[k], plane, box);
    }
    return tx_tap_to_value(FORMAT, box);
}

// The sample at a mapped point: from the box if that `fits` and holds its taps, and else from the source.
// Each way finds taps of its own, so that it does only the work that it needs.
TX_FN float4 sample_at(TX_ENV, const map* m, tap_box s, bool fits, mapped_point here) {
    const tx_state* state = TX_STATE_OF(from);
    const tx_part part = tx_make_part(0, 0);
    source_taps staged, loaded, slow;
    float4 value;
    find_taps(state, m, here, 0, make_int3(0), &staged);
    if (fits && holds(tx_env, s, &staged)) {
        value = staged_sample(tx_srgb, s, &staged);
        if (TX_OF(from, tx_settle)(state, &value, true)) return value;
    } else {
        find_taps(state, m, here, 0, make_int3(0), &loaded);
        if (TX_OF(from, tx_try_taps)(tx_env, state, part, &loaded, &value)) return value;
    }
    find_taps(state, m, here, 0, make_int3(0), &slow);
    return TX_OF(from, tx_sample_taps)(tx_env, state, part, &slow);
}
