// Strided arrays, which built-in kernels take. Nothing here tests bounds: the kernel must stay inside.
//
// `tx_part_of` picks an entry and the channel to start from. A texel's next four channels, or as many as
// there are, are then its lanes, which are read and written together.

// `src/compile/state.rs` has the Rust twin. The axes are x, y, z, the channels and the batch.
typedef struct {
    tx_u64 offset;     // In bytes.
    tx_i64 strides[5]; // In elements.
    int lengths[5];
    int unused;
} tx_axes;

// All but the first three fields are constants once a function is inlined.
typedef struct {
    TX_GLOBAL uchar* memory;
    const tx_axes* axes;
    int channel;
    int scalar;
    int lanes;         // The channels, or 4 if there are more.
    bool ragged;       // Whether the last lanes can lie beyond the last channel.
    int vector;        // So many lanes are neighbours, and aligned, so that one access moves them.
    int unit_axis;     // 0 if x has a stride of 1, or else 3 if the channels have.
    bool long_offsets; // Whether a texel can be 2^31 elements from the first of its image.
    bool ties_away;
} tx_strided;

TX_FN int3 tx_lengths(tx_strided a) { return TX_INT3(a.axes->lengths); }
TX_FN int tx_channels(tx_strided a) { return a.axes->lengths[3]; }
TX_FN int tx_batch(tx_strided a) { return a.axes->lengths[4]; }

// An entry from a channel on. A batch of one serves any entry.
TX_FN tx_strided tx_part_of(tx_strided a, int entry, int channel) {
    a.memory += (entry * a.axes->strides[4] + channel * a.axes->strides[3]) * TX_SCALAR_BYTES(a.scalar);
    a.channel += channel;
#if TX_TAKES_PTX
    // Or else the compiler takes this sum apart, and adds its terms in 64 bits again for every element.
    asm("" : "+l"(a.memory));
#if TX_CUDA && __CUDACC_VER_MAJOR__ >= 12
    __builtin_assume(__isGlobal(a.memory));
#endif
#endif
    return a;
}

TX_FN bool tx_has_lane(tx_strided a, int lane) {
    return lane < a.lanes && (lane == 0 || !a.ragged || a.channel + lane < tx_channels(a));
}

// Where a channel of a texel is, counted from the part's first.
TX_FN TX_GLOBAL uchar* tx_address_of(tx_strided a, int3 p, int channel) {
    const tx_i64* strides = a.axes->strides;
    const tx_i64 across = a.unit_axis == 0 ? 1 : strides[0], between = a.unit_axis == 3 ? 1 : strides[3];
    const tx_i64 texel = a.long_offsets ? p.x * across + p.y * strides[1] + p.z * strides[2]
                                        : p.x * (int)across + (p.y * (int)strides[1] + p.z * (int)strides[2]);
    const int bytes = TX_SCALAR_BYTES(a.scalar);
    return a.memory + channel * between * bytes + texel * bytes;
}

// The bits of element `i` of some bytes, and the other way round.
TX_FN tx_u64 tx_element_in(int scalar, uint4 words, int i) {
    const int bytes = TX_SCALAR_BYTES(scalar), spare = 32 - 8 * min(bytes, 4);
    const uint word = tx_component(words, i * bytes / 4);
    if (bytes == 8) return (tx_u64)tx_component(words, 2 * i + 1) << 32 | word;
    const uint high = word >> i * bytes % 4 * 8 << spare;
    return TX_SCALAR_IS_SIGNED(scalar) ? (tx_u64)(tx_i64)((int)high >> spare) : (tx_u64)(high >> spare);
}

TX_FN uint4 tx_as_element(int scalar, tx_u64 bits, int i) {
    const int bytes = TX_SCALAR_BYTES(scalar);
    if (bytes == 8) return tx_in_word(2 * i, (uint)bits) | tx_in_word(2 * i + 1, (uint)(bits >> 32));
    return tx_in_word(i * bytes / 4, ((uint)bits & 0xffffffffu >> (32 - 8 * bytes)) << i * bytes % 4 * 8);
}

// One element.
TX_FN tx_u64 tx_read_bits(tx_strided a, int3 p, int channel) {
    const int bytes = TX_SCALAR_BYTES(a.scalar);
    return tx_element_in(a.scalar, tx_read_bytes(tx_address_of(a, p, channel), bytes, bytes), 0);
}

TX_FN void tx_write_bits(tx_strided a, int3 p, int channel, tx_u64 bits) {
    const int bytes = TX_SCALAR_BYTES(a.scalar);
    tx_write_bytes(tx_address_of(a, p, channel), bytes, bytes, tx_as_element(a.scalar, bits, 0));
}

// All lanes. Those that are not there read as zero.
TX_FN tx_bits4 tx_read_bits(tx_strided a, int3 p) {
    const int bytes = a.vector * TX_SCALAR_BYTES(a.scalar);
    uint4 words = make_uint4(0, 0, 0, 0);
    tx_bits4 bits;
#define LANE(i)                                                                                              \
    if (i % a.vector == 0 && tx_has_lane(a, i)) words = tx_read_bytes(tx_address_of(a, p, i), bytes, bytes); \
    bits.at[i] = tx_has_lane(a, i) ? tx_element_in(a.scalar, words, i % a.vector) : 0;
    LANE(0)
    LANE(1)
    LANE(2)
    LANE(3)
#undef LANE
    return bits;
}

TX_FN void tx_write_bits(tx_strided a, int3 p, tx_bits4 bits) {
    const int bytes = a.vector * TX_SCALAR_BYTES(a.scalar);
    uint4 words = make_uint4(0, 0, 0, 0);
#define LANE(i)                                                 \
    if (i % a.vector == 0) words = make_uint4(0, 0, 0, 0);      \
    words |= tx_as_element(a.scalar, bits.at[i], i % a.vector); \
    if ((i + 1) % a.vector == 0 && tx_has_lane(a, i))           \
        tx_write_bytes(tx_address_of(a, p, i + 1 - a.vector), bytes, bytes, words);
    LANE(0)
    LANE(1)
    LANE(2)
    LANE(3)
#undef LANE
}

// The same as values: `tx_read_float`, `tx_read_double` and `tx_write`, of one channel or of all lanes.
#define TX_VALUES(T)                                                                                     \
    TX_FN T tx_read_##T(tx_strided a, int3 p, int channel) {                                             \
        return tx_decode_##T(a.scalar, tx_read_bits(a, p, channel));                                     \
    }                                                                                                    \
    TX_FN T##4 tx_read_##T(tx_strided a, int3 p) { return tx_decode_##T(a.scalar, tx_read_bits(a, p)); } \
    TX_FN void tx_write(tx_strided a, int3 p, int channel, T value) {                                    \
        tx_write_bits(a, p, channel, tx_encode_scalar(a.scalar, value, a.ties_away));                    \
    }                                                                                                    \
    TX_FN void tx_write(tx_strided a, int3 p, T##4 values) {                                             \
        tx_write_bits(a, p, tx_encode_scalar(a.scalar, values, a.ties_away));                            \
    }

TX_VALUES(float)
#if TX_DOUBLES
TX_VALUES(double)
#endif
