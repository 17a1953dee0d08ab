// chain  4×4, with a border of 7. Level 0 holds x + 4y, level 1 holds 100 and level 2 holds 200.
// ramp   10, 20, 30, 40.
// ring   A view of sixteen 16-bit integers that hold −x, which repeats.
// box    4×4×4 bytes that hold x + 4y + 16z.
// cubes  Face f of layer l holds 6l + f.
TX_FN float red(TX_ENV, tx_sampled1d line, float x) { return tx_sample(line, x).x; }
TX_FN int width(TX_ENV, TX_TYPE_OF(box) volume) { return tx_size(volume).x; }
