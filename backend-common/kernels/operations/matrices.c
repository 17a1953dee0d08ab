// Turns each matrix of an array into the words that `map.h` reads: its exact steps, its rows, and whether it
// is exact and tame.

const tx_strided matrix = tx_part_of(given, tx_id.x, 0);
const int3 size = tx_lengths(given);
TX_GLOBAL tx_u64* words = matrices + (tx_i64)tx_id.x * MATRIX_WORDS;

COORDINATE rows[16];
TX_UNROLL_ON_GPU
for (int i = 0; i < 16; ++i) {
    const int3 p = make_int3(line_of(i % 4, size.x - 1, reversed), line_of(i / 4, axes, reversed), 0);
    rows[i] = tx_within(p, size) ? IN_COORDINATE(tx_read)(matrix, p, 0) : i == 15;
}
for (int i = 0; i < 16; ++i) ((TX_GLOBAL COORDINATE*)(words + ROWS_WORD))[i] = rows[i];

bool is_exact = size.y == axes, is_tame = true;
TX_ROLLED
for (int row = 0; row < 3; ++row) {
    // Twice the scale and twice the offset from a coordinate to an index are whole numbers.
    const uint scale = (uint)to_index.at[2 * row];
    fixed start = times(fixed_of(rows[4 * row + 3], scale == 2 ? 56 : 24, &is_exact), scale);
    start.high += to_index.at[2 * row + 1];
    float reach = 0.0f;
    TX_ROLLED
    for (int column = 0; column < 3; ++column) {
        const tx_i64 first = of_index.at[3 * column + 1];
        const fixed unit = divided(times(fixed_of(rows[4 * row + column], 24, &is_exact), scale),
                                   (uint)of_index.at[3 * column + 2]);
        const fixed step = divided(times(unit, (uint)of_index.at[3 * column]), 2);
        is_exact &= with_sign(step, step.high < 0).high < 1 << 24;
        start = plus(start, with_sign(times(unit, (uint)(first < 0 ? -first : first)), first < 0));
        reach += magnitude(step) * tx_component(far, column);
        words[8 * row + 2 * column] = step.low;
        words[8 * row + 2 * column + 1] = step.high;
    }
    start = divided(start, 2);
    is_tame &= reach + magnitude(start) < 0x1p30f;
    words[8 * row + 6] = start.low;
    words[8 * row + 7] = start.high;
}
words[EXACT_WORD] = is_exact;
words[TAME_WORD] = is_exact && is_tame;
