// The source and the target of a separable kernel: texels, or with FROM_ARRAY and TO_ARRAY arrays. Texels count
// their entries along z. With BY_CHANNEL a thread has one channel of two arrays, and else up to four.

#define ENDS TX_ENV, const context *c, TX_TYPE_OF(from) from
#define ends tx_env, c, from

// The place of a texel, from the bytes between neighbours. A thread marches along DOWN, so that is added last: each
// step then takes one instruction.
TX_FN TX_GLOBAL uchar* place_of(TX_GLOBAL const uchar* first, int4 steps, int3 p) {
    TX_UNROLL
    for (int i = 1; i <= 3; ++i) first += (tx_i64)tx_component(p, (DOWN + i) % 3) * tx_component(steps, (DOWN + i) % 3);
    return (TX_GLOBAL uchar*)first;
}

#if FROM_ARRAY || TO_ARRAY
// A part of an array from a texel on. With LONG_STEPS, an `int` does not hold the bytes between neighbours.
TX_FN tx_strided from_texel(const context* c, tx_strided array, int4 steps, int3 p) {
    array = tx_part_of(array, c->entry, c->channel);
    array.memory = LONG_STEPS ? tx_address_of(array, p, 0) : place_of(array.memory, steps, p);
    return array;
}
#endif

#if !FROM_SCRATCH
TX_FN REAL4 read_values(ENDS, int3 p) {
#if !FROM_ARRAY
    p.z += c->entry;
    return TX_OF(from, tx_value)(tx_env, TX_STATE_OF(from), tx_make_part(p.z, 0), p);
#else
    const tx_strided texel = from_texel(c, from, c->job.from_steps, p);
    if (BY_CHANNEL) return IN_REAL(tx_all)(IN_REAL(tx_read)(texel, make_int3(0), 0));
    return IN_REAL(tx_read)(texel, make_int3(0));
#endif
}
#endif

#if !TO_SCRATCH
TX_FN void write_values(TX_ENV, const context* c, TX_TYPE_OF(to) to, int3 p, REAL4 texel) {
    texel = IN_REAL(tx_complete)(LANES, texel, 1);
#if !TO_ARRAY
    p.z += c->entry;
    tx_store_bytes(to, p, tx_pack(TO_FORMAT, IN_REAL(tx_encode)(tx_srgb, TO_FORMAT, texel)));
#else
    const tx_strided place = from_texel(c, to, c->job.to_steps, p);
    const int3 here = make_int3(0);
    if (BY_CHANNEL)
        tx_write(place, here, 0, ACCUMULATES ? IN_REAL(tx_read)(place, here, 0) + texel.x : texel.x);
    else
        tx_write(place, here, ACCUMULATES ? IN_REAL(tx_read)(place, here) + texel : texel);
#endif
}
#endif

TX_FN REAL border_channel(const context* c, int channel) {
    channel = min(c->channel + channel, 3);
    return DOUBLES && channel >= 2 ? real_in(c->job.border_end, channel - 2) : real_in(c->job.border, channel);
}
