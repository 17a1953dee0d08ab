// Weighs each ray by the cosine of its slant, and convolves each row with the ramp filter, whose taps are
// 1/4 in the middle and −1/(πk)² at odd distances k.
float sum = 0.0f;
for (int x = 0; x < tx_extent.x; ++x) {
    const int k = x - tx_id.x;
    if (k != 0 && k % 2 == 0) continue;
    const float2 pixel = on_detector(make_int2(x, tx_id.y), tx_extent.x);
    const float cosine = orbit * rsqrt(orbit * orbit + dot(pixel, pixel));
    const float tap = k == 0 ? 0.25f : -1.0f / (M_PI_F * M_PI_F * k * k);
    sum += tap * cosine * tx_get(views, make_int3(x, tx_id.y, tx_id.z));
}
// A whole turn sees each line twice.
tx_store(filtered, tx_id, sum* M_PI_F / (PITCH * tx_extent.z));
