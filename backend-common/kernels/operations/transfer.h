// Moves one texel to another format. Between integer formats it never becomes a float.
#if INTEGERS == TX_SINT
#define transfer(from, p, level, to, q) tx_store_int(to, q, tx_load_int_level(from, p, level))
#elif INTEGERS == TX_UINT
#define transfer(from, p, level, to, q) tx_store_uint(to, q, tx_load_uint_level(from, p, level))
#else
#define transfer(from, p, level, to, q) tx_store(to, q, tx_load_level(from, p, level))
#endif
