// `sample` by the points' coordinates as floats: for levels, cubes and the hardware's filter, gathers and
// texels.

const tx_state* s = TX_STATE_OF(from);
const share own = share_of(work, tx_id);
MAP_FOR(m, 0, own.batch);

TX_ROLLED
for (uint x = own.id.x; x < (uint)work.size.x; x += tx_extent.x) {
    const int3 id = make_int3(x, own.id.y, own.id.z);
    const float4 p =
        tx_xyzw(vector(&m, id, 0, true), POINTS_HAVE_LAYERS ? number(&m, id, COORDINATES) : 0.0f);
    const int rest = COORDINATES + POINTS_HAVE_LAYERS;
    const float level = LOD == OWN_LOD ? number(&m, id, rest) : lod;

#if FETCH == TEXEL
    int3 texel = make_int3(index_of(p.x), index_of(p.y), index_of(p.z));
    if (POINTS_HAVE_LAYERS && COORDINATES < 3) texel.z = index_of(p.w);
    if (POINTS_HAVE_LAYERS && COORDINATES == 3)
        texel.z = (uint)texel.z < 6 ? 6 * clamp(index_of(p.w), -1, 1 << 28) + texel.z : -1;
    const tx_bits4 bits = TX_OF(from, tx_load_bits)(tx_env, s, texel, index_of(level));
#if MOVES
    store(tx_env, to, id, own.batch, 0, picked(bits, false, FILL(0)));
#else
    store(tx_env, to, id, own.batch, 0, TX_OF(from, tx_bits_to_value)(tx_env, s, bits));
#endif
#elif FETCH == GATHER
    store(tx_env, to, id, own.batch, 0, TX_OF(from, tx_gather_at)(tx_env, s, p, which));
#elif FETCH == GATHER_AT_POSITIONS
    const mapped_point here = mapped_point_of(tx_env, &m, id);
    const int layer = TX_OF(from, tx_layer)(s, here.layer);
    store(tx_env, to, id, own.batch, 0, TX_OF(from, tx_gather_values)(tx_env, s, here.at, layer, which));
#else
#if LOD == GRADIENTS
    const float3 dx = vector(&m, id, rest, false), dy = vector(&m, id, rest + COORDINATES, false);
    const tx_query query = TX_OF(from, tx_query_along)(s, p, dx, dy, make_float3(0.0f));
#else
    tx_query query = tx_query_at(p, level, ORDERS);
    if (!FROM_EDGE) query.scales = make_float3(units.at[0], units.at[1], units.at[2]);
#endif
    answer(tx_env, to, id, own.batch, &query, false, fill);
#endif
}
