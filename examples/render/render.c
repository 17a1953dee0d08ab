#define STRIDE 0.5f

const float size = (float)tx_size(scan).x;
const float2 screen = (convert_float2(tx_xy(tx_id)) + 0.5f) / (float)tx_extent.x - 0.5f;
const float3 direction = normalize(camera.forward + 0.5f * (screen.x * camera.right - screen.y * camera.up));
const float3 start = size * (0.5f - 2.0f * camera.forward + 1.5f * direction);

// Sample i is at the same place whatever is skipped, so skipping leaves the picture as it is.
const int last = (int)(size / STRIDE);
float4 sum = make_float4(0.0f);
uint taken = 0;
for (int i = 0; i < last && sum.w < 0.99f;) {
    const float3 here = start + i * STRIDE * direction;
    int steps = last;
    bool empty = false;
    for (int level = coarsest; level >= 2 && !empty; --level) {
        const Cell cell = cell_at(here, level);
        empty = peak_in(tx_env, peaks, cell, level) <= faintest;
        steps = max((int)ceil(way_out(cell, here, direction) / STRIDE), 1);
    }
    if (empty) {
        i += steps;
        continue;
    }
    for (const int end = min(i + steps, last); i < end && sum.w < 0.99f; ++i, ++taken) {
        const float3 p = start + i * STRIDE * direction;
        const float value = tx_sample(scan, p).x;
        const float4 color = tx_sample(transfer, value);
        if (value <= faintest || color.w == 0.0f) continue;
        const float weight = color.w * (1.0f - sum.w);
        sum += weight * make_float4(shade(tx_xyz(color), tx_gradient(smoothed, p), camera), 1.0f);
    }
}
tx_store(picture, tx_id, tx_xyz(sum) + (1.0f - sum.w) * make_float3(0.006f, 0.008f, 0.014f));
tx_store_uint(samples, tx_id, taken);
