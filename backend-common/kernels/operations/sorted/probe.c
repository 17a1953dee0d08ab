// Finds whether the points are scattered through more of the source than the cache holds.
// Each thread looks at two points that follow one another, somewhere in its share of the list.
const uint share = count / THREADS + 1, i = tx_id.x * share + tx_id.x * 2654435761u % share;
const float3 apart = fmin(fabs(point_at(points, i + 1) - point_at(points, i)) * to_unit, 1.0f);

// On average, two random points of a box span a 27th of it.
const float part = tx_group_sum(27.0f * apart.x * apart.y * apart.z) / THREADS;
if (tx_id.x == 0) *scattered = part > 0.5f * cached_part;
