// Integer sums, whose bits do not depend on the order of their terms. Core's `exact/sums.rs` says more.
//
// A sum holds its terms times 4. Its two lowest bits mark terms that were not finite.

// Adds to a sum in two halves. Whoever takes the low half past its top carries, so no order changes the
// result.
#define TX_HALVES(SPACE)                                                       \
    TX_FN void tx_add_halves(SPACE uint* low, SPACE uint* high, tx_i64 term) { \
        const tx_u64 carried = (tx_u64)term + tx_add_at(low, (uint)term);      \
        tx_add_at(high, (uint)(carried >> 32));                                \
    }
TX_IN_EACH_SPACE(TX_HALVES)

// `tx_term` rounds a float to a term, which `tx_add_term` adds to a sum.
#if TX_CUDA
TX_FN tx_i64 tx_term(float value) { return __float2ll_rn(value); }
TX_FN tx_i64 tx_term(double value) { return __double2ll_rn(value); }
TX_FN void tx_add_term(tx_i64* sum, tx_i64 term) { atomicAdd((tx_u64*)sum, (tx_u64)(4 * term)); }
#else
#define tx_term(value) convert_long_rte(value)
#if TX_LONG_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
TX_FN void tx_add_term(__global tx_i64* sum, tx_i64 term) { atom_add(sum, 4 * term); }
#else
TX_FN void tx_add_term(__global tx_i64* sum, tx_i64 term) {
    tx_add_halves((__global uint*)sum, (__global uint*)sum + 1, 4 * term);
}
#endif
#endif

// Sets the first bit for +infinity, the second for -infinity, and both for NaN.
#define tx_mark(sum, value) tx_or_at((TX_GLOBAL uint*)(sum), (value) > 0 ? 1u : (value) < 0 ? 2u : 3u)
