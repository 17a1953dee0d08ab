// The types of an array's elements. Like a format, a scalar type is an integer that is a constant once
// inlined.
//
// An element's bits fill a `tx_u64`, sign-extended if it is a signed integer. As bits, every type can be
// moved on a device that has no arithmetic for it.

#define TX_SCALAR_IS_INTEGER(scalar) ((scalar) <= TX_I64)
#define TX_SCALAR_IS_SIGNED(scalar) (TX_SCALAR_IS_INTEGER(scalar) && (scalar) % 2 == 1)
#define TX_SCALAR_BYTES(scalar) \
    (TX_SCALAR_IS_INTEGER(scalar) ? 1 << (scalar) / 2 : (scalar) == TX_F64 ? 8 : (scalar) == TX_F32 ? 4 : 2)

// The bits of four channels.
typedef struct {
    tx_u64 at[4];
} tx_bits4;

TX_FN tx_u64 tx_greatest_integer(int scalar) {
    return ~(tx_u64)0 >> (64 - 8 * TX_SCALAR_BYTES(scalar) + TX_SCALAR_IS_SIGNED(scalar));
}

// The bits of an element in another type, which is the same one or else both are integers.
TX_FN tx_u64 tx_saturate(int from, int to, tx_u64 bits) {
    if (from == to) return bits;
    const tx_u64 greatest = tx_greatest_integer(to), least = TX_SCALAR_IS_SIGNED(to) ? ~greatest : 0;
    if (TX_SCALAR_IS_SIGNED(from) && (tx_i64)bits < 0) return (tx_i64)bits < (tx_i64)least ? least : bits;
    return bits > greatest ? greatest : bits;
}

// Of up to eight labels, the one whose weights add up to the most, and the lowest of those that tie.
TX_FN tx_u64 tx_elect(int scalar, int count, const tx_u64* labels, const tx_u64* weights) {
    tx_u64 winner = labels[0], most = 0;
    // A label's first tap gathers the votes of all its later ones.
    TX_UNROLL_ON_GPU
    for (int n = 0; n < 8; ++n) {
        if (n >= count) continue;
        tx_u64 votes = weights[n];
        TX_UNROLL_ON_GPU
        for (int later = 1; later < 8; ++later)
            if (later > n && later < count) votes += labels[later] == labels[n] ? weights[later] : 0;
        const bool lower =
            TX_SCALAR_IS_SIGNED(scalar) ? (tx_i64)labels[n] < (tx_i64)winner : labels[n] < winner;
        if (votes > most || (votes == most && lower)) most = votes, winner = labels[n];
    }
    return winner;
}

TX_FN uint tx_round_to_bfloat(float value) {
    const uint bits = as_uint(value);
    return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// A channel of a texel's code as bits, and back.
TX_FN tx_u64 tx_channel_to_bits(int format, uint code) {
    if (TX_IS_HALF(format)) return tx_code_to_half(code);
    return TX_IS_SIGNED(format) ? (tx_u64)(tx_i64)(int)code : (tx_u64)code;
}

TX_FN uint tx_bits_to_channel(int format, tx_u64 bits) {
    return TX_IS_HALF(format) ? tx_half_to_code((uint)bits) : (uint)bits;
}

TX_FN tx_bits4 tx_code_to_bits(int format, uint4 code) {
    const tx_bits4 bits = {{tx_channel_to_bits(format, code.x), tx_channel_to_bits(format, code.y),
                            tx_channel_to_bits(format, code.z), tx_channel_to_bits(format, code.w)}};
    return bits;
}

TX_FN uint4 tx_bits_to_code(int format, tx_bits4 bits) {
    return make_uint4(tx_bits_to_channel(format, bits.at[0]), tx_bits_to_channel(format, bits.at[1]),
                      tx_bits_to_channel(format, bits.at[2]), tx_bits_to_channel(format, bits.at[3]));
}

// The scalar type of an integer format's channels.
#define TX_SCALAR_OF(format) (2 * (TX_BITS(format) / 16) + TX_IS_SIGNED(format))
