TX_FN int opposite(TX_IN_LOCAL const int* tile) { return tile[tx_group_threads - 1 - tx_local_index]; }
TX_FN int threads_inside(TX_ENV) { return tx_group_sum(1); }
