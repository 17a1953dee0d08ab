#define AFFINE 0
#define PROJECTIVE 1
#define FIELD 2

// Four threads that follow one another are a quad, and share a pass through a texture unit. This gives a
// thread its position if each quad lies on so many rows.
TX_FN int3 on_rows(int3 thread, uint rows) {
    return make_int3(thread.x / rows, thread.y * rows + thread.x % rows, thread.z);
}

TX_FN float apply(float4 row, float3 c) { return fma(row.x, c.x, fma(row.y, c.y, fma(row.z, c.z, row.w))); }

// The source position of `c`, before any division by w.
TX_FN float3 moved(float4x4 m, float3 c) {
    return make_float3(apply(m.row[0], c), apply(m.row[1], c), apply(m.row[2], c));
}

TX_FN float3 divided(float3 v, float w) {
    return make_float3(tx_divide(v.x, w), tx_divide(v.y, w), tx_divide(v.z, w));
}

// How the source position `p` moves with a step along an axis of the output.
TX_FN float3 matrix_gradient(float4x4 m, float3 p, float w, int axis) {
    const float3 column =
        make_float3(tx_component(m.row[0], axis), tx_component(m.row[1], axis), tx_component(m.row[2], axis));
    return MAP == AFFINE ? column : divided(fma(-p, tx_xyz(tx_all(tx_component(m.row[3], axis))), column), w);
}

#if MAP == FIELD
TX_FN float3 field_gradient(TX_ENV, TX_TYPE_OF(field) field, int3 id, int axis) {
    const int3 unit = make_int3(axis == 0, axis == 1, axis == 2), last = tx_size(field) - 1;
    if (tx_component(last, axis) == 0) return convert_float3(unit);
    const int3 next = min(id + unit, last);
    return tx_xyz(tx_load(field, next) - tx_load(field, next - unit)) + convert_float3(unit);
}
#define gradient(axis) field_gradient(tx_env, field, id, axis)
#else
#define gradient(axis) matrix_gradient(matrix, p, w, axis)
#endif

// GRADIENTS counts the output's axes if the source has levels, and is 0 if not.
#define STEP(axis) tx_step(from, axis < GRADIENTS ? gradient(axis) : make_float3(0.0f, 0.0f, 0.0f))
