// The `tx_` functions of an output's handle. ON_SLOT calls a function's instance for the handle's slot.

TX_FN int3 tx_do_size(TX_ENV, tx_output t, int level) { return ON_SLOT(tx_size_, (tx_env, level)); }
TX_FN void tx_do_store(TX_ENV, tx_output t, int3 p, float4 v) { (void)ON_SLOT(tx_store_, (tx_env, p, v)); }
TX_FN void tx_do_store_int(TX_ENV, tx_output t, int3 p, int4 v) {
    (void)ON_SLOT(tx_store_int_, (tx_env, p, v));
}
TX_FN void tx_do_store_uint(TX_ENV, tx_output t, int3 p, uint4 v) {
    (void)ON_SLOT(tx_store_uint_, (tx_env, p, v));
}
TX_FN void tx_do_store_bytes(TX_ENV, tx_output t, int3 p, uint4 v) {
    (void)ON_SLOT(tx_store_bytes_, (tx_env, p, v));
}
TX_FN void tx_do_store_run(TX_ENV, tx_output t, int3 p, uint4 v) {
    (void)ON_SLOT(tx_store_run_, (tx_env, p, v));
}
