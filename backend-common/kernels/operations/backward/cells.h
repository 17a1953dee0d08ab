// The integer sums of a source's gradient, which are called cells. A level has an image of them for each
// slice and each WIDTH channels, which lie together. Levels follow one another.

// The first cell of a channel of a slice, in a level of so many texels, which `before` texels precede.
TX_FN TX_GLOBAL tx_i64* cells_of(TX_GLOBAL tx_i64* all, Cells cells, tx_i64 before, tx_i64 texels, int slice,
                                 uint channel) {
    const tx_i64 image =
        (tx_i64)min(slice - cells.first_slice, cells.slices - 1) * cells.blocks + channel / WIDTH;
    return all + (before * cells.slices * cells.blocks + image * texels) * WIDTH + channel % WIDTH;
}

TX_FN tx_i64 texels_in(int3 size) { return (tx_i64)size.x * size.y * size.z; }

TX_FN tx_i64 cell_at(int3 size, int3 p) {
    return LONG_CELLS ? (((tx_i64)p.z * size.y + p.y) * size.x + p.x) * WIDTH
                      : ((p.z * size.y + p.y) * size.x + p.x) * WIDTH;
}

// A power of two that can be beyond the range of REAL, as two factors.
typedef struct {
    REAL first, second;
} scale;

TX_FN REAL power_of_two(int exponent) {
#if TX_DOUBLES
    if (sizeof(REAL) == 8) return as_double((tx_u64)(exponent + 1023) << 52);
#endif
    return as_float((uint)(exponent + 127) << 23);
}

// What takes values to terms, or with a `sign` of -1 back. `largest` is the exponent field of the largest
// value.
TX_FN scale scale_of(Cells cells, int largest, int sign) {
    const int exponent = sign * (cells.value_bits - (largest - (sizeof(REAL) == 8 ? 1022 : 126)));
    const scale by = {power_of_two(exponent / 2), power_of_two(exponent - exponent / 2)};
    return by;
}

TX_FN REAL scaled(REAL value, scale by) { return value * by.first * by.second; }
