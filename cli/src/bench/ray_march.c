// The mean along a slanted ray, with two rays to a texel on each axis.
const float3 start = make_float3(0.5f * tx_id.x, 0.5f * tx_id.y, 0.5f);
float sum = 0.0f;
for (int i = 0; i < steps; ++i) {
    const float t = (float)i;
    sum += tx_sample(volume, make_float3(fma(t, direction.x, start.x), fma(t, direction.y, start.y), fma(t, direction.z, start.z))).x;
}
tx_store(out, tx_id, sum / steps);
