// The `tx_` functions of the splat targets of one shape, with the macros of `shape.h`.

typedef struct {
    int slot;
} tx_splat_target$;

TX_FN POINT tx_point(tx_splat_target$ t, float3 position, float layer) { return MAKE_POINT(position, layer); }
TX_FN int3 tx_do_size(TX_ENV, tx_splat_target$ t, int level) { return ON_SLOT(tx_splat_size_, (tx_env)); }

TX_FN void tx_do_splat(TX_ENV, tx_splat_target$ t, float4 p, float4 value) {
    ON_SLOT(tx_splat_, (tx_env, p, value));
}
