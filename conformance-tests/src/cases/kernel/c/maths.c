// `one` is 1 and `two` is 2, which the compiler does not know.
const float h = 0.5f * one, close = one + 0x1p-12f;
CHECK(close* close - (1.0f + 0x1p-11f) == 0.0f);
CHECK(fma(close, close, -(1.0f + 0x1p-11f)) == 0x1p-24f);
// Each of these has other bits if it is fused in another way.
const float2x2 squares = {{make_float2(-1.0f - 0x1p-11f, close), make_float2(close, -1.0f - 0x1p-11f)}};
CHECK(tx_mul(squares, make_float2(one, close)).x == 0x1p-24f && tx_mul(squares, make_float2(close, one)).y == 0.0f);
CHECK(mix(-1.0f - 0x1p-11f, -0x1p-12f * one, close) == 0.0f);
CHECK(mix(make_float3(-1.0f - 0x1p-11f), make_float3(-0x1p-12f * one), close).z == 0.0f);
CHECK(cross(make_float3(0.0f, close, close), make_float3(0.0f, close, close)).x == 0.0f);
CHECK(tx_divide(10.0f * one, 3.0f * one) == 0x1.aaaaaap1f && near(tx_fast_divide(one, 3.0f), 0.33333334f));

CHECK(sizeof(uchar) == 1 && sizeof(ushort) == 2 && sizeof(uint) == 4 && (char)(-two) < 0);
CHECK(((tx_u64)two << 40) / 1024 == 2147483648u && (tx_i64)two - 3 < 0);
CHECK(as_uint(one) == 0x3f800000u && as_int(-one) < 0 && as_float(two << 29) == 2.0f);
CHECK(isnan(NAN* one) && isinf(INFINITY * one) && isfinite(FLT_MAX * one) && !isfinite(FLT_MAX / h));
CHECK(tx_round_to_int(2.5f * one) == 2 && tx_round_to_int(-3e9f * one) == -2147483647 - 1);
CHECK(tx_round_to_int(NAN* one) == 0 && tx_round_to_uint(-one) == 0 && tx_round_to_uint(5e9f * one) == ~0u);
CHECK(tx_round_to_half(one + 0x1p-11f) == 0x3c00 && tx_widen_half(0xbffeu + two) == -2.0f);

CHECK(abs(-two) - 3 < 0 && abs(-h) == 0.5f && min(two, 1) == 1 && max(two, 1) == 2 && clamp(two, 3, 4) == 3);
CHECK(popcount(7u * two) == 3 && clz((uint)two) == 30 && mul_hi(0xc0000000u, (uint)two) == 1);
CHECK(fabs(-h) == h && floor(-h) == -1.0f && ceil(h) == 1.0f && trunc(-3.0f * h) == -1.0f);
CHECK(rint(5.0f * h) == 2.0f && round(5.0f * h) == 3.0f && sign(-h) == -1.0f && copysign(h, -1.0f) == -h);
CHECK(fmin(h, NAN) == h && fmax(h, 2.0f) == 2.0f && min(h, one) == h && max(h, one) == one);
CHECK(clamp(h, 1.0f, 2.0f) == 1.0f && fmod(7.0f * h, 2.0f) == 1.5f && mix(2.0f, 4.0f, h) == 3.0f);
CHECK(step(1.0f, h) == 0.0f && step(h, h) == 1.0f && near(smoothstep(0.0f, 2.0f, h), 0.15625f));
CHECK(near(sqrt(h), 0.70710678f) && near(rsqrt(h), 1.41421356f) && near(pow(h, 2.5f), 0.1767767f));
CHECK(near(exp(h), 1.64872127f) && near(exp2(h), 1.41421356f) && near(tanh(h), 0.46211716f));
CHECK(near(log(h), -0.69314718f) && near(log2(h), -1.0f) && near(atan2(h, -one), 2.67794504f));
CHECK(near(sin(h), 0.47942554f) && near(cos(h), 0.87758256f) && near(tan(h), 0.54630249f));
CHECK(near(asin(h), 0.52359878f) && near(acos(h), 1.04719755f) && near(atan(h), 0.46364761f));
CHECK(near(radians(180.0f * one), M_PI_F) && near(degrees(h), 28.6478898f));
CHECK(sizeof(sqrt(h) + rsqrt(h) + pow(h, h) + exp2(h) + atan2(h, h) + round(h) + fmod(h, h)) == 4);

const float2 v = make_float2(h, 0.25f), w = make_float2(-1.5f * one, 2.5f);
CHECK(equal(fabs(w), make_float2(1.5f, 2.5f)) && equal(sign(w), make_float2(-1.0f, 1.0f)));
CHECK(equal(floor(w), make_float2(-2.0f, 2.0f)) && equal(ceil(w), make_float2(-1.0f, 3.0f)));
CHECK(equal(rint(w), make_float2(-2.0f, 2.0f)) && equal(round(w), make_float2(-2.0f, 3.0f)));
CHECK(equal(trunc(w), make_float2(-1.0f, 2.0f)) && equal(copysign(v, w), make_float2(-0.5f, 0.25f)));
CHECK(equal(fmin(v, w), make_float2(-1.5f, 0.25f)) && equal(fmax(w, 0.0f), make_float2(0.0f, 2.5f)));
CHECK(equal(fma(v, w, v), make_float2(-0.25f, 0.875f)) && equal(step(v, w), make_float2(0.0f, 1.0f)));
CHECK(equal(mix(v, w, h), make_float2(-0.5f, 1.375f)) && equal(mix(v, w, v), make_float2(-0.5f, 0.8125f)));
CHECK(near(smoothstep(make_float2(0.0f), make_float2(1.0f), v), 0.5f, 0.15625f));
CHECK(equal(fmod(w, make_float2(1.0f, 2.0f)), make_float2(-0.5f, 0.5f)));
CHECK(near(sqrt(v), 0.70710678f, 0.5f) && near(rsqrt(v), 1.41421356f, 2.0f));
CHECK(near(exp(v), 1.64872127f, 1.28402542f) && near(exp2(v), 1.41421356f, 1.18920712f));
CHECK(near(log(v), -0.69314718f, -1.38629436f) && near(log2(v), -1.0f, -2.0f));
CHECK(near(sin(v), 0.47942554f, 0.24740396f) && near(cos(v), 0.87758256f, 0.96891242f));
CHECK(near(tan(v), 0.54630249f, 0.25534192f) && near(tanh(v), 0.46211716f, 0.24491866f));
CHECK(near(asin(v), 0.52359878f, 0.25268026f) && near(acos(v), 1.04719755f, 1.31811607f));
CHECK(near(atan(v), 0.46364761f, 0.24497866f) && near(atan2(v, w), 2.8198421f, 0.09966865f));
CHECK(near(pow(v, w), 2.82842712f, 0.03125f));
