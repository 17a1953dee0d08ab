// A warp's point and gradients as floats, for a source with levels or one that the hardware filters.

// The texel coordinates of a texel that is inside the target.
TX_FN float3 coordinates_of(TX_ENV, const map* m, int3 id) {
    float x[3] = {0.0f, 0.0f, 0.0f};
#if BY_HARDWARE
    // Texture units keep only 8 bits of a fraction, so floats will do.
#if FIELD
    const COORDINATE4 d = displacement_of(tx_env, m, id);
#else
    const COORDINATE4 d = IN_COORDINATE(tx_all)(-0.0f);
#endif
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis) {
        const COORDINATE same = (COORDINATE)tx_component(id + m->origin, axis) + 0.5f;
        const COORDINATE mapped = to_texels(m, axis, tx_divide(product(m, axis, id, false), w_of(m, id)));
        x[axis] = (float)((MAP == BY_IDENTITY ? same : mapped) + tx_component(d, axis));
    }
#else
    const mapped_point here = mapped_point_of(tx_env, m, id);
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis) {
        x[axis] = (float)here.at.on[axis].texel + (float)here.at.on[axis].fraction + 0.5f;
        if (!FIELD && !m->is_exact) x[axis] = (float)rounded_coordinate(m, id, axis);
    }
#endif
    return TX_FLOAT3(x);
}

// A row's product with a texel's centre, in floats whatever the map's type.
TX_FN float product_in_floats(const map* m, int row, int3 id) {
    float sum = (float)m->rows[4 * row + 3];
    TX_UNROLL
    for (int axis = 2; axis >= 0; --axis) {
        const float scale = (float)UNIT(m, OF_INDEX_SCALE, axis),
                    offset = (float)UNIT(m, OF_INDEX_OFFSET, axis);
        const float centre = fma((float)tx_component(id + m->origin, axis), scale, offset);
        sum = fma((float)m->rows[4 * row + axis], centre, sum);
    }
    return sum;
}

// How far the coordinates move with a step along an axis of the target. GRADIENTS counts those axes.
TX_FN float3 gradient_of(TX_ENV, const map* m, int3 id, int3 size, int along) {
    float g[3] = {0.0f, 0.0f, 0.0f};
    if (along >= GRADIENTS) return TX_FLOAT3(g);
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis) {
        g[axis] = (float)m->rows[4 * axis + along];
        if (!m->is_exact) {
            const float w = product_in_floats(m, 3, id), ratio = tx_divide(product_in_floats(m, axis, id), w);
            g[axis] = tx_divide(fma(-ratio, (float)m->rows[12 + along], g[axis]), w);
        }
        if (!IN_TEXELS)
            g[axis] = g[axis] * (float)UNIT(m, TO_INDEX_SCALE, axis) * (float)UNIT(m, OF_INDEX_SCALE, along);
    }
#if FIELD
    if (tx_component(size, along) == 1) return TX_FLOAT3(g);
    const int3 unit = make_int3(along == 0, along == 1, along == 2), next = min(id + unit, size - 1);
    const COORDINATE4 change = displacement_of(tx_env, m, next) - displacement_of(tx_env, m, next - unit);
    return tx_xyz(convert_float4(change)) + TX_FLOAT3(g);
#else
    return TX_FLOAT3(g);
#endif
}

// What a texel asks of the source.
TX_FN tx_query query_of(TX_ENV, const map* m, int3 id, int3 size, int entry) {
    if (FIELD) id = min(id, size - 1);
    const float4 p = tx_xyzw(coordinates_of(tx_env, m, id), (float)entry);
    if (!GRADIENTS) return tx_query_at(p, 0.0f, make_int3(0));
    return TX_OF(from, tx_query_along)(TX_STATE_OF(from), p, gradient_of(tx_env, m, id, size, 0),
                                       gradient_of(tx_env, m, id, size, 1),
                                       gradient_of(tx_env, m, id, size, 2));
}
