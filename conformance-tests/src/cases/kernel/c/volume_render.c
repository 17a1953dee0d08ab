const float3 eye = make_float3(0.0f, 0.0f, 4.0f);
const float3 direction = normalize(make_float3(convert_float2(tx_xy(tx_id)) / 256.0f - 1.0f, -2.0f));
const float3 low = (-1.0f - eye) / direction, high = (1.0f - eye) / direction;
const float3 nearer = fmin(low, high), further = fmax(low, high);
const float enter = fmax(fmax(nearer.x, nearer.y), nearer.z),
            leave = fmin(fmin(further.x, further.y), further.z);
if (!(leave > enter)) return;

float4 sum = make_float4(0.0f);
float3 p = eye + enter * direction;
float t = enter;
for (int i = 0; i < 500 && sum.w <= 0.95f && t <= leave; ++i) {
    const float4 color = tx_sample(transfer, tx_sample(volume, 0.5f * p + 0.5f).x);
    const float alpha = 0.05f * color.w;
    sum += make_float4(alpha * tx_xyz(color), alpha) * (1.0f - sum.w);
    t += 0.01f;
    p += 0.01f * direction;
}
tx_store(picture, tx_id, trunc(255.0f * sum));
