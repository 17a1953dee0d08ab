const int3 n = tx_size(from);
const int top = tx_id.y * rows, bottom = min(top + rows, n.y / 2);
const box_taps across = box_taps_at(tx_id.x, n.x, reciprocals.x, 0);
#define ROW(y) along_row(tx_env, across, y, tx_id.z, tx_id.x + 1 == tx_extent.x)

reduced last = ROW(2 * top);
TX_ROLLED
for (int y = top; y < bottom; ++y) {
    const reduced first = last, middle = ROW(2 * y + 1);
    last = ROW(min(2 * y + 2, n.y - 1));
    const reduced box = of_three(box_taps_at(y, n.y, reciprocals.y, 1), first, middle, last);
    const uint4 bytes = FILTER == BOX ? box_bytes(tx_srgb, box.sum) : tx_pack(FORMAT, box.best);
    tx_store_bytes(to, make_int3(tx_id.x, y, tx_id.z), bytes);
}
