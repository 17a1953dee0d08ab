// `sample` and `warp` from one level, by loads. A thread finds the taps of SPAN texels once, and then goes
// through their channels, with the loads of all of them in flight before it stores the first.

const tx_state* s = TX_STATE_OF(from);
const tx_level level = TX_OF(from, tx_level)(s, 0);
const int3 span = make_int3(1, SPAN_AXIS == 1 ? SPAN : 1, SPAN_AXIS == 2 ? SPAN : 1);
// Along x, a thread's texels lie apart, so that neighbouring threads still take neighbouring texels.
const int3 apart = make_int3(SPAN_AXIS == 0 ? tx_extent.x / SHARERS : 0, SPAN_AXIS == 1, SPAN_AXIS == 2);
share own = share_of(work, tx_id);
own.id *= span;
if (SHARERS > 1 && own.first_channel >= own.end_channel) return;
const int entry = entry_of(own, origin);
MAP_FOR(m, entry, own.batch);

#define NTH(i) (own.id + (i) * apart)
#define NTH_INSIDE(i) min(NTH(i), work.size - 1)
#define EACH_CHANNEL for (int channel = own.first_channel; channel < own.end_channel; channel += CHANNEL_STEP)

// Which of the thread's texels the quick pass has not settled.
uint unsettled = IS_QUICK ? 0 : (1 << SPAN) - 1;

#if IS_QUICK
source_taps taps[SPAN];
int slices[SPAN];
cursor c = cursor_at(&m, own.id);
TX_UNROLL
for (int i = 0; i < SPAN; ++i) {
    slices[i] = find_taps(s, &m, site_at(tx_env, &m, &c, NTH_INSIDE(i)), entry, ORDERS, &taps[i]);
    advance(&c, &m, SPAN_AXIS);
}

TX_ROLLED
EACH_CHANNEL {
#if MOVES
    tx_bits4 results[SPAN];
#else
    REAL4 results[SPAN];
#endif
    TX_UNROLL
    for (int i = 0; i < SPAN; ++i) {
        const tx_part part = tx_make_part(slices[i], channel);
#if MOVES
        const tx_bits4 bits = TX_OF(from, tx_pick)(tx_env, s, level, part, &taps[i]);
        results[i] = picked(bits, taps[i].is_border, FILL(channel));
#else
        unsettled |= (uint)!TX_OF(from, tx_try_taps)(tx_env, s, part, &taps[i], &results[i]) << i;
        results[i] = completed(results[i], tx_is_derivative(ORDERS));
#endif
    }
    TX_UNROLL
    for (int i = 0; i < SPAN; ++i) {
#if PICKS && !MOVES
        store_picked(tx_env, to, NTH(i), own.batch, channel, results[i], taps[i].is_border, FILL(channel));
#else
        store(tx_env, to, NTH(i), own.batch, channel, results[i]);
#endif
    }
}
#endif

#if !MOVES
TX_ROLLED
for (int i = 0; unsettled != 0; ++i, unsettled >>= 1) {
    if (unsettled % 2 == 0) continue;
    source_taps taps;
    const int slice = find_taps(s, &m, site_of(tx_env, &m, NTH_INSIDE(i)), entry, ORDERS, &taps);
    TX_ROLLED
    EACH_CHANNEL {
        const REAL4 sum = TX_OF(from, tx_sample_taps)(tx_env, s, tx_make_part(slice, channel), &taps);
        const REAL4 values = completed(sum, tx_is_derivative(ORDERS));
#if PICKS
        store_picked(tx_env, to, NTH(i), own.batch, channel, values, taps.is_border, FILL(channel));
#else
        store(tx_env, to, NTH(i), own.batch, channel, values);
#endif
    }
}
#endif
