// One large 2D level of box, minimum or maximum mips, where a side is odd. An output row then shares a row of
// taps with the next, so a thread walks down a strip of one column and filters each source row once.

// Some taps of an output texel, as each filter reduces them.
typedef struct {
    sums sum;
    uint4 best;
} reduced;

TX_FN reduced of_three(box_taps taps, reduced a, reduced b, reduced c) {
    reduced all = {add(weight(taps, 1), b.sum, add(weight(taps, 0), a.sum, no_sums())),
                   extremes(a.best, b.best, false)};
    if (TAKES(2, taps))
        all.sum = add(weight(taps, 2), c.sum, all.sum), all.best = extremes(all.best, c.best, false);
    return all;
}

// A thread's third tap is the first of the next in its row of threads. NVIDIA's warps can pass it along.
TX_FN uint4 third_tap(TX_ENV, int3 p, uint4 first, bool is_last) {
#if TX_TAKES_PTX
    const bool loads = is_last || tx_local_id.x % 32 == 31;
    const uint4 loaded = loads ? LOAD_INSIDE(p) : make_uint4(0, 0, 0, 0);
    uint4 passed = make_uint4(0, 0, 0, 0);
    TX_UNROLL
    for (int w = 0; 4 * w < TX_BYTES(FORMAT); ++w) {
        uint word = tx_component(tx_pack(FORMAT, first), w);
        asm volatile("shfl.sync.down.b32 %0, %0, 1, 31, -1;" : "+r"(word));
        passed |= tx_in_word(w, word);
    }
    return loads ? loaded : tx_unpack(FORMAT, passed);
#else
    return LOAD_INSIDE(p);
#endif
}

TX_FN reduced along_row(TX_ENV, box_taps across, int y, int layer, bool is_last) {
    uint4 codes[3];
    LOAD_PAIR(make_int3(across.first, y, layer), codes);
    codes[2] = third_tap(tx_env, make_int3(NTH(2, across), y, layer), codes[0], is_last);
    reduced taps[3];
    TX_UNROLL
    for (int i = 0; i < 3; ++i) {
        taps[i].sum = box_tap(tx_srgb, codes[i]);
        taps[i].best = extremes(codes[i], codes[i], true);
    }
    return of_three(across, taps[0], taps[1], taps[2]);
}
