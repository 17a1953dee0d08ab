// The integral along the ray to pixel (x, y) of view z.
const float angle = 2.0f * M_PI_F * tx_id.z / tx_extent.z, radius = 0.5f * tx_extent.x;
const float2 pixel = on_detector(tx_xy(tx_id), tx_extent.x);
const float3 source = orbit * make_float3(cos(angle), sin(angle), 0.0f);
const float3 direction =
    normalize(make_float3(-sin(angle) * pixel.x, cos(angle) * pixel.x, pixel.y) - source);

float sum = 0.0f;
for (int i = 0; i < tx_extent.x; ++i)
    sum += tx_sample(cube, source + (orbit - radius + i + 0.5f) * direction + radius).x;
tx_store(views, tx_id, sum);
