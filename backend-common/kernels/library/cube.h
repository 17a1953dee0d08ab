// The geometry of cubes. On a face, a vector is (s, t, a): across, down and outward, by Vulkan's table.

TX_FN int tx_face_of(float3 d) {
    const float3 size = fabs(d);
    if (size.z >= size.x && size.z >= size.y) return d.z < 0.0f ? 5 : 4;
    if (size.y >= size.x) return d.y < 0.0f ? 3 : 2;
    return d.x < 0.0f ? 1 : 0;
}

#define TX_ON_FACE(T) \
    TX_FN T##3 tx_on_face(int face, T##3 d) { \
        const T out = face % 2 == 0 ? (T)1 : (T)-1; \
        if (face < 2) return make_##T##3(-out * d.z, -d.y, out * d.x); \
        if (face < 4) return make_##T##3(d.x, out * d.z, out * d.y); \
        return make_##T##3(out * d.x, -d.y, out * d.z); \
    }

// clang-format off
TX_ON_FACE(float) TX_ON_FACE(int)
// clang-format on

TX_FN int3 tx_off_face(int face, int3 v) {
    const int out = face % 2 == 0 ? 1 : -1;
    if (face < 2) return make_int3(out * v.z, -v.y, -out * v.x);
    if (face < 4) return make_int3(v.x, out * v.z, out * v.y);
    return make_int3(out * v.x, -v.y, out * v.z);
}

// The (x, y, face) of a tap that may lie beyond one edge of its face.
TX_FN int3 tx_across_edge(int face, int x, int y, int side) {
    // In half texels from the cube's centre, fold the overhang around the edge.
    const int s = 2 * x + 1 - side, t = 2 * y + 1 - side;
    const int overhang = max(max(s, -s), max(t, -t)) - side;
    if (overhang < 0) return make_int3(x, y, face);
    const int3 folded = make_int3(clamp(s, -side, side), clamp(t, -side, side), max(side - overhang, 1 - side));
    const int3 d = tx_off_face(face, folded);
    const int next = tx_face_of(convert_float3(d));
    const int3 v = tx_on_face(next, d);
    return make_int3((v.x + side - 1) / 2, (v.y + side - 1) / 2, next);
}
