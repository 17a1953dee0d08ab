// The `tx_` functions of the handles of one shape. POINT holds a position with its layer last, and STEP a
// gradient. ON_SLOT calls a function's instance for the handle's slot.

TX_FN POINT tx_point(tx_sampled$ t, float3 position, float layer) { return MAKE_POINT(position, layer); }
TX_FN STEP tx_step(tx_sampled$ t, float3 gradient) { return MAKE_STEP(gradient); }

TX_FN tx_sampled$ tx_entry(tx_table$ table, int index) {
    // The slot after a table's last is always empty.
    const tx_sampled$ entry = {table.slot, (int)min((uint)index, (uint)table.slots)};
    return entry;
}

TX_FN int tx_slots(tx_table$ table) { return table.slots; }

TX_FN float4 tx_do_sample(TX_ENV, tx_sampled$ t, POINT p, float lod, int derivative) {
    return ON_SLOT(tx_sample_, (tx_env, t.entry, FROM_POINT(p), lod, derivative));
}

TX_FN float4 tx_do_sample_grad(TX_ENV, tx_sampled$ t, POINT p, STEP a, STEP b, STEP c) {
    return ON_SLOT(tx_sample_grad_, (tx_env, t.entry, FROM_POINT(p), FROM_STEP(a), FROM_STEP(b), FROM_STEP(c)));
}

TX_FN float tx_do_lod(TX_ENV, tx_sampled$ t, POINT p, STEP a, STEP b, STEP c) {
    return ON_SLOT(tx_lod_, (tx_env, t.entry, FROM_POINT(p), FROM_STEP(a), FROM_STEP(b), FROM_STEP(c)));
}

TX_FN uint4 tx_do_nearest_bytes(TX_ENV, tx_sampled$ t, POINT p, float lod) {
    return ON_SLOT(tx_nearest_bytes_, (tx_env, t.entry, FROM_POINT(p), lod));
}

#if DIMENSIONS == 2
TX_FN float4 tx_do_gather(TX_ENV, tx_sampled$ t, POINT p, int channel) {
    return ON_SLOT(tx_gather_, (tx_env, t.entry, FROM_POINT(p), channel));
}
#endif

TX_FN float3 tx_do_gradient(TX_ENV, tx_sampled$ t, POINT p, float lod) {
    // A loop leaves the compiler one sample to inline and fold, not three.
    float slopes[3] = {0.0f, 0.0f, 0.0f};
    TX_UNROLL
    for (int axis = 0; axis < DIMENSIONS; ++axis) slopes[axis] = tx_do_sample(tx_env, t, p, lod, axis).x;
    return TX_FLOAT3(slopes);
}

TX_FN float4 tx_do_fetch(TX_ENV, tx_sampled$ t, int3 p) { return ON_SLOT(tx_fetch_, (tx_env, t.entry, p)); }

TX_FN float4 tx_do_load(TX_ENV, tx_sampled$ t, int3 p, int level) {
    return ON_SLOT(tx_load_, (tx_env, t.entry, p, level));
}

TX_FN uint4 tx_do_load_uint(TX_ENV, tx_sampled$ t, int3 p, int level) {
    return ON_SLOT(tx_load_uint_, (tx_env, t.entry, p, level));
}

TX_FN uint4 tx_do_load_bytes(TX_ENV, tx_sampled$ t, int3 p, int level) {
    return ON_SLOT(tx_load_bytes_, (tx_env, t.entry, p, level));
}

TX_FN uint4 tx_do_load_run(TX_ENV, tx_sampled$ t, int3 run) { return ON_SLOT(tx_run_, (tx_env, t.entry, run)); }
TX_FN int3 tx_do_size(TX_ENV, tx_sampled$ t, int level) { return ON_SLOT(tx_size_, (tx_env, t.entry, level)); }
TX_FN int tx_do_levels(TX_ENV, tx_sampled$ t) { return ON_SLOT(tx_levels_, (tx_env, t.entry, 0)); }
TX_FN float4 tx_do_border(TX_ENV, tx_sampled$ t) { return ON_SLOT(tx_border_, (tx_env, t.entry, 0)); }
