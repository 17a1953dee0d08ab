// What the library needs of doubles, for a kernel that has any arithmetic in them.

// clang-format off
#if TX_CUDA
TX_OPERATOR(double, 4, +) TX_OPERATOR(double, 4, -) TX_OPERATOR(double, 4, *) TX_TERNARY(double, 4, fma)
TX_CONVERT(double, 4, float) TX_CONVERT(double, 4, double) TX_CONVERT(float, 4, double)
TX_FN double as_double(tx_u64 bits) { return __longlong_as_double(bits); }
TX_FN tx_u64 as_ulong(double value) { return __double_as_longlong(value); }
#else
TX_FN double4 make_double4(double x, double y, double z, double w) { return (double4)(x, y, z, w); }
#endif
// clang-format on

TX_FN double tx_component(double4 v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; }
TX_FN double tx_divide(double a, double b) { return a / b; }
