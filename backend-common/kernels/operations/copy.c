// Copies bits, a texel to a thread, or with IN_RUNS 16 bytes of a row.
#if IN_RUNS
tx_store_run(to, tx_id, tx_load_run(from, tx_id));
#else
tx_store_bytes(to, tx_id, tx_load_bytes(from, tx_id));
#endif
