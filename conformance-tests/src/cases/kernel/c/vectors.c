// `one` is 1 and `two` is 2, which the compiler does not know.
const float3 a = make_float3(one, 2.0f, -2.0f), b = make_float3(4.0f * one, 0.5f, 8.0f);
const float4 c = make_float4(a, 4.0f);
const int3 i = make_int3(two, -7, 12);
const uint4 u = make_uint4(two, 5, 0xffffffffu, 8);

CHECK(c.x == 1.0f && c.y == 2.0f && c.z == -2.0f && c.w == 4.0f && equal(tx_xyz(c), a));
CHECK(equal(make_float3(tx_xy(a), 9.0f), make_float3(1.0f, 2.0f, 9.0f)) && equal(tx_xy(c), tx_xy(a)));
CHECK(equal(make_int4(two), make_int4(2, 2, 2, 2)) && equal(tx_xy(u), make_uint2(2, 5)));
CHECK(tx_component(a, two) == -2.0f && tx_component(u, two + 1) == 8 && tx_component(tx_xy(i), 1) == -7);
CHECK(make_uchar4(1, two, 3, 255).w == 255 && make_char2(-two, 1).x == -2);
CHECK(make_short3(1, 2, -300 * two).z == -600 && make_ushort2(two, 65535).y == 65535);

CHECK(equal(a + b, make_float3(5.0f, 2.5f, 6.0f)) && equal(a - b, make_float3(-3.0f, 1.5f, -10.0f)));
CHECK(equal(1.0f * a * b, make_float3(4.0f, 1.0f, -16.0f)) && near(tx_xy(a / b), 0.25f, 4.0f));
CHECK(equal(1.0f - a * 2.0f, make_float3(-1.0f, -3.0f, 5.0f)) && equal(-a, make_float3(-1.0f, -2.0f, 2.0f)));
float3 sum = a;
sum += b, sum *= 2.0f, sum -= a, sum.y = 0.0f;
CHECK(equal(sum, make_float3(9.0f, 0.0f, 14.0f)));

CHECK(equal(i * 2 + 1, make_int3(5, -13, 25)) && equal(i / two, make_int3(1, -3, 6)));
CHECK(equal(i % 5, make_int3(2, -2, 2)) && equal(~i, make_int3(-3, 6, -13)));
CHECK(equal(i >> 1, make_int3(1, -4, 6)) && equal(u << 1u, make_uint4(4, 10, 0xfffffffeu, 16)));
CHECK(equal(((u & 6u) | 1u) ^ 2u, make_uint4(1, 7, 5, 3)) && equal(abs(i) - 3, make_int3(-1, 4, 9)));
CHECK(equal(min(i, 3), make_int3(2, -7, 3)) && equal(max(a, b), make_float3(4.0f, 2.0f, 8.0f)));
CHECK(equal(clamp(i, 0, 9), make_int3(2, 0, 9)) &&
      equal(clamp(a, 0.0f, 1.5f), make_float3(1.0f, 1.5f, 0.0f)));
CHECK(equal(clamp(u, make_uint4(3), make_uint4(7)), make_uint4(3, 5, 7, 7)));

CHECK(equal(convert_int3(a * 1.75f), make_int3(1, 3, -3)) && equal(convert_uint3(b), make_uint3(4, 0, 8)));
CHECK(equal(convert_float3(i), make_float3(2.0f, -7.0f, 12.0f)));
CHECK(equal(convert_float2(make_uchar2(two, 255)), make_float2(2.0f, 255.0f)));

CHECK(dot(a, b) == -11.0f && dot(c, c) == 25.0f && equal(cross(a, b), make_float3(17.0f, -16.0f, -7.5f)));
CHECK(near(length(a), 3.0f) && near(length(c), 5.0f) && near(distance(a, -a), 6.0f));
CHECK(near(tx_xy(normalize(c)), 0.2f, 0.4f));
CHECK(equal(normalize(a - a), make_float3(0.0f)));

const float2x3 m = {{a, b}};
const float4x4 n = {{c, -c, c + 1.0f, make_float4(one)}};
CHECK(equal(tx_mul(m, a), make_float2(9.0f, -11.0f)) && m.row[1].z == 8.0f);
CHECK(equal(tx_mul(n, c), make_float4(25.0f, -25.0f, 30.0f, 5.0f)));

int total = 0;
TX_UNROLL
for (int k = 0; k < 4; ++k) total += k * two;
TX_ROLLED
for (int k = 0; k < 4; ++k) total += k * two;
CHECK(total == 24 && TX_CUDA + TX_OPENCL == 1);
