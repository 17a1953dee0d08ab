// A point's record holds AXES numbers, or three for a cube; then a layer if POINTS_HAVE_LAYERS; and then its
// LOD or gradients.
#define FIXED_LOD 0
#define OWN_LOD 1
#define GRADIENTS 2

#define VALUE 0
#define GATHER 1
// From one level, where a position keeps all its bits.
#define GATHER_AT_POSITIONS 2
#define TEXEL 3

TX_FN float number(const map* m, int3 id, int i) { return tx_read_float(m->points, id, i); }

// A point, or else a gradient, in the texel or normalized coordinates that the source's state is for.
TX_FN float3 vector(const map* m, int3 id, int first, bool is_point) {
    float v[3] = {0.0f, 0.0f, 0.0f};
    TX_UNROLL
    for (int axis = 0; axis < COORDINATES; ++axis) {
        const float given = number(m, id, first + axis), scale = (float)UNIT(m, TO_INDEX_SCALE, axis);
        v[axis] = FROM_EDGE  ? given
                  : is_point ? fma(given, scale, (float)UNIT(m, TO_TEXELS_OFFSET, axis))
                             : given * scale;
    }
    return TX_FLOAT3(v);
}

TX_FN int index_of(float x) { return (int)floor(tx_limit(x)); }
