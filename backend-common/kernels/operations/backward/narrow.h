// The float that a sum stands for.
TX_FN REAL narrowed(tx_i64 sum, scale by) {
    const int marks = (int)sum & 3;
    return marks == 0 ? scaled((REAL)(sum >> 2), by) : marks == 1 ? INFINITY : marks == 2 ? -INFINITY : NAN;
}

// The weight of texel `i` of `n` in the box mean at `i / 2`, or with `before` in that at `i / 2 - 1`.
TX_FN REAL box_weight(int i, int n, bool before) {
    if (n == 1 || n % 2 == 0) return before ? 0.0f : n == 1 ? 1.0f : 0.5f;
    const int share = before ? (i % 2 == 0 ? i / 2 : 0) : n / 2 - (i % 2 == 0 ? i / 2 : 0);
    return (REAL)share * tx_divide((REAL)1, (REAL)n);
}

// Adds a texel's share of the gradient by the next level, whose cells hold floats by now.
TX_FN REAL with_means(REAL value, TX_GLOBAL const tx_i64* means, int3 size, int3 p) {
    TX_ROLLED
    for (int corner = 0; corner < 8; ++corner) {
        const int3 back = 1 - make_int3(corner & 1, corner >> 1 & 1, corner >> 2);
        const REAL weight = box_weight(p.z, size.z, back.z) * box_weight(p.y, size.y, back.y) *
                            box_weight(p.x, size.x, back.x);
        if (weight == 0) continue;
        value = fma(weight, *(TX_GLOBAL const REAL*)(means + cell_at(max(size / 2, 1), p / 2 - back)), value);
    }
    return value;
}
