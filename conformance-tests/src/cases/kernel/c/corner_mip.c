// NVIDIA's sample takes the truncated mean of four linear samples, at the new texel's corners.
float4 sum = make_float4(0.0f);
for (int k = 0; k < 4; ++k) {
    const int2 corner = tx_xy(tx_id) + make_int2(k % 2, k / 2);
    sum += tx_sample(above, convert_float2(corner) / convert_float2(tx_xy(tx_extent)));
}
tx_store(below, tx_id, trunc(0.25f * sum * 255.0f) / 255.0f);
