// A point's record holds COORDINATES floats, then a layer if LAYERED, then its LOD or gradients.
#define FIXED_LOD 0
#define OWN_LOD 1
#define GRADIENTS 2

#define VALUE 0
#define DERIVATIVE 1
#define GATHER 2
#define TEXEL 3

TX_FN float field(tx_array_float points, int3 id, int i) {
    return tx_get(points, make_int3(id.x * RECORD + i, id.y, id.z));
}

TX_FN float3 vector(tx_array_float points, int3 id, int first) {
    return make_float3(field(points, id, first), COORDINATES > 1 ? field(points, id, first + 1) : 0.0f,
                       COORDINATES > 2 ? field(points, id, first + 2) : 0.0f);
}

TX_FN int index_of(float x) { return (int)floor(tx_limit(x)); }
