// From a mapped point to the taps of the source `from`, which has one level.

typedef TX_OF(from, tx_taps) source_taps;

// It gives the slice that they lie in. The slopes become those by the map's own coordinates.
TX_FN int find_taps(const tx_state* s, const map* m, mapped_point here, int entry, int3 orders,
                    source_taps* taps) {
    const tx_filter filter = TX_OF(from, tx_filter)(s, 0.0f);
    TX_OF(from, tx_find_taps)(s, TX_OF(from, tx_level)(s, 0), &here.at, filter, orders, taps);
    taps->is_border |= here.is_border;
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis) taps->on[axis].slope *= (REAL)UNIT(m, TO_INDEX_SCALE, axis);
#if POINTS_HAVE_LAYERS
    return TX_OF(from, tx_layer)(s, here.layer);
#else
    return TX_OF(from, tx_slice)(s, entry);
#endif
}
