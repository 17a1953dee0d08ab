TX_FN float red(TX_ENV, tx_sampled2d image, float2 p) { return tx_sample(image, p).x; }
TX_FN int width(TX_ENV, TX_TYPE_OF(box) volume) { return tx_size(volume).x; }
TX_FN void put(TX_ENV, tx_output image, int x, float4 value) { tx_store(image, x, value); }
