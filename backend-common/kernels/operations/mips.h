// Box, minimum and maximum mips, several levels to a launch. A group makes a tile of the first level from
// the source, and keeps it in local memory to make the tiles of the next ones. Where a size is odd, tiles
// overlap, and two groups store the same texel.

#define WORDS ((TX_BYTES(FORMAT) + 3) / 4)
#define MOST_TAPS (EVEN ? 2 : 3)

// An integer sum in two halves, because 32-bit codes times three weights overflow 64 bits.
#define BIAS (TX_IS_SIGNED(FORMAT) ? tx_top_code(FORMAT) + 1 : 0u)
typedef struct {
    tx_u64 high[4], low[4];
} exact_sums;

TX_FN uint exact_mean(tx_u64 high, tx_u64 low, tx_u64 whole) {
    const tx_u64 rest = (high % whole << 16) + low, twice = 2 * (rest % whole);
    const uint below = (uint)((high / whole << 16) + rest / whole);
    return below + (twice > whole || (twice == whole && below % 2 == 1)) - BIAS;
}

// Sets `bytes` to texel `p` of the level after one of size `n`, whose texels are TEXEL(position, step from
// the first tap).
// clang-format off
#define REDUCE_CODES(bytes, p, n, reciprocals, TO_CODE, TEXEL) { \
    const box_taps across = box_taps_at((p).x, (n).x, (reciprocals).x, 0); \
    const box_taps down = box_taps_at((p).y, (n).y, (reciprocals).y, 1); \
    const box_taps deep = box_taps_at((p).z, (n).z, (reciprocals).z, 2); \
    sums box = no_sums(); \
    exact_sums exact = {{0, 0, 0, 0}, {0, 0, 0, 0}}; \
    uint4 best = make_uint4(0, 0, 0, 0); \
    UNROLL_TAPS for (int k = 0; k < (DIMENSIONS > 2 ? MOST_TAPS : 1); ++k) if (TAKES(k, deep)) { \
        sums plane = no_sums(); \
        UNROLL_TAPS for (int j = 0; j < (DIMENSIONS > 1 ? MOST_TAPS : 1); ++j) if (TAKES(j, down)) { \
            sums line = no_sums(); \
            UNROLL_TAPS for (int i = 0; i < MOST_TAPS; ++i) if (TAKES(i, across)) { \
                const uint4 code = TO_CODE(FORMAT, TEXEL(make_int3(NTH(i, across), NTH(j, down), NTH(k, deep)), make_int3(i, j, k))); \
                line = add(weight(across, i), box_tap(tx_srgb, code), line); \
                best = extremes(best, code, i + j + k == 0); \
                if (EXACT_MEAN) add_exactly(&exact, code, (tx_u64)tx_component(across.parts, i) * \
                    (uint)(tx_component(down.parts, j) * tx_component(deep.parts, k))); \
            } \
            plane = add(weight(down, j), line, plane); \
        } \
        box = add(weight(deep, k), plane, box); \
    } \
    bytes = FILTER != BOX ? tx_pack(FORMAT, best) \
          : EXACT_MEAN    ? exact_bytes(&exact, (tx_u64)across.whole * (uint)(down.whole * deep.whole)) \
                          : box_bytes(tx_srgb, box); \
}
// clang-format on

TX_FN int3 corner(int c) { return make_int3(c & 1, c >> 1 & 1, c >> 2); }

// The even box of unsigned bytes needs no floats: it sums two channels at a time in the halves of a word.
#define PACKED                                                           \
    (EVEN && FILTER == BOX && !ALPHA_WEIGHTED && TX_BITS(FORMAT) == 8 && \
     (TX_ENCODING(FORMAT) == TX_UNORM || TX_ENCODING(FORMAT) == TX_UINT))

TX_FN uint packed_mean(uint sums) {
    const uint odd = sums >> DIMENSIONS & 0x00010001;
    return (sums + ((1 << (DIMENSIONS - 1)) - 1) * 0x00010001 + odd) >> DIMENSIONS & 0x00ff00ff;
}

// As REDUCE_CODES, from texels given as BYTES(position, step).
// clang-format off
#if PACKED
#define REDUCE_BYTES(bytes, p, n, reciprocals, BYTES) { \
    uint low = 0, high = 0; \
    TX_UNROLL for (int c = 0; c < 1 << DIMENSIONS; ++c) { \
        const int3 step = corner(c); \
        const uint word = BYTES((p) * make_int3(2, 2, DIMENSIONS > 2 ? 2 : 1) + step, step).x; \
        low += word & 0x00ff00ff; \
        high += word >> 8 & 0x00ff00ff; \
    } \
    bytes = make_uint4(packed_mean(low) | packed_mean(high) << 8, 0, 0, 0); \
    if (TX_BYTES(FORMAT) < 4) bytes.x &= ~(0xffffffffu << TX_BYTES(FORMAT) % 4 * 8); \
}
#else
#define REDUCE_BYTES(bytes, p, n, reciprocals, BYTES) REDUCE_CODES(bytes, p, n, reciprocals, tx_unpack, BYTES)
#endif
// clang-format on
#define AS_IS(format, code) code

#if UNROLLED
#define UNROLL_TAPS TX_UNROLL
#else
#define UNROLL_TAPS TX_ROLLED
#endif

TX_FN void add_exactly(exact_sums* total, uint4 code, tx_u64 weight) {
    TX_UNROLL
    for (int c = 0; c < TX_CHANNELS(FORMAT); ++c) {
        const uint biased = tx_component(code, c) + BIAS;
        if (TX_BITS(FORMAT) > 16) total->high[c] += weight * (biased >> 16);
        total->low[c] += weight * (biased & 0xffff);
    }
}

TX_FN uint4 exact_bytes(const exact_sums* total, tx_u64 whole) {
    uint4 code = make_uint4(0, 0, 0, 0);
    TX_UNROLL
    for (int c = 0; c < TX_CHANNELS(FORMAT); ++c)
        code |= tx_in_word(c, exact_mean(total->high[c], total->low[c], whole));
    return tx_pack(FORMAT, code);
}

// A group's part of one level, in local memory. Its rows have the pitch of `size`.
typedef struct {
    TX_IN_LOCAL uint* words;
    int3 origin, size;
} tile;

TX_FN int word_at(tile t, int3 p) {
    p -= t.origin;
    return WORDS * (p.x + t.size.x * (p.y + t.size.y * p.z));
}

TX_FN void store_in_tile(tile t, int3 p, uint4 bytes) {
    TX_UNROLL
    for (int w = 0; w < WORDS; ++w) t.words[word_at(t, p) + w] = tx_component(bytes, w);
}

TX_FN uint4 load_from_tile(tile t, int3 p) {
    uint4 bytes = make_uint4(0, 0, 0, 0);
    TX_UNROLL
    for (int w = 0; w < WORDS; ++w) bytes |= tx_in_word(w, t.words[word_at(t, p) + w]);
    return bytes;
}

// The `i`th position in a box. A float reciprocal is exact enough for a tile, and faster than dividing.
TX_FN int3 position_of(int i, int3 size) {
    const int row = (int)tx_fast_divide((float)i + 0.5f, (float)size.x);
    const int slice = DIMENSIONS > 2 ? (int)tx_fast_divide((float)row + 0.5f, (float)size.y) : 0;
    return make_int3(i - row * size.x, row - slice * size.y, slice);
}

TX_FN float3 reciprocals_of(int3 n) {
    return make_float3(tx_divide(1.0f, (float)n.x), tx_divide(1.0f, (float)n.y), tx_divide(1.0f, (float)n.z));
}

TX_FN int3 halved(int3 n, int times) {
    return max(n >> (times * make_int3(1, DIMENSIONS > 1, DIMENSIONS > 2)), 1);
}

// A group's tile of level `k` of `levels`, where `n` is the source's size and tiles of level 1 are `stride`
// apart. Each odd size from there to the last level adds overlap, which is what the size's low bits count.
TX_FN tile tile_of(TX_IN_LOCAL uint* words, int3 group, int3 stride, int3 n, int k, int levels) {
    const int3 size = halved(n, k), apart = halved(stride, k - 1);
    tile t;
    t.words = words;
    t.origin = group * apart;
    t.size = min(apart + (size & (((1 << (levels - k)) - 1) * make_int3(1, DIMENSIONS > 1, DIMENSIONS > 2))),
                 size - t.origin);
    return t;
}

TX_FN int texels_in(int3 size) { return size.x * size.y * size.z; }
