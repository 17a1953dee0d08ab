// Copies bits, a texel or a run of 16 bytes to a thread.
#if WIDE
tx_store_run(to, tx_id, tx_load_run(from, tx_id));
#else
tx_store_bytes(to, tx_id, tx_load_bytes(from, tx_id));
#endif
