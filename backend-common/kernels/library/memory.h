// Texels in linear memory. `alignment` divides both the address and `bytes`, and is at most 16.

TX_FN uint4 tx_read_bytes(TX_GLOBAL const uchar* at, int bytes, int alignment) {
    if (alignment == 16) return *(TX_GLOBAL const uint4*)at;
    if (alignment == 8 && bytes == 8) {
        const uint2 pair = *(TX_GLOBAL const uint2*)at;
        return make_uint4(pair.x, pair.y, 0, 0);
    }
    if (alignment >= 4) {
        TX_GLOBAL const uint* words = (TX_GLOBAL const uint*)at;
        return make_uint4(words[0], bytes > 4 ? words[1] : 0, bytes > 8 ? words[2] : 0,
                          bytes > 12 ? words[3] : 0);
    }
    uint4 words = make_uint4(0, 0, 0, 0);
    for (int i = 0; i < bytes; i += alignment) {
        const uint part = alignment == 2 ? *(TX_GLOBAL const ushort*)(at + i) : at[i];
        words |= tx_in_word(i / 4, part << i % 4 * 8);
    }
    return words;
}

TX_FN void tx_write_bytes(TX_GLOBAL uchar* at, int bytes, int alignment, uint4 words) {
    if (alignment == 16) {
        *(TX_GLOBAL uint4*)at = words;
    } else if (alignment == 8 && bytes == 8) {
        *(TX_GLOBAL uint2*)at = make_uint2(words.x, words.y);
    } else {
        for (int i = 0; i < bytes; i += min(alignment, 4)) {
            const uint part = tx_component(words, i / 4) >> i % 4 * 8;
            if (alignment >= 4) *(TX_GLOBAL uint*)(at + i) = part;
            if (alignment == 2) *(TX_GLOBAL ushort*)(at + i) = (ushort)part;
            if (alignment == 1) at[i] = (uchar)part;
        }
    }
}

// Pitches nearly always fit 32 bits, and then each product is one instruction.
TX_FN tx_u64 tx_byte_offset(int3 p, int bytes, tx_u64 row_pitch, tx_u64 slice_pitch, bool far) {
    if (!far) row_pitch = (uint)row_pitch, slice_pitch = (uint)slice_pitch;
    return (uint)p.z * slice_pitch + (uint)p.y * row_pitch + (uint)p.x * (tx_u64)bytes;
}
