// The box between the centres of 2×2×2 texels of a level. Those texels cover every voxel that a linear
// sample inside the box reads.
typedef struct {
    int3 first;
    float side;
} Cell;

TX_FN Cell cell_at(float3 p, int level) {
    const float side = (float)(1 << level);
    const Cell cell = {convert_int3(floor(p / side - 0.5f)), side};
    return cell;
}

TX_FN float peak_in(TX_ENV, tx_sampled3d peaks, Cell cell, int level) {
    float peak = 0.0f;
    for (int k = 0; k < 8; ++k)
        peak = fmax(peak, tx_load_level(peaks, cell.first + make_int3(k & 1, k >> 1 & 1, k >> 2), level).x);
    return peak;
}

// How far a ray from `p` goes before it leaves the cell.
TX_FN float way_out(Cell cell, float3 p, float3 direction) {
    const float3 wall = (convert_float3(cell.first) + 0.5f + step(make_float3(0.0f), direction)) * cell.side;
    const float3 ways = fabs((wall - p) / direction);
    return fmin(fmin(ways.x, ways.y), ways.z);
}

// A light over the viewer's left shoulder, on either side of the surface.
TX_FN float3 shade(float3 color, float3 gradient, Camera camera) {
    const float3 normal = normalize(gradient);
    const float3 light = normalize(0.6f * camera.up - 0.5f * camera.right - camera.forward);
    const float gleam = pow(fabs(dot(normal, normalize(light - camera.forward))), 48.0f);
    return color * (0.12f + 0.88f * fabs(dot(normal, light))) + 0.45f * gleam;
}
