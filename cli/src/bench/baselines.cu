// Kernels as they would be written for CUDA alone.

extern "C" __global__ void store(float* out, float value) { *out = value; }

// Repeats a cubic tile over a volume. A block is a row.
extern "C" __global__ void repeat(float* out, const float* tile, int period) {
    const size_t row = blockIdx.x + (size_t)gridDim.x * blockIdx.y;
    out[threadIdx.x + blockDim.x * row] = tile[threadIdx.x % period + period * (blockIdx.x % period + period * (blockIdx.y % period))];
}

extern "C" __global__ void ray_march(cudaTextureObject_t volume, float* out, int width, int height, float3 direction, int steps) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0.0f;
    for (int i = 0; i < steps; ++i) {
        const float t = (float)i;
        sum += tex3D<float>(volume, fmaf(t, direction.x, 0.5f * x), fmaf(t, direction.y, 0.5f * y), fmaf(t, direction.z, 0.5f));
    }
    out[x + width * y] = sum / steps;
}
