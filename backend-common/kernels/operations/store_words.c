// Copies values from the launch itself into memory, which unlike an upload can be captured in a graph.
to[tx_id.x] = tx_get(words, tx_id.x);
