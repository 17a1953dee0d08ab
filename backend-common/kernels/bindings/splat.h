// The adjoint of a sample of `$`: each texel gains the value times the weight that `tx_sample` gives it. With
// BOUNDED, the memory holds integer sums, which the launch then adds to the target.

TX_FN void tx_splat_$(TX_ENV, float4 p, float4 value) {
    if (!tx_inside) return;
    const tx_state* s = tx_state_$;
    const tx_level level = {0, TX_INT3(s->place.size), TX_INT3(s->extent), 0, 0, 0};
    const tx_filter filter = tx_filter_$(s, 0.0f);
    tx_positions_float at;
    TX_UNROLL
    for (int axis = 0; axis < DIMENSIONS; ++axis)
        at.on[axis] =
            tx_position_of(tx_limit(tx_component(p, axis) * TX_AT(s->scale, axis)), tx_on_edges(filter));
    tx_taps_$ taps;
    tx_find_taps_$(s, level, &at, filter, make_int3(0), &taps);
    if (taps.is_border) return;
    const int layer = ARRAY ? clamp(tx_round_to_int(tx_component(p, DIMENSIONS)), 0, level.size.z - 1) : 0;

    UNROLL_SLICES
    for (int k = 0; k < (DIMENSIONS > 2 ? TAPS : 1); ++k) {
        UNROLL_TAPS
        for (int n = 0; n < (DIMENSIONS > 1 ? TAPS * TAPS : TAPS); ++n) {
            const int i = n % TAPS, j = n / TAPS;
            const float weight = tx_weight_of_$(&taps, i, j, k);
            if (weight == 0.0f || tx_is_beyond_$(&taps, i, j, k)) continue;
            const int3 texel = tx_texel_of_$(&taps, i, j, k) + make_int3(0, 0, layer);
            TX_GLOBAL uchar* sums = tx_memory_$ + tx_element(&s->place, texel, (BOUNDED ? 8 : 4) * CHANNELS);
            TX_UNROLL
            for (int channel = 0; channel < CHANNELS; ++channel) {
#if BOUNDED
                const float term = weight * (tx_component(value, channel) * s->gain);
                if (fabs(term) < 0x1p60f)
                    tx_add_term((TX_GLOBAL tx_i64*)sums + channel, tx_term(term));
                else
                    tx_mark((TX_GLOBAL tx_i64*)sums + channel, term);
#else
                tx_add_at((TX_GLOBAL float*)sums + channel, weight * tx_component(value, channel));
#endif
            }
        }
    }
}

TX_FN int3 tx_splat_size_$(TX_ENV) { return TX_INT3(tx_state_$->extent); }
