tx_store_bytes(to, tx_id, bytes);
