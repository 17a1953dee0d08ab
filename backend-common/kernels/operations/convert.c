transfer(from, tx_id, 0, to, tx_id);
