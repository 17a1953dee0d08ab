// Texel formats. A texel has four forms:
//
// - its bytes, as the host sees them, in the words of a uint4;
// - its code: a uint4 of R, G, B and A, sign-extended if signed, with floats and halves as f32 bits;
// - its tap: the code as floats, ready to blend (docs/exact-arithmetic.md);
// - its value, which is what users see.
//
// A format is an integer that is nearly always a constant, so these branches fold away.

#define TX_CHANNELS(format) ((format) & 7)
#define TX_BITS(format) ((format) >> 3 & 63)
#define TX_ENCODING(format) ((format) >> 9 & 7)
#define TX_IS_BGRA(format) ((format) >> 12 & 1)
#define TX_IS_RGB10A2(format) (TX_BITS(format) == 10)
#define TX_IS_HALF(format) (TX_ENCODING(format) == TX_FLOAT && TX_BITS(format) == 16)
#define TX_IS_SIGNED(format) (TX_ENCODING(format) == TX_SNORM || TX_ENCODING(format) == TX_SINT)
#define TX_IS_INTEGER(format) (TX_ENCODING(format) == TX_UINT || TX_ENCODING(format) == TX_SINT)
#define TX_BYTES(format) (TX_IS_RGB10A2(format) ? 4 : TX_CHANNELS(format) * TX_BITS(format) / 8)

// The linear value of each sRGB code, and then the least value that encodes above each.
#define TX_SRGB_TABLE TX_GLOBAL const float* __restrict__ tx_srgb

#define TX_CHANNELWISE(make, f, format, v)                                                   \
    make(f(tx_srgb, format, 0, v.x), f(tx_srgb, format, 1, v.y), f(tx_srgb, format, 2, v.z), \
         f(tx_srgb, format, 3, v.w))

TX_FN uint tx_top_code(int format) { return 0xffffffffu >> (32 - TX_BITS(format) + TX_IS_SIGNED(format)); }
TX_FN bool tx_is_srgb(int format, int channel) { return TX_ENCODING(format) == TX_SRGB && channel < 3; }

TX_FN float tx_unit(int format, int channel) {
    if (TX_IS_INTEGER(format) || TX_ENCODING(format) == TX_FLOAT || tx_is_srgb(format, channel)) return 1.0f;
    return TX_IS_RGB10A2(format) && channel == 3 ? 3.0f : (float)tx_top_code(format);
}

TX_FN float4 tx_units(int format) {
    return make_float4(tx_unit(format, 0), tx_unit(format, 1), tx_unit(format, 2), tx_unit(format, 3));
}

TX_FN float4 tx_tap_to_value(int format, float4 tap) {
    const float color = tx_divide(1.0f, tx_unit(format, 0));
    return tap * make_float4(color, color, color, tx_divide(1.0f, tx_unit(format, 3)));
}

// Sets the channels that the format lacks.
TX_FN float4 tx_complete(int format, float4 v, float alpha) {
    const int channels = TX_CHANNELS(format);
    return make_float4(v.x, channels > 1 ? v.y : 0.0f, channels > 2 ? v.z : 0.0f, channels > 3 ? v.w : alpha);
}

// These two keep a NaN's payload, so that a half survives a round trip.
TX_FN uint tx_half_to_code(uint bits) {
    const bool nan = (bits & 0x7fff) > 0x7c00;
    return nan ? (bits & 0x8000) << 16 | 0x7f800000 | (bits & 0x3ff) << 13 : as_uint(tx_widen_half(bits));
}

TX_FN uint tx_code_to_half(uint code) {
    const uint payload = code >> 13 & 0x3ff;
    const bool nan = (code & 0x7fffffff) > 0x7f800000;
    return nan ? (code >> 16 & 0x8000) | 0x7c00 | (payload ? payload : 0x200)
               : tx_round_to_half(as_float(code));
}

TX_FN int tx_first_bit(int format, int channel) {
    return TX_BITS(format) * (TX_IS_BGRA(format) && channel % 2 == 0 ? 2 - channel : channel);
}

TX_FN uint tx_unpack_channel(int format, uint4 bytes, int channel) {
    if (channel >= TX_CHANNELS(format)) return 0;
    const int first = tx_first_bit(format, channel), spare = 32 - TX_BITS(format);
#if TX_TAKES_PTX
    // The compiler would spend a shift and a mask on a byte from the middle of a word.
    if (TX_BITS(format) == 8 && !TX_IS_SIGNED(format) && (first == 8 || first == 16)) {
        uint byte;
        asm("prmt.b32 %0, %1, 0, %2;" : "=r"(byte) : "r"(bytes.x), "r"(0x4440 + first / 8));
        return byte;
    }
#endif
    const uint high = tx_component(bytes, first / 32) >> first % 32 << spare;
    if (TX_IS_HALF(format)) return tx_half_to_code(high >> 16);
    return TX_IS_SIGNED(format) ? (uint)((int)high >> spare) : high >> spare;
}

TX_FN uint4 tx_unpack(int format, uint4 bytes) {
    return make_uint4(tx_unpack_channel(format, bytes, 0), tx_unpack_channel(format, bytes, 1),
                      tx_unpack_channel(format, bytes, 2), tx_unpack_channel(format, bytes, 3));
}

// `bits` in the given word, and zeros in the others.
TX_FN uint4 tx_in_word(int word, uint bits) {
    return make_uint4(word == 0 ? bits : 0, word == 1 ? bits : 0, word == 2 ? bits : 0, word == 3 ? bits : 0);
}

TX_FN uint4 tx_pack_channel(int format, uint code, int channel) {
    if (channel >= TX_CHANNELS(format)) return make_uint4(0, 0, 0, 0);
    const uint bits =
        TX_IS_HALF(format) ? tx_code_to_half(code) : code & 0xffffffffu >> (32 - TX_BITS(format));
    const int first = tx_first_bit(format, channel);
    return tx_in_word(first / 32, bits << first % 32);
}

TX_FN uint4 tx_pack(int format, uint4 code) {
    return tx_pack_channel(format, code.x, 0) | tx_pack_channel(format, code.y, 1) |
           tx_pack_channel(format, code.z, 2) | tx_pack_channel(format, code.w, 3);
}

// A run is 16 bytes of neighbouring texels in a row, which one access can move.
// These take texel `i` out of one, and place it in one.
TX_FN uint4 tx_from_run(int format, uint4 run, int i) {
    const int first = i * TX_BYTES(format);
    if (TX_BYTES(format) > 4) return first == 0 ? run : make_uint4(run.z, run.w, 0, 0);
    return make_uint4(tx_component(run, first / 4) >> first % 4 * 8, 0, 0, 0);
}

TX_FN uint4 tx_into_run(int format, uint4 bytes, int i) {
    const int first = i * TX_BYTES(format);
    if (TX_BYTES(format) > 4) return first == 0 ? bytes : make_uint4(0, 0, bytes.x, bytes.y);
    return tx_in_word(first / 4, bytes.x << first % 4 * 8);
}

// Texels in a run: 16 bytes of them, or one texel if its size is no power of two.
#define TX_RUN(format) (16 % TX_BYTES(format) == 0 ? 16 / TX_BYTES(format) : 1)

// Adding 2^23 + 2^22 turns a small integer into a float or back, rounding to even, at the full rate of
// a GPU's adders; its converters are several times slower.
#define TX_MAGIC 12582912.0f

TX_FN float tx_channel_to_tap(TX_SRGB_TABLE, int format, int channel, uint code) {
    if (TX_ENCODING(format) == TX_FLOAT) return as_float(code);
    if (tx_is_srgb(format, channel)) return tx_srgb[code & 255];
    if (TX_BITS(format) == 32) return TX_IS_SIGNED(format) ? (float)(int)code : (float)code;
    const float tap =
        as_float(TX_IS_SIGNED(format) ? as_uint(TX_MAGIC) + code : as_uint(TX_MAGIC) | code) - TX_MAGIC;
    return TX_ENCODING(format) == TX_SNORM ? fmax(tap, -tx_unit(format, channel)) : tap;
}

TX_FN uint tx_tap_to_channel(TX_SRGB_TABLE, int format, int channel, float tap) {
    if (TX_IS_HALF(format)) return tx_half_to_code(tx_code_to_half(as_uint(tap)));
    if (TX_ENCODING(format) == TX_FLOAT) return as_uint(tap);
    if (TX_BITS(format) == 32)
        return TX_IS_SIGNED(format) ? (uint)tx_round_to_int(tap) : tx_round_to_uint(tap);
    if (tx_is_srgb(format, channel)) {
        // An estimate within half a code leaves one threshold to test.
        const float x = fmin(fmax(tap, 0.0f), 1.0f);
        const int below = (int)(x < 0.0031308f ? 3294.6f * x : 269.025f * tx_fast_pow(x, 1 / 2.4f) - 14.025f);
        return below + (x >= tx_srgb[256 + below]);
    }
    const float top = TX_IS_INTEGER(format) ? (float)tx_top_code(format) : tx_unit(format, channel);
    const float bottom = TX_ENCODING(format) == TX_SINT ? -top - 1.0f : TX_IS_SIGNED(format) ? -top : 0.0f;
    const float number = TX_IS_SIGNED(format) && tap != tap ? 0.0f : tap;
    return as_uint(fmin(fmax(number, bottom), top) + TX_MAGIC) - as_uint(TX_MAGIC);
}

TX_FN float4 tx_code_to_tap(TX_SRGB_TABLE, int format, uint4 code) {
    return TX_CHANNELWISE(make_float4, tx_channel_to_tap, format, code);
}

TX_FN uint4 tx_tap_to_code(TX_SRGB_TABLE, int format, float4 tap) {
    return TX_CHANNELWISE(make_uint4, tx_tap_to_channel, format, tap);
}

// Read as a float, a unorm code is the denormal code * 2^-149, which some GPUs multiply at full speed.
// Such taps need no converting, if the weights are scaled up instead: by 2^120 along x, and by 2^29 along y.
// Powers of two change no rounding.
TX_FN bool tx_has_denormal_taps(int format) { return TX_QUICK_DENORMALS && TX_ENCODING(format) == TX_UNORM; }
TX_FN float tx_denormal_scale(bool denormal, int axis) {
    return !denormal || axis == 2 ? 1.0f : axis == 0 ? 0x1p120f : 0x1p29f;
}

TX_FN float4 tx_as_floats(uint4 bits) {
    return make_float4(as_float(bits.x), as_float(bits.y), as_float(bits.z), as_float(bits.w));
}

TX_FN uint4 tx_as_bits(float4 v) {
    return make_uint4(as_uint(v.x), as_uint(v.y), as_uint(v.z), as_uint(v.w));
}

TX_FN float4 tx_decode(TX_SRGB_TABLE, int format, uint4 code) {
    return tx_complete(format, tx_tap_to_value(format, tx_code_to_tap(tx_srgb, format, code)), 1.0f);
}

TX_FN uint4 tx_encode(TX_SRGB_TABLE, int format, float4 value) {
    if (TX_ENCODING(format) != TX_UNORM) return tx_tap_to_code(tx_srgb, format, value * tx_units(format));
    // Clamping to [0, 1] costs a GPU nothing, and scaling a tap down to a denormal rounds it.
    const float4 tap = fmin(fmax(value, 0.0f), 1.0f) * tx_units(format);
    if (tx_has_denormal_taps(format)) return tx_as_bits(tap * as_float(1u));
    return tx_as_bits(tap + TX_MAGIC) - as_uint(TX_MAGIC);
}

// The code of a value that an image has just decoded, which needs no saturating.
TX_FN uint4 tx_code_of(TX_SRGB_TABLE, int format, uint4 bits) {
    const float4 value = tx_as_floats(bits);
    if (TX_ENCODING(format) != TX_UNORM) return tx_encode(tx_srgb, format, value);
    if (tx_has_denormal_taps(format)) return tx_as_bits(value * as_float(tx_top_code(format)));
    return tx_as_bits(value * tx_units(format) + TX_MAGIC) & tx_top_code(format);
}

// An image may hold a format as another, `stored`: with more channels, with blue and red swapped, or
// with halves and RGB10A2 as plain integers. These convert between a code and the stored format's.
TX_FN uint4 tx_swap_red_blue(uint4 c) { return make_uint4(c.z, c.y, c.x, c.w); }

TX_FN uint4 tx_from_stored(int format, int stored, uint4 c) {
    if (TX_IS_RGB10A2(format)) return tx_unpack(format, c);
    if (TX_IS_HALF(format) && !TX_IS_HALF(stored))
        return make_uint4(tx_half_to_code(c.x), tx_half_to_code(c.y), tx_half_to_code(c.z),
                          tx_half_to_code(c.w));
    return TX_IS_BGRA(format) ? tx_swap_red_blue(c) : c;
}

TX_FN uint4 tx_to_stored(int format, int stored, uint4 c) {
    if (TX_IS_RGB10A2(format)) return tx_pack(format, c);
    if (TX_IS_HALF(format) && !TX_IS_HALF(stored))
        return make_uint4(tx_code_to_half(c.x), tx_code_to_half(c.y), tx_code_to_half(c.z),
                          tx_code_to_half(c.w));
    return TX_IS_BGRA(format) ? tx_swap_red_blue(c) : c;
}
