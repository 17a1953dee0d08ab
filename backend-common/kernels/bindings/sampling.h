// Sampling of source `$`: from coordinates and a LOD to levels and positions, and from there to the
// hardware or to loads. A point is (x, y, z, layer), where a cube's (x, y, z) is a direction.

TX_FN int tx_layer_$(const tx_state* s, float4 p) {
    if (!ARRAY) return 0;
    return min((int)rint(fmin(fmax(p.w, 0.0f), TX_COORDINATE_LIMIT)), s->place.size[2] / FACES - 1);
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
    *slice = 6 * tx_layer_$(s, p) + face;
    const float3 x =
        make_float3(fma(tx_divide(v.x, v.z), 0.5f, 0.5f), fma(tx_divide(v.y, v.z), 0.5f, 0.5f), 0.0f);
    return fmin(fmax(x * side, 0.0f), side);
#else
    *slice = tx_layer_$(s, p);
    const float3 x = tx_xyz(p) * tx_scale_$(s, level);
    return make_float3(tx_limit(x.x), tx_limit(x.y), tx_limit(x.z));
#endif
}

#if HARDWARE && !CUBE
// One linear fetch at `x`, in the texels of the level with its padding.
TX_FN float4 tx_linear_$(SOURCE, tx_level level, float3 x, int layer) {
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
    const float4 value = tx_filtered_$(source, x, layer, (float)level.index, false);
    if (!BORDERS || inside == 1.0f) return value;
    return tx_blend(inside, value, (1.0f - inside) * TX_FLOAT4(s->border));
}

TX_FN float4 tx_bspline_$(SOURCE, tx_level level, float3 x, int layer) {
    if (WRAPS) {
        const float3 n = convert_float3(level.size);
        x = make_float3(tx_first_period(x.x, n.x, s->address[0]), tx_first_period(x.y, n.y, s->address[1]),
                        tx_first_period(x.z, n.z, s->address[2]));
    }
    const float4 one = make_float4(0.5f, 0.5f, 1.0f, 0.0f);
    const float4 across = tx_bspline_fetches(x.x);
    const float4 down = DIMENSIONS > 1 ? tx_bspline_fetches(x.y) : one;
    const float4 deep = DIMENSIONS > 2 ? tx_bspline_fetches(x.z) : one;
    float4 sum = tx_all(0.0f);
    UNROLL_TAPS
    for (int i = 0; i < 1 << DIMENSIONS; ++i) {
        const float3 at =
            make_float3(i & 1 ? across.y : across.x, i & 2 ? down.y : down.x, i & 4 ? deep.y : deep.x);
        const float weight =
            (i & 1 ? across.w : across.z) * ((i & 2 ? down.w : down.z) * (i & 4 ? deep.w : deep.z));
        sum = fma(tx_all(weight), tx_linear_$(source, level, at, layer), sum);
    }
    return sum;
}
#endif

TX_FN float4 tx_in_level_$(SOURCE, int index, float4 p, int filter, int derivative) {
#if HARDWARE
    const bool by_hardware = FILTERING != TX_BY_LOADS && derivative == TX_NO_AXIS;
    if (by_hardware && filter == TX_LINEAR && FILTERING == TX_DIRECT && !FRAMED)
        return tx_filtered_$(source, tx_xyz(p) * TX_FLOAT3(s->to_hardware), tx_layer_$(s, p), (float)index,
                             false);
#endif
    const tx_level level = tx_level_$(s, index);
    int slice;
    float3 x = tx_locate_$(s, level, p, &slice);
#if HARDWARE && !CUBE
    const float3 padded = FRAMED ? x + convert_float3(TX_INT3(s->padding)) : x;
    if (by_hardware && filter == TX_LINEAR) return tx_linear_$(source, level, padded, slice);
    if (TAPS == 4 && by_hardware && filter == TX_BSPLINE) return tx_bspline_$(source, level, padded, slice);
#endif
    if (CUBE && filter == TX_NEAREST) x = fmin(x, (float)(level.size.x - 1));
    const float4 value = tx_by_loads_$(source, level, x, slice, filter, derivative);
    return derivative == TX_NO_AXIS ? value : value * tx_component(tx_scale_$(s, level), derivative);
}

TX_FN float tx_clamp_lod_$(const tx_state* s, float lod) {
    return fmin(fmax(lod + s->lod_bias, s->min_lod), s->max_lod);
}

TX_FN float tx_lod_in_chain_$(const tx_state* s, float lod) {
    if (FRAMED) lod -= (float)s->tile_level;
    lod = fmin(fmax(lod, 0.0f), (float)(s->levels - 1));
    return MIP_LINEAR ? lod : floor(lod + 0.5f);
}

// The sample, or its derivative along an axis, with the missing channels still to be set.
TX_FN float4 tx_at_lod_$(SOURCE, float4 p, float lod, int derivative) {
    lod = tx_clamp_lod_$(s, lod);
    const int filter = lod <= 0.0f ? MAG_FILTER : MIN_FILTER;
#if MIPS
    lod = tx_lod_in_chain_$(s, lod);
#if HARDWARE
    if (FILTERING == TX_DIRECT && filter == TX_LINEAR && derivative == TX_NO_AXIS)
        return tx_filtered_$(source, tx_xyz(p) * TX_FLOAT3(s->to_hardware), tx_layer_$(s, p), lod,
                             MIP_LINEAR);
#endif
    const float first = floor(lod), fraction = lod - first;
    float4 sum = tx_all(-0.0f);
    TX_ROLLED
    for (int k = 0; k < (fraction != 0.0f ? 2 : 1); ++k) {
        const float4 value = tx_in_level_$(source, (int)first + k, p, filter, derivative);
        sum = tx_blend(k == 0 ? 1.0f - fraction : fraction, value, sum);
    }
    return sum;
#else
    return tx_in_level_$(source, 0, p, filter, derivative);
#endif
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

// From here on, each function is a `tx_` function of the dialect, and an empty slot reads as zero.
#define UNLESS_EMPTY(zero) \
    STATE;                 \
    if (TABLE && s->levels == 0) return zero

TX_FN float4 tx_sample_$(ENTRY, float4 p, float lod, int derivative) {
    UNLESS_EMPTY(tx_all(0.0f));
    if (derivative != TX_NO_AXIS && (CUBE || (uint)derivative >= DIMENSIONS)) return tx_all(0.0f);
    return tx_complete(FORMAT, tx_at_lod_$(source, p, lod, derivative),
                       derivative == TX_NO_AXIS ? 1.0f : 0.0f);
}

TX_FN float4 tx_sample_grad_$(ENTRY, float4 p, float3 a, float3 b, float3 c) {
    UNLESS_EMPTY(tx_all(0.0f));
    const tx_footprint f = tx_footprint_$(s, p, a, b, c);
    int count = 1;
    while (ANISOTROPIC && count < s->anisotropy && !((float)(count * count) * f.short2 >= f.long2)) ++count;
    const float lod = 0.5f * (tx_log2(f.long2) - tx_log2((float)(count * count)));
    const float spacing = tx_divide(0.5f, (float)count);
    float4 sum = tx_all(-0.0f);
    TX_ROLLED
    for (int k = 0; k < count; ++k) {
        const float4 moved = fma(tx_all((float)(2 * k + 1 - count) * spacing), tx_xyzw(f.along, 0.0f), p);
        sum += tx_at_lod_$(source, count == 1 ? p : moved, lod, TX_NO_AXIS);
    }
    return tx_complete(FORMAT, sum * tx_divide(1.0f, (float)count), 1.0f);
}

TX_FN float tx_lod_$(ENTRY, float4 p, float3 a, float3 b, float3 c) {
    UNLESS_EMPTY(0.0f);
    return 0.5f * tx_log2(tx_footprint_$(s, p, a, b, c).long2);
}

TX_FN uint4 tx_nearest_bytes_$(ENTRY, float4 p, float lod) {
    UNLESS_EMPTY(make_uint4(0, 0, 0, 0));
    const int index = MIPS ? (int)floor(tx_lod_in_chain_$(s, tx_clamp_lod_$(s, lod)) + 0.5f) : 0;
    const tx_level level = tx_level_$(s, index);
    int slice;
    int3 i = convert_int3(floor(tx_locate_$(s, level, p, &slice)));
    if (CUBE) i = min(i, level.size.x - 1);
    if (DIMENSIONS < 3) i.z = slice;
    if (tx_is_border_$(s, level, i)) return tx_pack(FORMAT, tx_encode(tx_srgb, FORMAT, TX_FLOAT4(s->border)));
    return tx_pack(FORMAT, tx_code_$(source, level, tx_texel_$(s, level, i)));
}

TX_FN float4 tx_gather_$(ENTRY, float4 p, int channel) {
    UNLESS_EMPTY(tx_all(0.0f));
    const tx_level level = tx_level_$(s, 0);
    int slice;
    const int3 first = convert_int3(floor(tx_locate_$(s, level, p, &slice) - 0.5f));
    float taps[4];
    UNROLL_TAPS
    for (int k = 0; k < 4; ++k) {
        const int3 tap = make_int3(first.x + (k == 1 || k == 2), first.y + (k < 2), slice);
        taps[k] = tx_component(tx_value_$(source, level, tap), channel);
    }
    return TX_FLOAT4(taps);
}

TX_FN float4 tx_fetch_$(ENTRY, int3 p) {
    UNLESS_EMPTY(tx_all(0.0f));
    const tx_level level = tx_level_$(s, 0);
    p = clamp(p, -2100000000, 2100000000);
    if (DIMENSIONS < 3) p.z = clamp(p.z, 0, level.size.z - 1);
    if (CUBE) p = make_int3(clamp(p.x, -2, level.size.x + 1), clamp(p.y, -2, level.size.x + 1), p.z);
    return tx_value_$(source, level, p);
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
