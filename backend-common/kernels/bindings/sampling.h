// Sampling of source `$`: from coordinates and a LOD to levels and positions, and from there to the
// hardware or to loads. A point is (x, y, z, layer), where a cube's (x, y, z) is a direction.

TX_FN int tx_layer_$(const tx_state* s, COORDINATE layer) {
    if (!ARRAY) return 0;
    layer = fmin(fmax(layer, (COORDINATE)0), (COORDINATE)TX_COORDINATE_LIMIT);
    return min((int)rint(layer), s->place.size[2] / FACES - 1);
}

TX_FN float3 tx_scale_$(const tx_state* s, tx_level level) {
    if (!MIPS) return TX_FLOAT3(s->scale);
    const float3 size = convert_float3(level.extent);
    const float3 full = convert_float3(FRAMED ? TX_INT3(s->extent) : TX_INT3(s->place.size));
    if (s->normalized) return size;
    return make_float3(tx_divide(size.x, full.x), tx_divide(size.y, full.y), tx_divide(size.z, full.z));
}

// A point in the level's texels; `slice` becomes its layer or face.
TX_FN float3 tx_locate_$(const tx_state* s, tx_level level, float4 p, int* slice) {
#if CUBE
    const int face = tx_face_of(tx_xyz(p));
    const float3 v = tx_on_face(face, tx_xyz(p));
    const float side = (float)level.size.x;
    *slice = 6 * tx_layer_$(s, p.w) + face;
    const float3 x =
        make_float3(fma(tx_divide(v.x, v.z), 0.5f, 0.5f), fma(tx_divide(v.y, v.z), 0.5f, 0.5f), 0.0f);
    return fmin(fmax(x * side, 0.0f), side);
#else
    *slice = tx_layer_$(s, p.w);
    const float3 x = tx_xyz(p) * tx_scale_$(s, level);
    return make_float3(tx_limit(x.x), tx_limit(x.y), tx_limit(x.z));
#endif
}

// The positions of a point in a level, for a filter; `slice` becomes its layer or face.
TX_FN POSITIONS tx_positions_in_$(const tx_state* s, tx_level level, float4 p, tx_filter filter, int* slice) {
    float3 x = tx_locate_$(s, level, p, slice);
    if (CUBE && filter.kind == TX_NEAREST) x = fmin(x, (float)level.size.x - 0.5f);
    POSITIONS at;
    TX_UNROLL
    for (int axis = 0; axis < DIMENSIONS; ++axis) {
        // Only a plain source of one level has positions in doubles.
        const COORDINATE wide =
            tx_component(p, axis) * (s->normalized ? (COORDINATE)TX_AT(s->extent, axis) : 1);
        at.on[axis] =
            tx_position_of(sizeof(COORDINATE) == 8 ? wide : tx_component(x, axis), tx_on_edges(filter));
    }
    return at;
}

// Its taps there.
TX_FN void tx_taps_of_point_$(const tx_state* s, tx_level level, float4 p, tx_filter filter, int3 orders,
                              int* slice, tx_taps_$* taps) {
    const POSITIONS at = tx_positions_in_$(s, level, p, filter, slice);
    tx_find_taps_$(s, level, &at, filter, orders, taps);
    const float3 scale = tx_scale_$(s, level);
    TX_UNROLL
    for (int axis = 0; axis < DIMENSIONS; ++axis) taps->on[axis].slope *= tx_component(scale, axis);
}

#if HARDWARE && !CUBE
// One linear fetch at `x`, in the texels of the level with its padding.
TX_FN float4 tx_linear_$(SOURCE, tx_level level, float3 x, int layer, float gain) {
    const float3 n = convert_float3(level.size);
    float inside = 1.0f;
    if (FILTERING == TX_ADJUSTED) {
        const float2 none = make_float2(0.5f, 1.0f);
        const float2 across = tx_for_hardware(x.x, n.x, s->address[0]);
        const float2 down = DIMENSIONS > 1 ? tx_for_hardware(x.y, n.y, s->address[1]) : none;
        const float2 deep = DIMENSIONS > 2 ? tx_for_hardware(x.z, n.z, s->address[2]) : none;
        x = make_float3(across.x, down.x, deep.x);
        inside = across.y * down.y * deep.y;
    }
    if (MIPS || PARTIAL || FILTERING == TX_ADJUSTED) {
        const float3 whole = s->hardware_normalized ? n : tx_xyz(tx_all(1.0f));
        x = make_float3(tx_fast_divide(x.x, whole.x), tx_fast_divide(x.y, whole.y),
                        tx_fast_divide(x.z, whole.z));
    }
    const float4 value = tx_filtered_$(source, x, layer, (float)level.index, false) * gain;
    if (!BORDERS || inside == 1.0f) return value;
    return tx_blend(inside, value, (1.0f - inside) * gain * TX_FLOAT4(s->border));
}

#if TAPS > 3
// A B-spline's four taps as two linear fetches, at x and y with weights z and w (Sigg and Hadwiger,
// "Fast third-order texture filtering", GPU Gems 2).
TX_FN float4 tx_bspline_fetches_$(float x) {
    const float whole = floor(x - 0.5f), t = (x - 0.5f) - whole;
    const tx_filter cubic = tx_make_filter(TX_BSPLINE, 0.0f);
    const float first = tx_weight(cubic, 4, 0, 0, t), second = tx_weight(cubic, 4, 0, 1, t);
    const float last = tx_weight(cubic, 4, 0, 3, t), low = first + second, high = 1.0f - low;
    return make_float4(whole - 0.5f + tx_fast_divide(second, low), whole + 1.5f + tx_fast_divide(last, high),
                       low, high);
}

TX_FN float4 tx_bspline_$(SOURCE, tx_level level, float3 x, int layer, float gain) {
    if (WRAPS) {
        const float3 n = convert_float3(level.size);
        x = make_float3(tx_first_period(x.x, n.x, s->address[0]), tx_first_period(x.y, n.y, s->address[1]),
                        tx_first_period(x.z, n.z, s->address[2]));
    }
    const float4 one = make_float4(0.5f, 0.5f, 1.0f, 0.0f);
    const float4 across = tx_bspline_fetches_$(x.x);
    const float4 down = DIMENSIONS > 1 ? tx_bspline_fetches_$(x.y) : one;
    const float4 deep = DIMENSIONS > 2 ? tx_bspline_fetches_$(x.z) : one;
    float4 sum = tx_all(0.0f);
    UNROLL_TAPS
    for (int i = 0; i < 1 << DIMENSIONS; ++i) {
        const float3 at =
            make_float3(i & 1 ? across.y : across.x, i & 2 ? down.y : down.x, i & 4 ? deep.y : deep.x);
        const float weight =
            (i & 1 ? across.w : across.z) * ((i & 2 ? down.w : down.z) * (i & 4 ? deep.w : deep.z));
        sum = fma(tx_all(weight), tx_linear_$(source, level, at, layer, gain), sum);
    }
    return sum;
}
#endif
#endif

TX_FN REAL4 tx_in_level_$(SOURCE, int index, float4 p, tx_filter filter, const tx_query* query,
                          tx_pass pass) {
    const tx_level level = tx_level_$(s, index);
    int slice;
#if HARDWARE
    const bool by_hardware = FILTERING != TX_BY_LOADS && !tx_is_derivative(query->orders);
    if (by_hardware && filter.kind == TX_LINEAR && FILTERING == TX_DIRECT && !FRAMED) {
        const float3 at = tx_xyz(p) * TX_FLOAT3(s->to_hardware);
        return tx_filtered_$(source, at, tx_layer_$(s, p.w), (float)index, false) * pass.gain;
    }
#if !CUBE
    const float3 x = tx_locate_$(s, level, p, &slice);
    const float3 padded = FRAMED ? x + convert_float3(TX_INT3(s->padding)) : x;
    if (by_hardware && filter.kind == TX_LINEAR) return tx_linear_$(source, level, padded, slice, pass.gain);
#if TAPS > 3 && !ALONE
    // Two fetches cannot stand for the weights that `tx_prefilter_weights_$` makes.
    if (by_hardware && filter.kind == TX_BSPLINE)
        return tx_bspline_$(source, level, padded, slice, pass.gain);
#endif
#endif
#endif
    tx_taps_$ taps;
    tx_taps_of_point_$(s, level, p, filter, query->orders, &slice, &taps);
    TX_UNROLL
    for (int axis = 0; axis < DIMENSIONS; ++axis) taps.on[axis].slope *= tx_component(query->scales, axis);
    return tx_blend_taps_$(source, level, tx_make_part(slice, 0), &taps, pass);
}

TX_FN float tx_clamp_lod_$(const tx_state* s, float lod) {
    return fmin(fmax(lod + s->lod_bias, s->min_lod), s->max_lod);
}

TX_FN float tx_lod_in_chain_$(const tx_state* s, float lod) {
    if (FRAMED) lod -= (float)s->tile_level;
    lod = fmin(fmax(lod, 0.0f), (float)(s->levels - 1));
    return MIP_LINEAR ? lod : floor(lod + 0.5f);
}

// One probe of a query, at `p`.
TX_FN REAL4 tx_probe_$(SOURCE, float4 p, const tx_query* query, tx_pass pass) {
    float lod = tx_clamp_lod_$(s, query->lod);
    const tx_filter filter = tx_filter_$(s, lod);
#if MIPS
    lod = tx_lod_in_chain_$(s, lod);
#if HARDWARE
    if (FILTERING == TX_DIRECT && filter.kind == TX_LINEAR && !tx_is_derivative(query->orders)) {
        const float3 at = tx_xyz(p) * TX_FLOAT3(s->to_hardware);
        return tx_filtered_$(source, at, tx_layer_$(s, p.w), lod, MIP_LINEAR) * pass.gain;
    }
#endif
    const REAL fraction = lod - floor(lod);
    REAL4 sum = IN_REAL(tx_all)(-0.0f);
    TX_ROLLED
    for (int k = 0; k < (fraction != 0 ? 2 : 1); ++k) {
        const REAL4 value = tx_in_level_$(source, (int)floor(lod) + k, p, filter, query, pass);
        sum = tx_blend(k == 0 ? 1 - fraction : fraction, value, sum);
    }
    return sum;
#else
    return tx_in_level_$(source, 0, p, filter, query, pass);
#endif
}

// Where probe `k` lies.
TX_FN float4 tx_probe_point_$(const tx_query* query, int k) {
    const float step = (float)(2 * k + 1 - query->probes) * tx_divide(0.5f, (float)query->probes);
    return query->probes == 1 ? query->point : fma(tx_all(step), tx_xyzw(query->along, 0.0f), query->point);
}

// One pass of a query: the mean of its probes.
TX_FN REAL4 tx_mean_of_probes_$(SOURCE, const tx_query* query, tx_pass pass) {
    if (!ANISOTROPIC) return tx_probe_$(source, query->point, query, pass);
    REAL4 sum = IN_REAL(tx_all)(-0.0f);
    TX_ROLLED
    for (int k = 0; k < query->probes; ++k)
        sum += tx_probe_$(source, tx_probe_point_$(query, k), query, pass);
    return sum * tx_divide((REAL)1, (REAL)query->probes);
}

// The hardware's linear filter stays between its taps.
TX_FN bool tx_may_fail_$(const tx_state* s, const tx_query* query) {
    const bool one_fetch = FILTERING == TX_DIRECT && MAG_FILTER == TX_LINEAR && MIN_FILTER == TX_LINEAR;
    return !one_fetch || (ANISOTROPIC && query->probes > 1) || tx_is_derivative(query->orders);
}

TX_FN REAL4 tx_completed_$(const tx_state* s, const tx_query* query, REAL4 value) {
    return IN_REAL(tx_complete)(CHANNELS, value, tx_is_derivative(query->orders) ? 0 : 1);
}

// Whether a query is for the border of a single level, which alpha must leave as it is.
TX_FN bool tx_is_bare_border_$(const tx_state* s, const tx_query* query) {
    if (!STRAIGHT_ALPHA || s->levels > 1 || query->probes > 1) return false;
    const tx_filter filter = tx_filter_$(s, tx_clamp_lod_$(s, query->lod));
    int slice;
    tx_taps_$ taps;
    tx_taps_of_point_$(s, tx_level_$(s, 0), query->point, filter, query->orders, &slice, &taps);
    return taps.is_border && !tx_is_derivative(query->orders);
}

// The answer to a query: by the quick pass alone, which may not settle it; by as many passes as it takes; and
// by one and then the other.
TX_FN bool tx_try_query_$(SOURCE, const tx_query* query, REAL4* value) {
    *value = IN_REAL(tx_all)(0);
    if (!QUICK || tx_is_bare_border_$(s, query)) return false;
    *value = tx_mean_of_probes_$(source, query, tx_hopeful_pass_$(s));
    const bool settled = tx_settle_$(s, value, tx_may_fail_$(s, query));
    *value = tx_completed_$(s, query, *value);
    return settled;
}

TX_FN REAL4 tx_answer_slowly_$(SOURCE, const tx_query* query) {
    if (tx_is_bare_border_$(s, query)) return tx_completed_$(s, query, tx_border_from_$(s, 0));
    tx_passes_$ passes = tx_first_pass_$(s);
    TX_ROLLED
    while (!tx_end_pass_$(s, &passes, tx_mean_of_probes_$(source, query, passes.next),
                          tx_may_fail_$(s, query))) {
    }
    return tx_completed_$(s, query, passes.value);
}

TX_FN REAL4 tx_answer_$(SOURCE, const tx_query* query) {
    REAL4 value;
    return tx_try_query_$(source, query, &value) ? value : tx_answer_slowly_$(source, query);
}

// The bits that a filter picks in the nearest level. It says whether the sample is the border instead.
TX_FN bool tx_pick_at_$(SOURCE, float4 p, float lod, tx_filter filter, tx_bits4* bits) {
    const tx_level level =
        tx_level_$(s, MIPS ? (int)floor(tx_lod_in_chain_$(s, tx_clamp_lod_$(s, lod)) + 0.5f) : 0);
    int slice;
    tx_taps_$ taps;
    tx_taps_of_point_$(s, level, p, filter, make_int3(0), &slice, &taps);
    *bits = tx_pick_$(source, level, tx_make_part(slice, 0), &taps);
    return taps.is_border;
}

TX_FN REAL4 tx_bits_to_value_$(SOURCE, tx_bits4 bits) {
    const REAL4 tap = IN_REAL(tx_code_to_tap)(tx_srgb, FORMAT, tx_bits_to_code(FORMAT, bits));
    return IN_REAL(tx_complete)(CHANNELS, tx_tap_to_value_$(s, tap), 1);
}

// The value at any integer position, by the address modes. `z` is the slice, layer or face.
TX_FN REAL4 tx_fetch_value_$(SOURCE, int3 p) {
    const tx_level level = tx_level_$(s, 0);
    const REAL4 value = tx_value_$(source, tx_make_part(p.z, 0), tx_texel_$(s, level, p));
    return IN_REAL(tx_complete)(CHANNELS, tx_is_border_$(s, level, p) ? tx_border_from_$(s, 0) : value, 1);
}

// One channel of the four texels of a linear sample in level 0.
TX_FN REAL4 tx_gather_values_$(SOURCE, POSITIONS at, int slice, int channel) {
    bool is_border = false;
    TX_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
        const int mode = tx_address_mode_$(s, axis), n = TX_AT(s->extent, axis);
        is_border |= tx_confine(&at.on[axis], tx_outside_$(s, axis), mode, n, false) == TX_IS_BORDER;
    }
    REAL taps[4];
    UNROLL_TAPS
    for (int k = 0; k < 4; ++k) {
        const int3 tap = make_int3(at.on[0].texel + (k == 1 || k == 2), at.on[1].texel + (k < 2), slice);
        taps[k] = tx_component(tx_fetch_value_$(source, tap), channel);
    }
    const REAL border = tx_component(IN_REAL(tx_complete)(CHANNELS, tx_border_from_$(s, 0), 1), channel);
    return is_border ? IN_REAL(tx_all)(border) : TX_JOIN(make_, REAL4)(taps[0], taps[1], taps[2], taps[3]);
}

TX_FN REAL4 tx_gather_at_$(SOURCE, float4 p, int channel) {
    int slice;
    const POSITIONS at = tx_positions_in_$(s, tx_level_$(s, 0), p, tx_make_filter(TX_LINEAR, 0.0f), &slice);
    return tx_gather_values_$(source, at, slice, channel);
}

// A gradient's squared length in level-0 texels.
TX_FN float tx_gradient_length2_$(const tx_state* s, float4 p, float3 gradient) {
#if CUBE
    const int face = tx_face_of(tx_xyz(p));
    const float3 v = tx_on_face(face, tx_xyz(p)), g = tx_on_face(face, gradient);
    const float across = tx_divide(fma(-tx_divide(v.x, v.z), g.z, g.x), v.z);
    const float down = tx_divide(fma(-tx_divide(v.y, v.z), g.z, g.y), v.z);
    return tx_length2(make_float3(across, down, 0.0f) * (0.5f * (float)s->place.size[0]), 2);
#else
    return tx_length2(gradient * TX_FLOAT3(s->scale), DIMENSIONS);
#endif
}

TX_FN tx_footprint tx_footprint_$(const tx_state* s, float4 p, float3 a, float3 b, float3 c) {
    tx_footprint f;
    f.along = a;
    f.long2 = tx_gradient_length2_$(s, p, a);
    f.short2 = 0.0f;
    f = tx_widen_footprint(f, b, tx_gradient_length2_$(s, p, b));
    return tx_widen_footprint(f, c, tx_gradient_length2_$(s, p, c));
}

// The query that three gradients make.
TX_FN tx_query tx_query_along_$(const tx_state* s, float4 p, float3 a, float3 b, float3 c) {
    const tx_footprint f = tx_footprint_$(s, p, a, b, c);
    int count = 1;
    while (ANISOTROPIC && count < s->anisotropy && !((float)(count * count) * f.short2 >= f.long2)) ++count;
    tx_query query =
        tx_query_at(p, 0.5f * (tx_log2(f.long2) - tx_log2((float)(count * count))), make_int3(0));
    query.probes = count;
    query.along = f.along;
    return query;
}
