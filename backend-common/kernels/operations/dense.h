// A warp's neighbouring texels take neighbouring taps.
TX_READS_DENSELY
