// Arrays of the type `$`. In memory an element is a `tx_packed_$`, which has Rust's layout.

typedef struct {
    TX_GLOBAL const uchar* memory;
    const tx_place* place;
} tx_array_$;

typedef struct {
    TX_GLOBAL uchar* memory;
    const tx_place* place;
} tx_array_mut_$;

typedef struct {
    TX_CONSTANT const tx_packed_$* items;
    int count;
} tx_small_array_$;

TX_FN $ tx_zero_$() {
    const tx_packed_$ zero = {0};
    return tx_unpack_$(zero);
}

#define READABLE(Array)                                                                       \
    TX_FN $ tx_get(Array a, int3 p) {                                                         \
        if (!tx_within(p, TX_INT3(a.place->size))) return tx_zero_$();                        \
        TX_GLOBAL const uchar* at = a.memory + tx_element(a.place, p, sizeof(tx_packed_$));   \
        $ value;                                                                              \
        TX_EACH_NUMBER_$(TX_UNPACK, value, *(TX_GLOBAL const tx_packed_$*)at)                 \
        return value;                                                                         \
    }                                                                                         \
    TX_FN $ tx_get(Array a, int2 p) { return tx_get(a, tx_position(p)); }                     \
    TX_FN $ tx_get(Array a, tx_i64 index) { return tx_get(a, tx_unflatten(a.place, index)); } \
    TX_FN $ tx_get(Array a, tx_u64 index) { return tx_get(a, (tx_i64)index); }                \
    TX_FN $ tx_get(Array a, uint index) { return tx_get(a, (tx_i64)index); }                  \
    TX_FN $ tx_get(Array a, int index) { return tx_get(a, (tx_i64)index); }                   \
    TX_FN int3 tx_do_size(TX_ENV, Array a, int level) { return TX_INT3(a.place->size); }

// clang-format off
READABLE(tx_array_$) READABLE(tx_array_mut_$)
// clang-format on
#undef READABLE

TX_FN $ tx_get(tx_small_array_$ a, int index) {
    if ((uint)index >= (uint)a.count) return tx_zero_$();
    $ value;
    TX_EACH_NUMBER_$(TX_UNPACK, value, a.items[index])
    return value;
}

TX_FN int3 tx_do_size(TX_ENV, tx_small_array_$ a, int level) { return make_int3(a.count, 1, 1); }

TX_FN void tx_do_set(bool inside, tx_array_mut_$ a, int3 p, $ value) {
    if (!inside || !tx_within(p, TX_INT3(a.place->size))) return;
    TX_GLOBAL uchar* at = a.memory + tx_element(a.place, p, sizeof(tx_packed_$));
    TX_EACH_NUMBER_$(TX_PACK, value, *(TX_GLOBAL tx_packed_$*)at)
}

// These take whole names, since some compilers define `min` and `max` as macros.
#if ATOMIC
#define DEFINE(name, at)                                                                  \
    TX_FN $ name(bool inside, tx_array_mut_$ a, int3 p, $ value) {                        \
        if (!inside || !tx_within(p, TX_INT3(a.place->size))) return 0;                   \
        return at((TX_GLOBAL $*)(a.memory + tx_element(a.place, p, sizeof($))), value);   \
    }
#else
#define DEFINE(name, at)                                               \
    TX_REFUSED($ name(bool inside, tx_array_mut_$ a, int3 p, $ value), \
               only_arrays_of_float_int_and_uint_have_atomics)
#endif
#define ATOMICS(name, at) \
    DEFINE(name, at)      \
    TX_REFUSED($ name(bool inside, tx_array_$ a, int3 p, $ value), this_array_is_read_only)

ATOMICS(tx_do_atomic_add, tx_add_at)
ATOMICS(tx_do_atomic_min, tx_min_at)
ATOMICS(tx_do_atomic_max, tx_max_at)
#undef DEFINE
#undef ATOMICS
