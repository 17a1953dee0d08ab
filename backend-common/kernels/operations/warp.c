TX_READS_DENSELY;

// Each thread takes SPAN_Y by SPAN_Z texels, and has all their fetches in flight before it stores the first.
#define SPAN (SPAN_Y * SPAN_Z)
#define NTH(i) make_int3(0, (i) / SPAN_Z, (i) % SPAN_Z)
const int3 first = on_rows(tx_id, QUAD_ROWS) * make_int3(1, SPAN_Y, SPAN_Z);
// BITS is the format if texels are copied as they are, and 0 if they are filtered or converted.
#if BITS
uint4 results[SPAN];
#else
float4 results[SPAN];
#endif
// Whether a projective map puts the texel behind the camera.
bool behind[SPAN];

TX_UNROLL
for (int i = 0; i < SPAN; ++i) {
    const int3 id = first + NTH(i);
    const float3 centre = convert_float3(id + origin) + 0.5f;
    const float layer = (float)(id.z + origin.z);
#if MAP == FIELD
    const float3 p = centre + tx_xyz(tx_load(field, id));
    behind[i] = false;
#else
    const float w = MAP == PROJECTIVE ? apply(matrix.row[3], centre) : 1.0f;
    float3 p = moved(matrix, centre);
    if (MAP == PROJECTIVE) p = divided(p, w);
    behind[i] = !(w > 0.0f);
#endif

#if BITS && GRADIENTS
    results[i] = tx_nearest_bytes(from, tx_point(from, p, layer),
                                  tx_lod3(from, tx_point(from, p, layer), STEP(0), STEP(1), STEP(2)));
#elif BITS
    results[i] = tx_nearest_bytes(from, tx_point(from, p, layer), 0.0f);
#elif GRADIENTS
    results[i] = tx_sample_grad3(from, tx_point(from, p, layer), STEP(0), STEP(1), STEP(2));
#else
    results[i] = tx_sample(from, tx_point(from, p, layer));
#endif
}

TX_UNROLL
for (int i = 0; i < SPAN; ++i) {
    const int3 id = first + NTH(i);
#if BITS
    tx_store_bytes(to, id, behind[i] ? tx_pack(BITS, tx_encode(tx_srgb, BITS, tx_border(from))) : results[i]);
#else
    tx_store(to, id, behind[i] ? tx_border(from) : results[i]);
#endif
}
