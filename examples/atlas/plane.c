// The mean of rays × rays looks at a tiled floor. With one ray, the sampler filters over the pixel.
const float pixel = 1.0f / tx_extent.x, footprint = rays == 1 ? pixel : 0.0f;
const float3 haze = make_float3(0.75f, 0.82f, 0.92f);

float3 sum = make_float3(0.0f);
for (int k = 0; k < rays * rays; ++k) {
    const float2 within = (make_float2(k % rays, k / rays) + 0.5f) / (float)rays;
    // The horizon is a little above the picture.
    const float2 screen = (convert_float2(tx_xy(tx_id)) + within) * pixel + make_float2(-0.5f, 0.02f);
    const float depth = 1.0f / screen.y;
    const float2 place = make_float2(1.6f * screen.x, 1.2f) * depth;
    const float2 across = make_float2(1.6f * depth * footprint, 0.0f), down = -depth * footprint * place;

    const uint2 tile = convert_uint2(convert_int2(floor(place)) + 1000);
    const tx_sampled2d image = tx_entry(images, (tile.x * 7919u + tile.y * 104729u) % tx_slots(images));
    const float4 color = tx_sample_grad(image, place - floor(place), across, down);
    sum += mix(haze, tx_xyz(color), exp(-0.002f * depth * depth));
}
tx_store(picture, tx_id, sum / (float)(rays * rays));
