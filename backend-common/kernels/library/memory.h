// Texels in linear memory. `alignment` divides both the address and `bytes`, and is at most 16.

// A kernel that has this statement uses most of each line of memory that it touches, so a miss may fetch all
// of the line. The generator finds the name, and sets TX_DENSE.
#define TX_READS_DENSELY

TX_FN uint4 tx_read_bytes(TX_GLOBAL const uchar* at, int bytes, int alignment) {
#if TX_DENSE && TX_CUDA && __CUDA_ARCH__ >= 800 && __CUDACC_VER_MAJOR__ >= 12
    if (alignment == 4 && bytes == 4) {
        uint word;
        asm("ld.global.nc.L2::128B.b32 %0, [%1];" : "=r"(word) : "l"(at));
        return make_uint4(word, 0, 0, 0);
    }
#endif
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

// Where a texel is in a buffer. Offsets under 2^32 times the alignment are quicker to work out in 32 bits.
TX_FN tx_u64 tx_byte_offset(int3 p, int bytes, tx_u64 first, tx_u64 row_pitch, tx_u64 slice_pitch,
                            uint alignment, bool long_offsets) {
    if (long_offsets)
        return first + (uint)p.z * slice_pitch + (uint)p.y * row_pitch + (uint)p.x * (tx_u64)bytes;
    const uint row = (uint)(row_pitch / alignment), slice = (uint)(slice_pitch / alignment);
    const uint line = (uint)(first / alignment) + (uint)p.z * slice + (uint)p.y * row;
    return (tx_u64)(line + (uint)p.x * (bytes / alignment)) * alignment;
}
