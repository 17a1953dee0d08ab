// How threads share out a target, and how they store to it: texels, or with TO_ARRAY an array.
// `src/operations/target.rs` declares all that this takes.

// The first texel of a thread, and the channels that it takes of each: four at a time, CHANNEL_STEP apart.
typedef struct {
    int3 id;
    int batch;
    int first_channel, end_channel;
} share;

#define CHANNEL_STEP (4 * SHARERS)
#define ORDERS make_int3(ORDER_X, ORDER_Y, ORDER_Z)

// Four threads that follow one another are a quad, and share a pass through a texture unit. Each quad lies on
// QUAD_ROWS rows. Or else SHARERS threads that follow one another take turns at the channels of a texel.
//
// Along z, the threads count through the slices, then through the parts of the channels, and then through the
// batch.
TX_FN share share_of(Work work, int3 thread) {
    const uint x = thread.x, z = thread.z;
    const uint slab = !SLABS ? 0 : SLICES ? z / work.slices : z;
    const uint batch = PARTS ? slab / work.parts : slab, part = PARTS ? slab - batch * work.parts : 0;
    share own;
    own.id = make_int3(x / (QUAD_ROWS * SHARERS), thread.y * QUAD_ROWS + x % QUAD_ROWS,
                       SLICES ? z - slab * work.slices : 0);
    own.batch = SLABS ? work.first_batch + batch : 0;
    own.first_channel = part * work.part_channels + x % SHARERS * 4;
    own.end_channel = MANY_CHANNELS ? min((part + 1) * work.part_channels, work.channels) : 1;
    return own;
}

// The entry of a texel, which picks the source's entry or layer, and the matrix.
TX_FN int entry_of(share own, int3 origin) { return Z_IS_ENTRY ? own.id.z + origin.z : own.batch; }

// Stores the lanes from a channel on. A texel that lies outside the target is dropped.
TX_FN void store(TX_ENV, TX_TYPE_OF(to) to, int3 id, int batch, int channel, REAL4 values) {
#if TO_ARRAY
    if (tx_within(id, tx_lengths(to))) tx_write(tx_part_of(to, batch, channel), id, values);
#else
    tx_store_bytes(to, id, tx_pack(TO_FORMAT, IN_REAL(tx_encode)(tx_srgb, TO_FORMAT, values)));
#endif
}

// The same for bits of the target's own type.
TX_FN void store(TX_ENV, TX_TYPE_OF(to) to, int3 id, int batch, int channel, tx_bits4 bits) {
#if TO_ARRAY
    if (tx_within(id, tx_lengths(to))) tx_write_bits(tx_part_of(to, batch, channel), id, bits);
#else
    tx_store_bytes(to, id, tx_pack(TO_FORMAT, tx_bits_to_code(TO_FORMAT, bits)));
#endif
}

// Sets the channels that the source lacks. Those of a derivative are all zero.
TX_FN REAL4 completed(REAL4 values, bool is_derivative) {
    return IN_REAL(tx_complete)(FROM_CHANNELS, values, is_derivative ? 0 : 1);
}

#if PICKS
// The border as the target's bits, from a channel on, with the channels that the source lacks set. That of a
// normalized format comes as floats.
TX_FN tx_bits4 fill_from(TX_SRGB_TABLE, tx_u64_4 fill, int channel) {
    const bool first = channel == 0;
    const tx_bits4 bits = {{first ? fill.at[0] : fill.at[3], first ? fill.at[1] : fill.at[3],
                            first ? fill.at[2] : fill.at[3], fill.at[3]}};
    if (TO_SCALAR >= 0) return bits;
    return tx_code_to_bits(TO_FORMAT, tx_encode(tx_srgb, TO_FORMAT, tx_decode_float(TX_F32, bits)));
}

#define FILL(channel) fill_from(tx_srgb, fill, channel)

// The target's bits for a texel that was picked, or else for the border.
TX_FN tx_bits4 picked(tx_bits4 bits, bool is_border, tx_bits4 fill) {
    TX_UNROLL
    for (int lane = 0; lane < 4; ++lane)
        bits.at[lane] = is_border || lane >= FROM_CHANNELS
                            ? fill.at[lane]
                            : tx_saturate(FROM_SCALAR, TO_SCALAR, bits.at[lane]);
    return bits;
}

// Stores one that was picked as a value, or else the border.
TX_FN void store_picked(TX_ENV, TX_TYPE_OF(to) to, int3 id, int batch, int channel, REAL4 values,
                        bool is_border, tx_bits4 fill) {
    if (is_border)
        store(tx_env, to, id, batch, channel, fill);
    else
        store(tx_env, to, id, batch, channel, values);
}
#endif
