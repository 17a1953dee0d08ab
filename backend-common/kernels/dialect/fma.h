// A correctly rounded `fma` without branches, for a runtime whose own is slow to compile. Denormals get no
// care, as that runtime promises none.

// Shifts right, and sets the last bit if a set one was lost, so that a later rounding is still right.
TX_FN ulong tx_shift_sticky(ulong x, int places) {
    const ulong count = min(places, 63), kept = x >> count;
    return kept | (ulong)(kept << count != x);
}

TX_FN float tx_fma(float a, float b, float c) {
    const int3 bits = as_int3(make_float3(a, b, c)), exponent = bits >> 23 & 255;
    const uint3 digits = as_uint3(bits & 0x7fffff | 0x800000);
    const int product_exponent = exponent.x + exponent.y - 127, top = max(product_exponent, exponent.z);

    // In both terms, bit 59 has the exponent `top`.
    const long product = tx_shift_sticky((ulong)digits.x * digits.y << 13, top - product_exponent);
    const long addend = tx_shift_sticky((ulong)digits.z << 36, top - exponent.z);
    const long product_sign = (bits.x ^ bits.y) >> 31, addend_sign = bits.z >> 31;
    const long sum = (product ^ product_sign) - product_sign + (addend ^ addend_sign) - addend_sign;

    // The conversion rounds, and the two powers of two then scale exactly, or overflow, or flush.
    const int scale = top - 127 - 59;
    const float fused =
        (float)sum * as_float((scale / 2 + 127) << 23) * as_float((scale - scale / 2 + 127) << 23);

    // With a zero or a factor that is not finite, there is only one rounding anyway.
    const int finite = max(exponent.x, exponent.y) < 255,
              zero = min(min(exponent.x, exponent.y), exponent.z) == 0;
    return select(select(a * b + c, fused, finite & !zero), c, finite & (exponent.z == 255));
}

TX_FN float2 tx_fma(float2 a, float2 b, float2 c) {
    return (float2)(tx_fma(a.x, b.x, c.x), tx_fma(a.y, b.y, c.y));
}
TX_FN float3 tx_fma(float3 a, float3 b, float3 c) {
    return (float3)(tx_fma(a.xy, b.xy, c.xy), tx_fma(a.z, b.z, c.z));
}
TX_FN float4 tx_fma(float4 a, float4 b, float4 c) {
    return (float4)(tx_fma(a.xy, b.xy, c.xy), tx_fma(a.zw, b.zw, c.zw));
}
#undef fma
#define fma tx_fma
