// Filtering of source `$` by loads: exact, and there for every format, shape and address mode.

// One axis of a level, with the frame's padding.
TX_FN int tx_length_$(const tx_state* s, tx_level level, int axis) {
    return tx_component(level.extent, axis) + (FRAMED ? 2 * s->padding[axis] : 0);
}

TX_FN bool tx_beyond_$(const tx_state* s, tx_level level, int axis, int i) {
    if (!BORDERS || CUBE || axis >= DIMENSIONS) return false;
    if (FRAMED) i += s->padding[axis];
    return s->address[axis] == TX_BORDER && (uint)i >= (uint)tx_length_$(s, level, axis);
}

// The stored texel that tap `i` stands for.
TX_FN int tx_find_$(const tx_state* s, tx_level level, int axis, int i) {
    if (CUBE) return i;
    const int n = tx_length_$(s, level, axis);
    if (!FRAMED) return tx_address(i, n, s->address[axis], WRAPS);
    const int in_tile =
        tx_address(i + s->padding[axis], n, s->address[axis], WRAPS) - tx_tile_start_$(s, level, axis);
    return min(in_tile < 0 ? in_tile + n : in_tile, tx_component(level.size, axis) - 1);
}

// As `tx_find_$`, but the index is only for `tx_code_$` to load from. It is left unclamped where the image's
// sampler clamps at no cost.
TX_FN int tx_load_index_$(const tx_state* s, tx_level level, int axis, int i) {
    const bool clamps = TX_OPENCL && TX_CLAMPS_POSITIONS && IN_IMAGE && !MOSAIC && !PARTIAL && !FRAMED && !WRAPS;
    return clamps ? i : tx_find_$(s, level, axis, i);
}

TX_FN float4 tx_tap_$(SOURCE, tx_level level, int3 p) {
#if CUBE
    const int side = level.size.x, face = p.z % 6;
    const bool corner = (uint)p.x >= (uint)side && (uint)p.y >= (uint)side;
    float4 sum = tx_all(-0.0f);
    TX_ROLLED
    for (int k = 0; k < (corner ? 3 : 1); ++k) {
        const int x = !corner ? p.x : k == 1 ? clamp(p.x, -1, side) : clamp(p.x, 0, side - 1);
        const int y = !corner ? p.y : k == 2 ? clamp(p.y, -1, side) : clamp(p.y, 0, side - 1);
        const int3 texel = tx_across_edge(face, x, y, side) + make_int3(0, 0, p.z - face);
        sum += tx_code_to_tap(tx_srgb, FORMAT, tx_code_$(source, level, texel));
    }
    return corner ? sum * (1.0f / 3) : sum;
#else
    return tx_code_to_tap(tx_srgb, FORMAT, tx_code_$(source, level, p));
#endif
}

// The texel at any integer position, by the address modes. `z` is the slice, layer or face.
TX_FN int3 tx_texel_$(const tx_state* s, tx_level level, int3 p) {
    return make_int3(tx_find_$(s, level, 0, p.x), DIMENSIONS > 1 ? tx_find_$(s, level, 1, p.y) : 0,
                     DIMENSIONS > 2 ? tx_find_$(s, level, 2, p.z) : p.z);
}

TX_FN bool tx_is_border_$(const tx_state* s, tx_level level, int3 p) {
    return tx_beyond_$(s, level, 0, p.x) || tx_beyond_$(s, level, 1, p.y) || tx_beyond_$(s, level, 2, p.z);
}

TX_FN float4 tx_value_$(SOURCE, tx_level level, int3 p) {
    const float4 value = tx_tap_to_value(FORMAT, tx_tap_$(source, level, tx_texel_$(s, level, p)));
    return tx_complete(FORMAT, tx_is_border_$(s, level, p) ? TX_FLOAT4(s->border) : value, 1.0f);
}

// Whether all taps along an axis lie beyond the same end of a border.
TX_FN bool tx_all_beyond_$(const tx_state* s, tx_level level, int axis, tx_taps taps) {
    const int last = taps.first + taps.count - 1;
    return tx_beyond_$(s, level, axis, taps.first) && tx_beyond_$(s, level, axis, last) &&
           (last < 0 || taps.first >= 0);
}

// The sample at `x`, in the level's texels, or its derivative per texel. `slice` is the layer or face.
TX_FN float4 tx_by_loads_$(SOURCE, tx_level level, float3 x, int slice, int filter, int derivative) {
    const tx_taps across = tx_taps_at(x.x, filter, derivative == 0);
    const tx_taps down = DIMENSIONS > 1 ? tx_taps_at(x.y, filter, derivative == 1) : across;
    const tx_taps deep = DIMENSIONS > 2 ? tx_taps_at(x.z, filter, derivative == 2) : across;
    const bool outside = tx_all_beyond_$(s, level, 0, across) || tx_all_beyond_$(s, level, 1, down) ||
                         tx_all_beyond_$(s, level, 2, deep);
    if (derivative != TX_NO_AXIS && (outside || filter == TX_NEAREST)) return tx_all(0.0f);
    if (outside) return TX_FLOAT4(s->border);

    int columns[TAPS], rows[TAPS], border_columns = 0, border_rows = 0;
    UNROLL_TAPS
    for (int i = 0; i < TAPS; ++i) {
        columns[i] = tx_load_index_$(s, level, 0, across.first + i);
        rows[i] = DIMENSIONS > 1 ? tx_load_index_$(s, level, 1, down.first + i) : 0;
        border_columns |= (int)tx_beyond_$(s, level, 0, across.first + i) << i;
        border_rows |= (int)tx_beyond_$(s, level, 1, down.first + i) << i;
    }
    const float4 border = TX_FLOAT4(s->border) * tx_units(FORMAT);
    const bool denormal = tx_has_denormal_taps(FORMAT) && !BORDERS && !CUBE && DIMENSIONS > 1;
    const float4 along_x = across.weights * tx_denormal_scale(denormal, 0), along_y = down.weights * tx_denormal_scale(denormal, 1);
    // Denormal taps are finite and never -0, so a weight of zero needs no skipping.
#define BLEND(weight, tap, sum) \
    (denormal && TAPS < 4 ? fma(tx_all(weight), tap, sum) : tx_blend(weight, tap, sum))
    float4 box = tx_all(-0.0f);
    UNROLL_TAPS
    for (int k = 0; k < (DIMENSIONS > 2 ? TAPS : 1); ++k) {
        if (k >= deep.count) break;
        const int z = DIMENSIONS > 2 ? tx_load_index_$(s, level, 2, deep.first + k) : slice;
        const bool border_slice = tx_beyond_$(s, level, 2, deep.first + k);
#if GATHERS
        uint4 squares[TAPS / 2][TAPS / 2];
        TX_UNROLL
        for (int n = 0; n < TAPS * TAPS / 4; ++n) {
            const int i = n % (TAPS / 2) * 2, j = n / (TAPS / 2) * 2;
            if (max(i, j) >= across.count) break;
            squares[j / 2][i / 2] = tx_square_$(source, make_int3(columns[i], rows[j], z),
                                                columns[i + 1] - columns[i], rows[j + 1] - rows[j]);
        }
#endif
        float4 plane = tx_all(-0.0f);
        UNROLL_TAPS
        for (int j = 0; j < (DIMENSIONS > 1 ? TAPS : 1); ++j) {
            if (j >= down.count) break;
            float4 line = tx_all(-0.0f);
            UNROLL_TAPS
            for (int i = 0; i < TAPS; ++i) {
                if (i >= across.count) break;
#if GATHERS
                const uint loaded = tx_component(squares[j / 2][i / 2], j % 2 * 2 + i % 2);
                const uint4 code = tx_loaded_code_$(source, make_uint4(loaded, 0, 0, 0));
                const float4 tap = denormal ? tx_as_floats(code) : tx_code_to_tap(tx_srgb, FORMAT, code);
#else
                const int3 p = make_int3(columns[i], rows[j], z);
                const float4 tap =
                    denormal ? tx_as_floats(tx_code_$(source, level, p)) : tx_tap_$(source, level, p);
#endif
                const bool is_border = ((border_columns >> i | border_rows >> j) & 1) != 0 || border_slice;
                line = BLEND(tx_component(along_x, i), is_border ? border : tap, line);
            }
            plane = DIMENSIONS > 1 ? BLEND(tx_component(along_y, j), line, plane) : line;
        }
        box = DIMENSIONS > 2 ? BLEND(tx_component(deep.weights, k), plane, box) : plane;
    }
#undef BLEND
    return tx_tap_to_value(FORMAT, box);
}
