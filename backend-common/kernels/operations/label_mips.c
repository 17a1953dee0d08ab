// One mip level of labels: in each channel, the code that covers most of the box, and the lowest of those
// that tie.
const int3 n = tx_size(from);
const box_taps across = box_taps_at(tx_id.x, n.x, 0.0f, 0), down = box_taps_at(tx_id.y, n.y, 0.0f, 1),
               deep = box_taps_at(tx_id.z, n.z, 0.0f, 2);
const int count = across.count * down.count * deep.count;

uint4 codes[27];
tx_u64 areas[27];
for (int t = 0; t < count; ++t) {
    const int i = t % across.count, j = t / across.count % down.count, k = t / (across.count * down.count);
    codes[t] = LOAD_INSIDE(make_int3(across.first + i, down.first + j, deep.first + k));
    areas[t] =
        (tx_u64)tx_component(across.parts, i) * tx_component(down.parts, j) * tx_component(deep.parts, k);
}

uint4 winners = make_uint4(0, 0, 0, 0);
for (int c = 0; c < TX_CHANNELS(FORMAT); ++c) {
    uint best = 0;
    tx_u64 most = 0;
    for (int t = 0; t < count; ++t) {
        const uint code = tx_component(codes[t], c);
        tx_u64 area = 0;
        for (int other = t; other < count; ++other)
            area += tx_component(codes[other], c) == code ? areas[other] : 0;
        const bool lower = TX_IS_SIGNED(FORMAT) ? (int)code < (int)best : code < best;
        if (area > most || (area == most && lower)) best = code, most = area;
    }
    winners |= tx_in_word(c, best);
}
tx_store_bytes(to, tx_id, tx_pack(FORMAT, winners));
