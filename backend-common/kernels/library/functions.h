// The `tx_` functions as users spell them. They are macros so that they can pass `tx_env` along: the
// kernel's real parameters, which handles only name.

#define TX_TYPE_OF(binding) tx_type_of_##binding

// For built-in kernels: by a source's name, its state, a function or type of its templates, and the first
// arguments of most such functions.
#define TX_STATE_OF(binding) TX_JOIN(tx_state_, tx_slot_of_##binding)
#define TX_OF(binding, name) TX_JOIN(name##_, tx_slot_of_##binding)
#define TX_SOURCE(binding) tx_env, TX_STATE_OF(binding)

// OpenCL would take a scalar for a vector of its copies. A compiler quotes the line of a call that is refused, which
// shows the binding.
#define TX_POINT(t, p) ((void)sizeof(tx_as_point(t, p)), (p))
#define TX_STEP(t, gradient) ((void)sizeof(tx_as_step(t, gradient)), (gradient))

#define tx_sample(t, p) tx_do_sample(tx_env, t, TX_POINT(t, p), 0.0f, TX_NO_AXIS)
#define tx_sample_lod(t, p, lod) tx_do_sample(tx_env, t, TX_POINT(t, p), lod, TX_NO_AXIS)
#define tx_sample_grad(t, p, dx, dy) tx_sample_grad3(t, p, dx, dy, tx_step(t, make_float3(0.0f)))
#define tx_sample_grad3(t, p, dx, dy, dz) \
    tx_do_sample_grad(tx_env, t, TX_POINT(t, p), TX_STEP(t, dx), TX_STEP(t, dy), TX_STEP(t, dz))
#define tx_lod(t, p, dx, dy) tx_lod3(t, p, dx, dy, tx_step(t, make_float3(0.0f)))
#define tx_lod3(t, p, dx, dy, dz) \
    tx_do_lod(tx_env, t, TX_POINT(t, p), TX_STEP(t, dx), TX_STEP(t, dy), TX_STEP(t, dz))
#define tx_derivative(t, p, axis) tx_derivative_lod(t, p, axis, 0.0f)
#define tx_derivative_lod(t, p, axis, lod) tx_do_sample(tx_env, t, TX_POINT(t, p), lod, tx_axis(axis))
#define tx_gradient(t, p) tx_do_gradient(tx_env, t, TX_POINT(t, p), 0.0f)
#define tx_gradient_lod(t, p, lod) tx_do_gradient(tx_env, t, TX_POINT(t, p), lod)
#define tx_gather(t, p, channel) tx_do_gather(tx_env, t, TX_POINT(t, p), channel)
#define tx_nearest_bytes(t, p, lod) tx_do_nearest_bytes(tx_env, t, TX_POINT(t, p), lod)

#define tx_fetch(t, p) tx_do_fetch(tx_env, t, tx_position(p))
#define tx_load(t, p) tx_load_level(t, p, 0)
#define tx_load_level(t, p, level) tx_do_load(tx_env, t, tx_position(p), level)
#define tx_load_uint(t, p) tx_load_uint_level(t, p, 0)
#define tx_load_uint_level(t, p, level) tx_do_load_uint(tx_env, t, tx_position(p), level)
#define tx_load_int(t, p) tx_load_int_level(t, p, 0)
#define tx_load_int_level(t, p, level) tx_as_int4(tx_load_uint_level(t, p, level))
#define tx_load_bytes(t, p) tx_load_bytes_level(t, p, 0)
#define tx_load_bytes_level(t, p, level) tx_do_load_bytes(tx_env, t, tx_position(p), level)
#define tx_load_run(t, run) tx_do_load_run(tx_env, t, tx_position(run))

#define tx_size(t) tx_do_size(tx_env, t, 0)
#define tx_level_size(t, level) tx_do_size(tx_env, t, level)
#define tx_levels(t) tx_do_levels(tx_env, t)
#define tx_border(t) tx_do_border(tx_env, t)

#define tx_store(out, p, value) tx_do_store(tx_env, out, tx_position(p), tx_color(value))
#define tx_store_int(out, p, value) tx_do_store_int(tx_env, out, tx_position(p), tx_pad(value, 1))
#define tx_store_uint(out, p, value) tx_do_store_uint(tx_env, out, tx_position(p), tx_pad(value, 1u))
#define tx_store_bytes(out, p, bytes) tx_do_store_bytes(tx_env, out, tx_position(p), bytes)
#define tx_store_run(out, run, bytes) tx_do_store_run(tx_env, out, tx_position(run), bytes)

#define tx_splat(t, p, value) tx_do_splat(tx_env, t, tx_pad(TX_POINT(t, p), 0.0f), tx_pad(value, 0.0f))

#define tx_set(a, p, value) tx_do_set(tx_inside, a, tx_unflatten((a).place, p), value)
#define tx_atomic_add(a, p, value) tx_do_atomic_add(tx_inside, a, tx_unflatten((a).place, p), value)
#define tx_atomic_min(a, p, value) tx_do_atomic_min(tx_inside, a, tx_unflatten((a).place, p), value)
#define tx_atomic_max(a, p, value) tx_do_atomic_max(tx_inside, a, tx_unflatten((a).place, p), value)

#define TX_UNPACK(value, packed) value = packed
#define TX_PACK(value, packed) packed = value

// Any axis that does not exist becomes 3, so that none is taken for TX_NO_AXIS.
TX_FN int tx_axis(int axis) { return (int)min((uint)axis, 3u); }

TX_FN int4 tx_as_int4(uint4 v) { return make_int4((int)v.x, (int)v.y, (int)v.z, (int)v.w); }

TX_FN tx_u64 tx_element(const tx_place* place, int3 p, int bytes) {
    return tx_byte_offset(p, bytes, place->offset, place->row_pitch, place->slice_pitch, 1, true);
}

// An array's element by position, or by a flat index that counts along x first.
TX_FN int3 tx_unflatten(const tx_place* place, tx_i64 index) {
    const tx_i64 width = place->size[0], height = place->size[1];
    if ((tx_u64)index < (tx_u64)width) return make_int3((int)index, 0, 0);
    if (index < 0 || index >= width * height * place->size[2]) return make_int3(-1, 0, 0);
    const tx_i64 row = index / width;
    return make_int3((int)(index - row * width), (int)(row % height), (int)(row / height));
}

TX_FN int3 tx_unflatten(const tx_place* place, tx_u64 index) { return tx_unflatten(place, (tx_i64)index); }
TX_FN int3 tx_unflatten(const tx_place* place, int index) { return tx_unflatten(place, (tx_i64)index); }
TX_FN int3 tx_unflatten(const tx_place* place, uint index) { return tx_unflatten(place, (tx_i64)index); }
TX_FN int3 tx_unflatten(const tx_place* place, int2 p) { return tx_position(p); }
TX_FN int3 tx_unflatten(const tx_place* place, int3 p) { return p; }
