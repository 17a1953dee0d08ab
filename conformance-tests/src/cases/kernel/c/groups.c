TX_LOCAL int tile[64];
TX_LOCAL int outside;
TX_LOCAL uint everyone;
TX_LOCAL float quarters;

const int3 first = tx_group_id * shape, part = min(tx_extent - first, shape);
const int threads = shape.x * shape.y * shape.z, inside = part.x * part.y * part.z;
CHECK(equal(tx_extent, make_int3(13, 5, 3)) && equal(tx_group_size, shape) && tx_group_threads == threads);
CHECK(equal(tx_id, first + tx_local_id) && equal(tx_group_count, (tx_extent - 1) / shape + 1));
CHECK(tx_local_index == tx_local_id.x + shape.x * (tx_local_id.y + shape.y * tx_local_id.z));

tile[tx_local_index] = 3 * tx_local_index;
if (tx_local_index == 0) outside = 0, everyone = 0, quarters = 0.0f;
tx_barrier();
CHECK(opposite(tile) == 3 * (threads - 1 - tx_local_index));
tx_local_add(&outside, tx_inside ? 0 : 1);
tx_local_add(&everyone, 1u);
tx_local_add(&quarters, 0.25f);
tx_barrier();
CHECK(outside == threads - inside && everyone == threads && quarters == 0.25f * threads);

const int count = threads_inside(tx_env);
const uint columns = tx_group_sum((uint)tx_local_id.x);
const float halves = tx_group_sum(0.5f);
CHECK(count == inside && halves == 0.5f * inside && 2 * columns == inside * (part.x - 1));
const float4 quad = tx_group_sum(make_float4(0.5f, 1.0f, 2.0f, -3.0f));
const int3 triple = tx_group_sum(make_int3(1, -2, 3));
const uint2 pair = tx_group_sum(make_uint2(4u, 5u));
CHECK(equal(quad, make_float4(0.5f, 1.0f, 2.0f, -3.0f) * (float)inside));
CHECK(equal(triple, make_int3(1, -2, 3) * inside) && equal(pair, make_uint2(4u, 5u) * (uint)inside));

// These targets reach beyond the extent.
tx_store(marks, tx_id, 1.0f);
tx_set(tickets, tx_id, 1 + tx_atomic_add(counter, 0, 1u));
tx_atomic_add(sums, tx_id.z, 0.5f);
CHECK(tx_atomic_add(counter, 1, 1u) == 0);
