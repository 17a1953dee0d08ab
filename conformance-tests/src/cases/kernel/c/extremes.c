// The threads' values run from -20 to 43, and one float is NaN.
TX_LOCAL int least_int;
TX_LOCAL uint most_uint;
TX_LOCAL float least_float;

const int value = tx_id.x - 20;
const float real = value == 7 ? NAN : 0.5f * value;
if (tx_local_index == 0) least_int = 99, most_uint = 0, least_float = INFINITY;
tx_barrier();
tx_local_min(&least_int, value);
tx_local_max(&most_uint, (uint)tx_id.x);
tx_local_min(&least_float, real);
tx_barrier();
const int first = 16 * tx_group_id.x;
CHECK(least_int == first - 20 && most_uint == first + 15 && least_float == 0.5f * (first - 20));

tx_atomic_min(ints, 0, value);
tx_atomic_max(ints, 1, value);
tx_atomic_min(uints, 0, (uint)value);
tx_atomic_max(uints, 1, (uint)value);
tx_atomic_min(floats, 0, real);
tx_atomic_max(floats, 1, real);
tx_atomic_min(floats, 2, 1.0f + fabs(real));
tx_atomic_max(floats, 3, -1.0f - fabs(real));
CHECK(tx_atomic_max(ints, 2, value) == 99 && tx_atomic_min(floats, 4, real) == -99.0f);
