// `copy` and `convert` with an array at one end or both. Beside texels, the batch of a 1D or 2D array counts
// as z.

const tx_state* s = TX_STATE_OF(from);
const share own = share_of(work, tx_id);
const int3 p = make_int3(own.id.x, own.id.y, Z_IS_ENTRY ? 0 : own.id.z);

TX_ROLLED
for (int channel = own.first_channel; channel < own.end_channel; channel += CHANNEL_STEP) {
    const tx_part part = tx_make_part(entry_of(own, make_int3(0)) + (FROM_ARRAY ? 0 : own.id.z), channel);
    const int3 texel = make_int3(p.x, p.y, FROM_ARRAY ? p.z : part.slice);
#if MOVES
    const tx_bits4 bits = TX_OF(from, tx_bits)(tx_env, s, TX_OF(from, tx_level)(s, 0), part, texel);
    store(tx_env, to, own.id, own.batch, channel, picked(bits, false, FILL(channel)));
#else
    store(tx_env, to, own.id, own.batch, channel,
          completed(TX_OF(from, tx_value)(tx_env, s, part, texel), false));
#endif
}
