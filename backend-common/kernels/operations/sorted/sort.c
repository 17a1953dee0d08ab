TX_LOCAL uint ends[THREADS];
TX_LOCAL float plane[CHUNK];
if (!*scattered) return;

// A counting sort by z, with a bin for each thread.
const int thread = tx_local_id.x, chunk = tx_group_id.x;
ends[thread] = 0;
tx_barrier();

float3 own[EACH];
uint slot[EACH];
#define BIN(k) ((int)floor(tx_limit(own[k].z * to_unit.z * THREADS)) & (THREADS - 1))
TX_UNROLL
for (int k = 0; k < EACH; ++k) own[k] = point_at(points, chunk * CHUNK + k * THREADS + thread);
TX_UNROLL
for (int k = 0; k < EACH; ++k) slot[k] = tx_local_add(&ends[BIN(k)], 1u);
tx_barrier();

TX_UNROLL
for (int back = 1; back < THREADS; back *= 2) {
    const uint earlier = thread >= back ? ends[thread - back] : 0;
    tx_barrier();
    ends[thread] += earlier;
    tx_barrier();
}

TX_UNROLL
for (int k = 0; k < EACH; ++k) {
    slot[k] = ends[BIN(k)] - 1 - slot[k];
    tx_set(slots, make_int2(k * THREADS + thread, chunk), (ushort)slot[k]);
}

// Local memory holds one coordinate at a time, and turns scattered writes into whole lines.
TX_UNROLL
for (int axis = 0; axis < 3; ++axis) {
    TX_UNROLL
    for (int k = 0; k < EACH; ++k) plane[slot[k]] = tx_component(own[k], axis);
    tx_barrier();
    TX_UNROLL
    for (int k = 0; k < EACH; ++k)
        tx_set(planes, make_int3(k * THREADS + thread, chunk, axis), plane[k * THREADS + thread]);
    tx_barrier();
}
