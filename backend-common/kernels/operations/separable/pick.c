// A resize in which each output is one texel of the source, or the border: the nearest, or with VOTES the label with
// the most weight. The axes that take a pass are the bits of PASSES.

const tx_state* s = TX_STATE_OF(from);
const share own = share_of(work, tx_id);
const context c = {job, table_x, table_y, table_z, 0, 0, 0};

// The first and the last tap of each axis. A row with none is the border.
int3 texels[2] = {own.id, own.id};
uint votes[3][2];
TX_UNROLL
for (int axis = 0; axis < 3; ++axis) {
    votes[axis][0] = 1, votes[axis][1] = 0;
    if (!(PASSES >> axis & 1)) continue;
    const row taps = row_of(&c, axis, tx_component(own.id, axis));
    const tap first = tap_of(&c, axis, taps, taps.first), next = tap_of(&c, axis, taps, taps.first + 1);
    const int count = taps.end - taps.first, index = count > 0 ? first.index : BORDER_TAP;
    texels[0] = with(texels[0], axis, index);
    texels[1] = with(texels[1], axis, count > 1 ? next.index : index);
    votes[axis][0] = count > 0 ? first.votes : 1, votes[axis][1] = count > 1 ? next.votes : 0;
}
if (Z_IS_ENTRY) texels[0].z = texels[1].z = 0;
const int entry = entry_of(own, make_int3(0));

#define TAPS 8
// Along an axis that takes no pass, a tap is the one before it again.
#define TEXEL(n) make_int3(texels[n & PASSES & 1].x, texels[(n & PASSES) >> 1 & 1].y, texels[(n & PASSES) >> 2].z)
#define IS_BORDER(n) (min(TEXEL(n).x, min(TEXEL(n).y, TEXEL(n).z)) < 0)
#define STORED(n) in_source(&c, max(TEXEL(n), 0))
#define PART(n) tx_make_part(entry + (FROM_ARRAY ? 0 : STORED(n).z), channel)
#define BITS(n) TX_OF(from, tx_bits)(tx_env, s, TX_OF(from, tx_level)(s, 0), PART(n), STORED(n) + lift)
const int3 lift = make_int3(0, 0, FROM_ARRAY ? 0 : entry);

TX_ROLLED
for (int channel = own.first_channel; channel < own.end_channel; channel += CHANNEL_STEP) {
#if VOTES
    tx_bits4 ballots[TAPS], bits = {{0, 0, 0, 0}};
    TX_UNROLL
    for (int n = 0; n < TAPS; ++n) ballots[n] = BITS(n);
    TX_UNROLL
    for (int lane = 0; lane < FROM_CHANNELS; ++lane) {
        tx_u64 labels[TAPS], weights[TAPS];
        bool alike = true;
        TX_UNROLL
        for (int n = 0; n < TAPS; ++n) {
            labels[n] = BORDERS && IS_BORDER(n) ? TX_OF(from, tx_border_bits)(s, channel + lane) : ballots[n].at[lane];
            weights[n] = (tx_u64)votes[0][n & 1] * votes[1][n >> 1 & 1] * votes[2][n >> 2];
            alike &= labels[n] == labels[0];
        }
        bits.at[lane] = alike ? labels[0] : tx_elect(FROM_SCALAR, TAPS, labels, weights);
    }
#if MOVES
    store(tx_env, to, own.id, own.batch, channel, picked(bits, false, FILL(channel)));
#else
    store(tx_env, to, own.id, own.batch, channel, completed(IN_REAL(tx_decode)(FROM_SCALAR, bits), false));
#endif
#elif MOVES
    store(tx_env, to, own.id, own.batch, channel, picked(BITS(0), IS_BORDER(0), FILL(channel)));
#else
    const REAL4 value = completed(TX_OF(from, tx_value)(tx_env, s, PART(0), STORED(0) + lift), false);
    store_picked(tx_env, to, own.id, own.batch, channel, value, IS_BORDER(0), FILL(channel));
#endif
}
