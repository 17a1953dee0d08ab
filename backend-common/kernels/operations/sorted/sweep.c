// The launch takes a piece of every chunk before the next piece of any, and so sweeps once along z.
const bool sorted = *scattered != 0;
const int2 slot = make_int2(tx_id.z * tx_extent.x + tx_id.x, tx_id.y);
const uint index = (tx_id.z * tx_extent.y + tx_id.y) * tx_extent.x + tx_id.x;

#define PLANE(c) make_int3(slot, c)
const float3 position =
    sorted ? make_float3(tx_get(planes, PLANE(0)), tx_get(planes, PLANE(1)), tx_get(planes, PLANE(2)))
           : point_at(points, index);
const float4 value =
    DERIVATIVE ? tx_derivative_lod(from, position, axis, lod) : tx_sample_lod(from, position, lod);

if (!sorted) {
    tx_store(to, place_of(points, index), value);
    return;
}
TX_UNROLL
for (int c = 0; c < CHANNELS; ++c) tx_set(planes, PLANE(c), tx_component(value, c));
