// The source and the target of a separable kernel: texels, or with FROM_ARRAY and TO_ARRAY arrays. Texels count
// their entries along z. With BY_CHANNEL a thread has one channel of two arrays, and else up to four.

#define ENDS TX_ENV, const context *c, TX_TYPE_OF(from) from
#define ends tx_env, c, from

#if !FROM_SCRATCH
TX_FN REAL4 read_values(ENDS, int3 p) {
#if !FROM_ARRAY
    p.z += c->entry;
    return TX_OF(from, tx_value)(tx_env, TX_STATE_OF(from), tx_make_part(p.z, 0), p);
#elif BY_CHANNEL
    return IN_REAL(tx_all)(IN_REAL(tx_read)(tx_part_of(from, c->entry, c->channel), p, 0));
#else
    return IN_REAL(tx_read)(tx_part_of(from, c->entry, c->channel), p);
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
    const tx_strided part = tx_part_of(to, c->entry, c->channel);
    if (BY_CHANNEL)
        tx_write(part, p, 0, ACCUMULATES ? IN_REAL(tx_read)(part, p, 0) + texel.x : texel.x);
    else
        tx_write(part, p, ACCUMULATES ? IN_REAL(tx_read)(part, p) + texel : texel);
#endif
}
#endif

TX_FN REAL border_channel(const context* c, int channel) {
    channel = min(c->channel + channel, 3);
    return DOUBLES && channel >= 2 ? real_in(c->job.border_end, channel - 2) : real_in(c->job.border, channel);
}
