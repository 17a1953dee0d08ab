// How the elements of array `$` are reached when it is a source: what `texels.h` is to a texture.

TX_FN tx_level tx_level_$(const tx_state* s, int index) {
    const tx_level level = {0, TX_INT3(s->place.size), TX_INT3(s->extent), 0, 0, 0};
    return level;
}

TX_FN int tx_slice_$(const tx_state* s, int entry) { return entry; }

TX_FN tx_bits4 tx_bits_$(SOURCE, tx_level level, tx_part part, int3 p) {
    const tx_strided array = STRIDED;
    return tx_read_bits(tx_part_of(array, part.slice, part.channel), p);
}

TX_FN REAL4 tx_tap_$(SOURCE, tx_level level, tx_part part, int3 p, REAL gain) {
    return IN_REAL(tx_decode)(SCALAR, tx_bits_$(source, level, part, p)) * gain;
}

TX_FN float4 tx_units_$(const tx_state* s) { return tx_all(1.0f); }
