// `sample` and `warp` from one level, by loads. A thread finds the taps of SPAN texels once, and then goes
// through their channels, with the loads of all of them in flight before it stores the first.

const tx_state* s = TX_STATE_OF(from);
// Along x, a thread's texels lie apart, so that neighbouring threads still take neighbouring texels.
const int3 apart = make_int3(SPAN_AXIS == 0 ? tx_extent.x / SHARERS : 0, SPAN_AXIS == 1, SPAN_AXIS == 2);
share own = share_of(work, tx_id);
own.id *= make_int3(1, SPAN_AXIS == 1 ? SPAN : 1, SPAN_AXIS == 2 ? SPAN : 1);
if (SHARERS > 1 && own.first_channel >= own.end_channel) return;
const int entry = entry_of(own, origin);
MAP_FOR(m, entry, own.batch);

#define NTH(i) (own.id + (i) * apart)
#define NTH_INSIDE(i) min(NTH(i), work.size - 1)
#define EACH_CHANNEL for (int channel = own.first_channel; channel < own.end_channel; channel += CHANNEL_STEP)

// Which of the thread's texels the quick pass has not settled.
uint unsettled = (1 << SPAN) - 1;

#if HAS_QUICK_PASS
map usual = m;
if (make_usual(&usual)) {
    COORDINATE4 given[SPAN];
    TX_UNROLL
    for (int i = 0; i < SPAN; ++i) given[i] = given_for(tx_env, &m, NTH_INSIDE(i));

    source_taps taps[SPAN];
    int slices[SPAN];
    unsettled = 0;
    cursor c = cursor_at(&usual, own.id);
    TX_UNROLL
    for (int i = 0; i < SPAN; ++i) {
        slices[i] = find_taps(s, &m, mapped_point_at(&usual, &c, NTH(i), given[i]), entry, ORDERS, &taps[i]);
        advance(&c, &usual, SPAN_AXIS);
    }

    TX_ROLLED
    EACH_CHANNEL {
        result results[SPAN];
        TX_UNROLL
        for (int i = 0; i < SPAN; ++i)
            unsettled |= (uint)!try_taps(tx_env, tx_make_part(slices[i], channel), &taps[i], &results[i])
                         << i;
        TX_UNROLL
        for (int i = 0; i < SPAN; ++i)
            store_result(tx_env, to, NTH(i), own.batch, channel, results[i], taps[i].is_border, fill);
    }
}
#endif

TX_ROLLED
for (int i = 0; unsettled != 0; ++i, unsettled >>= 1) {
    if (unsettled % 2 == 0) continue;
    source_taps taps;
    const int slice = find_taps(s, &m, mapped_point_of(tx_env, &m, NTH_INSIDE(i)), entry, ORDERS, &taps);
    TX_ROLLED
    EACH_CHANNEL {
        const result settled = sample_taps(tx_env, tx_make_part(slice, channel), &taps);
        store_result(tx_env, to, NTH(i), own.batch, channel, settled, taps.is_border, fill);
    }
}
