// Sums each of a matrix's 16 elements over the LEAVES threads of a group, by adding the second half to the
// first. Element `i` ends up at `leaves[i * LEAVES]`.
TX_FN void sum_tree(TX_IN_LOCAL COORDINATE* leaves, const COORDINATE* own) {
    const int thread = tx_local_id.x;
    TX_UNROLL
    for (int i = 0; i < 16; ++i) leaves[i * LEAVES + thread] = own[i];
    tx_barrier();
    TX_ROLLED
    for (int half_count = LEAVES / 2; half_count > 0; half_count /= 2) {
        for (int i = 0; i < 16 && thread < half_count; ++i)
            leaves[i * LEAVES + thread] += leaves[i * LEAVES + thread + half_count];
        tx_barrier();
    }
}
