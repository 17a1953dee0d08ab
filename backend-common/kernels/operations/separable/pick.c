// A resize in which each output is one texel of the source, or the border: the nearest, or with VOTES the label with
// the most weight. A thread takes `job.span` rows, which share their taps along x and z.

share own = share_of(work, tx_id);
context place = {job, table_x, table_y, table_z, 0, entry_of(own, make_int3(0)), 0};
const context* c = &place;
candidates found = {{own.id, own.id}};
find_candidates(c, &found, 0, own.id.x);
find_candidates(c, &found, 2, Z_IS_ENTRY ? 0 : own.id.z);
own.id.y *= job.span;

TX_ROLLED
for (int left = min(job.span, job.size.y - own.id.y); left > 0; --left, ++own.id.y) {
    find_candidates(c, &found, 1, own.id.y);
    const int3 nearest = candidate(&found, 0), p = stored(c, nearest);
    TX_ROLLED
    for (place.channel = own.first_channel; c->channel < own.end_channel; place.channel += CHANNEL_STEP) {
#define STORE(what) store(tx_env, to, own.id, own.batch, c->channel, what)
#if VOTES && MOVES
        STORE(picked(winners(tx_env, c, &found), false, FILL(c->channel)));
#elif VOTES
        STORE(completed(IN_REAL(tx_decode)(FROM_SCALAR, winners(tx_env, c, &found)), false));
#elif MOVES
        STORE(picked(bits_at(tx_env, c, p), is_border(nearest), FILL(c->channel)));
#else
        const REAL4 value = completed(TX_OF(from, tx_value)(TX_SOURCE(from), part_at(c, p), p), false);
        store_picked(tx_env, to, own.id, own.batch, c->channel, value, is_border(nearest), FILL(c->channel));
#endif
    }
}
