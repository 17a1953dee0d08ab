// The texels that an output of a nearest or a label resize can be.

// The first and the last tap of each axis, and their weights as labels.
typedef struct {
    int3 texels[2];
    uint votes[3][2];
} candidates;

// Sets those of one axis. It takes a pass if its bit is set in PASSES, and a row with no taps is the border.
TX_FN void find_candidates(const context* c, candidates* found, int axis, int output) {
    int indices[2] = {output, output};
    found->votes[axis][0] = 1, found->votes[axis][1] = 0;
    if (PASSES >> axis & 1) {
        const row taps = row_of(c, axis, output);
        const tap first = tap_of(c, axis, taps, taps.first), next = tap_of(c, axis, taps, taps.first + 1);
        const int count = taps.end - taps.first;
        indices[0] = count > 0 ? first.index : BORDER_TAP;
        indices[1] = count > 1 ? next.index : indices[0];
        found->votes[axis][0] = count > 0 ? first.votes : 1;
        found->votes[axis][1] = count > 1 ? next.votes : 0;
    }
    found->texels[0] = with(found->texels[0], axis, indices[0]);
    found->texels[1] = with(found->texels[1], axis, indices[1]);
}

// The bits of `n` choose the tap along x, y and z.
TX_FN int3 candidate(const candidates* found, int n) {
    n &= PASSES;
    return make_int3(found->texels[n & 1].x, found->texels[n >> 1 & 1].y, found->texels[n >> 2].z);
}

TX_FN bool is_border(int3 texel) { return min(texel.x, min(texel.y, texel.z)) < 0; }

// Where a candidate of the thread's entry is stored. The border is loaded too, from anywhere.
TX_FN int3 stored(const context* c, int3 texel) {
    return in_source(c, max(texel, 0)) + make_int3(0, 0, FROM_ARRAY ? 0 : c->entry);
}

TX_FN tx_part part_at(const context* c, int3 p) { return tx_make_part(FROM_ARRAY ? c->entry : p.z, c->channel); }

TX_FN tx_bits4 bits_at(TX_ENV, const context* c, int3 p) {
    const tx_state* s = TX_STATE_OF(from);
    return TX_OF(from, tx_bits)(tx_env, s, TX_OF(from, tx_level)(s, 0), part_at(c, p), p);
}

#if VOTES
// The label with the most weight in each lane.
TX_FN tx_bits4 winners(TX_ENV, const context* c, const candidates* found) {
    tx_bits4 ballots[8], bits = {{0, 0, 0, 0}};
    TX_UNROLL
    for (int n = 0; n < 8; ++n) ballots[n] = bits_at(tx_env, c, stored(c, candidate(found, n)));
    TX_UNROLL
    for (int lane = 0; lane < FROM_CHANNELS; ++lane) {
        const tx_u64 border = TX_OF(from, tx_border_bits)(TX_STATE_OF(from), c->channel + lane);
        tx_u64 labels[8], weights[8];
        bool alike = true;
        TX_UNROLL
        for (int n = 0; n < 8; ++n) {
            labels[n] = BORDERS && is_border(candidate(found, n)) ? border : ballots[n].at[lane];
            weights[n] = (tx_u64)found->votes[0][n & 1] * found->votes[2][n >> 2] * found->votes[1][n >> 1 & 1];
            alike &= labels[n] == labels[0];
        }
        bits.at[lane] = alike ? labels[0] : tx_elect(FROM_SCALAR, 8, labels, weights);
    }
    return bits;
}
#endif
