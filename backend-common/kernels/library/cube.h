// The geometry of cubes. On a face, a vector is (s, t, a): across, down and outward, by Vulkan's table.

TX_FN int tx_face_of(float3 d) {
    const float3 size = fabs(d);
    if (size.z >= size.x && size.z >= size.y) return d.z < 0.0f ? 5 : 4;
    if (size.y >= size.x) return d.y < 0.0f ? 3 : 2;
    return d.x < 0.0f ? 1 : 0;
}

TX_FN float3 tx_on_face(int face, float3 d) {
    const float out = face % 2 == 0 ? 1.0f : -1.0f;
    if (face < 2) return make_float3(-out * d.z, -d.y, out * d.x);
    if (face < 4) return make_float3(d.x, out * d.z, out * d.y);
    return make_float3(out * d.x, -d.y, out * d.z);
}

TX_FN float3 tx_off_face(int face, float3 v) {
    const float out = face % 2 == 0 ? 1.0f : -1.0f;
    if (face < 2) return make_float3(out * v.z, -v.y, -out * v.x);
    if (face < 4) return make_float3(v.x, out * v.z, out * v.y);
    return make_float3(out * v.x, -v.y, out * v.z);
}

// A texel's centre, in half texels from the centre of the cube. These are integers, held as floats because
// NVIDIA's compiler (driver 580, sm_90) gets an integer minimum or maximum of negated operands wrong.
TX_FN float3 tx_centre_on_face(int x, int y, int side) {
    return convert_float3(make_int3(2 * x + 1 - side, 2 * y + 1 - side, side));
}

// The (x, y, face) of a tap that may lie beyond one edge of its face, found by folding it around that edge.
TX_FN int3 tx_across_edge(int face, int x, int y, int side) {
    if ((uint)x < (uint)side && (uint)y < (uint)side) return make_int3(x, y, face);
    const float3 c = tx_centre_on_face(x, y, side);
    const float overhang = fmax(fabs(c.x), fabs(c.y)) - c.z;
    const float3 folded =
        make_float3(clamp(c.x, -c.z, c.z), clamp(c.y, -c.z, c.z), fmax(c.z - overhang, 1.0f - c.z));
    const float3 d = tx_off_face(face, folded);
    const int next = tx_face_of(d);
    const int3 texel = convert_int3((tx_on_face(next, d) + (c.z - 1.0f)) * 0.5f);
    return make_int3(texel.x, texel.y, next);
}
