// The `tx_` functions of the dialect for source `$`. An empty slot of a table reads as zero.

#define UNLESS_EMPTY(zero) \
    STATE;                 \
    if (TABLE && s->levels == 0) return zero

TX_FN float4 tx_sample_$(ENTRY, float4 p, float lod, int derivative) {
    UNLESS_EMPTY(tx_all(0.0f));
    if (derivative != TX_NO_AXIS && (CUBE || (uint)derivative >= DIMENSIONS)) return tx_all(0.0f);
    const tx_query query = tx_query_at(p, lod, make_int3(derivative == 0, derivative == 1, derivative == 2));
    return convert_float4(tx_answer_$(source, &query));
}

TX_FN float4 tx_sample_grad_$(ENTRY, float4 p, float3 a, float3 b, float3 c) {
    UNLESS_EMPTY(tx_all(0.0f));
    const tx_query query = tx_query_along_$(s, p, a, b, c);
    return convert_float4(tx_answer_$(source, &query));
}

TX_FN float tx_lod_$(ENTRY, float4 p, float3 a, float3 b, float3 c) {
    UNLESS_EMPTY(0.0f);
    return 0.5f * tx_log2(tx_footprint_$(s, p, a, b, c).long2);
}

TX_FN uint4 tx_nearest_bytes_$(ENTRY, float4 p, float lod) {
    UNLESS_EMPTY(make_uint4(0, 0, 0, 0));
    tx_bits4 bits;
    if (!tx_pick_at_$(source, p, lod, tx_make_filter(TX_NEAREST, 0.0f), &bits))
        return tx_pack(FORMAT, tx_bits_to_code(FORMAT, bits));
    if (!TX_IS_INTEGER(FORMAT)) return tx_pack(FORMAT, tx_encode(tx_srgb, FORMAT, TX_FLOAT4(s->border)));
    return tx_pack(FORMAT, make_uint4((uint)tx_border_bits_$(s, 0), (uint)tx_border_bits_$(s, 1),
                                      (uint)tx_border_bits_$(s, 2), (uint)tx_border_bits_$(s, 3)));
}

TX_FN float4 tx_gather_$(ENTRY, float4 p, int channel) {
    UNLESS_EMPTY(tx_all(0.0f));
    return convert_float4(tx_gather_at_$(source, p, channel));
}

TX_FN float4 tx_fetch_$(ENTRY, int3 p) {
    UNLESS_EMPTY(tx_all(0.0f));
    const tx_level level = tx_level_$(s, 0);
    p = clamp(p, -2100000000, 2100000000);
    if (DIMENSIONS < 3) p.z = clamp(p.z, 0, level.size.z - 1);
    if (CUBE) p = make_int3(clamp(p.x, -2, level.size.x + 1), clamp(p.y, -2, level.size.x + 1), p.z);
    return convert_float4(tx_fetch_value_$(source, p));
}

TX_FN float4 tx_load_$(ENTRY, int3 p, int level) {
    UNLESS_EMPTY(tx_all(0.0f));
    return tx_decode(tx_srgb, FORMAT, tx_load_code_$(source, p, level));
}

TX_FN uint4 tx_load_uint_$(ENTRY, int3 p, int level) {
    UNLESS_EMPTY(make_uint4(0, 0, 0, 0));
    const uint4 c = tx_load_code_$(source, p, level);
    const int channels = TX_CHANNELS(FORMAT);
    return make_uint4(c.x, channels > 1 ? c.y : 0, channels > 2 ? c.z : 0, channels > 3 ? c.w : 1);
}

TX_FN uint4 tx_load_bytes_$(ENTRY, int3 p, int level) {
    UNLESS_EMPTY(make_uint4(0, 0, 0, 0));
    return tx_pack(FORMAT, tx_load_code_$(source, p, level));
}

TX_FN uint4 tx_run_$(ENTRY, int3 run) {
    UNLESS_EMPTY(make_uint4(0, 0, 0, 0));
    return tx_load_run_$(source, run);
}

TX_FN int3 tx_size_$(ENTRY, int level) {
    UNLESS_EMPTY(make_int3(0, 0, 0));
    return (uint)level < (uint)s->levels ? tx_level_$(s, level).extent : make_int3(0, 0, 0);
}

TX_FN int tx_levels_$(ENTRY, int unused) {
    UNLESS_EMPTY(0);
    return s->levels;
}

TX_FN float4 tx_border_$(ENTRY, int unused) {
    UNLESS_EMPTY(tx_all(0.0f));
    return tx_complete(FORMAT, TX_FLOAT4(s->border), 1.0f);
}

#undef UNLESS_EMPTY
