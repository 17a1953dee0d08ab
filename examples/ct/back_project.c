// Adds a batch of views to a column of COLUMN voxels. They are all as far from the source, so they share
// a division, a weight and a column of the detector, and each costs one fetch and two multiply-adds.
const int3 first = make_int3(tx_xy(tx_id), COLUMN* tx_id.z);
const float centre = 0.5f * tx_extent.x;
const float3 p = convert_float3(first) + 0.5f - centre;

float sums[COLUMN] = {0.0f};
TX_ROLLED
for (int view = 0; view < count; ++view) {
    const float2 toward = tx_get(sources, view);
    const float zoom = tx_fast_divide(orbit, orbit - dot(toward, tx_xy(p)));
    const float scale = zoom * (1.0f / PITCH), weight = zoom * zoom;
    const float u = fma(scale, toward.x * p.y - toward.y * p.x, centre), v = fma(scale, p.z, centre);
    TX_UNROLL
    for (int k = 0; k < COLUMN; ++k) {
        const float3 at = make_float3(u, fma(scale, (float)k, v), (float)(first_view + view));
        sums[k] = fma(weight, tx_sample(filtered, at).x, sums[k]);
    }
}

// All loads come before the first store, so that they overlap.
TX_UNROLL
for (int k = 0; k < COLUMN; ++k) sums[k] += first_view > 0 ? tx_get(cube, first + make_int3(0, 0, k)) : 0.0f;
TX_UNROLL
for (int k = 0; k < COLUMN; ++k) tx_set(cube, first + make_int3(0, 0, k), sums[k]);
