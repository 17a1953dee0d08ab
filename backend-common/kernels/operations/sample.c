TX_ROLLED
for (uint x = tx_id.x; x < (uint)tx_size(to).x; x += tx_extent.x) {
    const int3 id = make_int3(x, tx_id.y, tx_id.z);
    const float3 position = vector(points, id, 0);
    const float layer = LAYERED ? field(points, id, COORDINATES) : 0.0f;
    const int rest = COORDINATES + LAYERED;
    const float level = LOD == OWN_LOD ? field(points, id, rest) : lod;

#if FETCH == TEXEL
    int3 texel = make_int3(index_of(position.x), index_of(position.y), index_of(position.z));
    if (LAYERED && COORDINATES < 3) texel.z = index_of(layer);
    if (LAYERED && COORDINATES == 3)
        texel.z = (uint)texel.z < 6 ? 6 * clamp(index_of(layer), -1, 1 << 28) + texel.z : -1;
    transfer(from, texel, index_of(level), to, id);
#elif FETCH == GATHER
    tx_store(to, id, tx_gather(from, tx_point(from, position, layer), which));
#elif FETCH == DERIVATIVE
    tx_store(to, id, tx_derivative_lod(from, tx_point(from, position, layer), which, level));
#elif LOD == GRADIENTS
    const float3 dx = vector(points, id, rest), dy = vector(points, id, rest + COORDINATES);
    tx_store(to, id,
             tx_sample_grad(from, tx_point(from, position, layer), tx_step(from, dx), tx_step(from, dy)));
#else
    tx_store(to, id, tx_sample_lod(from, tx_point(from, position, layer), level));
#endif
}
