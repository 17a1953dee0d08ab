// The mean along a line, at a LOD that rises smoothly across the image and along the line.
float4 sum = tx_all(0.0f);
for (int i = 0; i < steps; ++i) {
    const float t = (float)i;
    const float2 at = make_float2(2.0f * tx_id.x + 0.75f * t, 2.0f * tx_id.y + 0.25f * t);
    sum += tx_sample_lod(chain, at, slope * (tx_id.x + tx_id.y + t));
}
tx_store(out, tx_id, (sum.x + sum.y + sum.z + sum.w) / (4 * steps));
