// Counts, by line of the body, the threads for which a condition holds and those for which it does not.
#define CHECK(holds) tx_atomic_add(tally, make_int2((holds) ? 0 : 1, __LINE__), 1)

#define EQUALITY(T)                                                                                   \
    TX_FN bool equal(T##4 a, T##4 b) { return a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w; } \
    TX_FN bool equal(T##3 a, T##3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }               \
    TX_FN bool equal(T##2 a, T##2 b) { return a.x == b.x && a.y == b.y; }

// clang-format off
EQUALITY(float) EQUALITY(int) EQUALITY(uint)
    // clang-format on

    // Within 16 ulp, the most that OpenCL allows any of these functions.
    TX_FN bool near(float got, float right) {
    return fabs(got - right) <= 0x1p-19f * fabs(right);
}
TX_FN bool near(float2 got, float x, float y) { return near(got.x, x) && near(got.y, y); }
