// One step of Gauss and Newton. A voxel at p is compared with `moving` at p + shift · h, where h is p scaled
// to [−1, 1], with a 1 appended. Its row holds the 12 derivatives by `shift`, and then the difference.
// `sums` gains the lower triangle of the product of each row with itself.
const float radius = 0.5f * tx_size(fixed).x, lod = (float)level;
const int3 size = tx_level_size(fixed, level);

float own[13 * 14 / 2] = {0.0f};
for (int z = 0; z < size.z; ++z) {
    const int3 voxel = make_int3(tx_xy(tx_id), z);
    const float3 h = 2.0f * (convert_float3(voxel) + 0.5f) / convert_float3(size) - 1.0f;
    const float3 p = radius * (h + 1.0f) + tx_mul(shift, make_float4(h, 1.0f));
    // The gradient only steers, so a linear filter will do for it.
    const float3 gradient = tx_gradient_lod(slopes, p, lod);
    if (dot(gradient, gradient) == 0.0f) continue;

    float row[13];
    for (int i = 0; i < 12; ++i)
        row[i] = tx_component(gradient, i / 4) * tx_component(make_float4(h, 1.0f), i % 4);
    row[12] = tx_load_level(fixed, voxel, level).x - tx_sample_lod(moving, p, lod).x;
    for (int i = 0, k = 0; i < 13; ++i)
        for (int j = 0; j <= i; ++j) own[k++] += row[i] * row[j];
}

for (int k = 0; k < 13 * 14 / 2; ++k) {
    const float sum = tx_group_sum(own[k]);
    if (tx_local_index == 0) tx_atomic_add(sums, k, sum);
}
