// Stores to output `$`, instantiated as a source's functions are.

#if IN_IMAGE
TX_FN int3 tx_at_$(TX_ENV, int3 p) {
    return tx_in_image(tx_place_$, MOSAIC, p + TX_INT3(tx_place_$->origin));
}
#else
TX_FN TX_GLOBAL uchar* tx_at_$(TX_ENV, int3 p) {
    const tx_place* place = tx_place_$;
    return tx_memory_$ + tx_byte_offset(p, TX_BYTES(FORMAT), place->offset, place->row_pitch,
                                        place->slice_pitch, ALIGNMENT, LONG_OFFSETS);
}
#endif

TX_FN int3 tx_size_$(TX_ENV, int unused) { return TX_INT3(tx_place_$->size); }

// Each store says whether it was inside, which also lets one expression choose between slots.
TX_FN bool tx_store_bytes_$(TX_ENV, int3 p, uint4 bytes) {
    if (!tx_inside || !tx_within(p, tx_size_$(tx_env, 0))) return false;
#if !IN_IMAGE
    tx_write_bytes(tx_at_$(tx_env, p), TX_BYTES(FORMAT), ALIGNMENT, bytes);
#else
    p = tx_at_$(tx_env, p);
#if TX_CUDA
    tx_surface_store(IMAGE_SHAPE, tx_place_$->surface, p, TX_BYTES(STORED), TX_BYTES(STORED), bytes);
#else
    const uint4 code = tx_to_stored(FORMAT, STORED, tx_unpack(FORMAT, bytes));
#if TX_ENCODING(STORED) == TX_UINT
    write_imageui(tx_image_$, ON_IMAGE(int, p), code);
#elif TX_ENCODING(STORED) == TX_SINT
    write_imagei(tx_image_$, ON_IMAGE(int, p), as_int4(code));
#elif TX_ENCODING(STORED) == TX_FLOAT
    write_imagef(tx_image_$, ON_IMAGE(int, p), as_float4(code));
#else
    // A quarter of a code more survives a runtime that rounds and one that truncates alike.
    write_imagef(tx_image_$, ON_IMAGE(int, p),
                 tx_tap_to_value(STORED, tx_code_to_tap(tx_srgb, STORED, code) + 0.25f));
#endif
#endif
#endif
    return true;
}

TX_FN bool tx_store_$(TX_ENV, int3 p, float4 value) {
    return tx_store_bytes_$(tx_env, p, tx_pack(FORMAT, tx_encode(tx_srgb, FORMAT, value)));
}

TX_FN bool tx_store_uint_$(TX_ENV, int3 p, uint4 value) {
    if (!TX_IS_INTEGER(FORMAT)) return tx_store_$(tx_env, p, convert_float4(value));
    return tx_store_bytes_$(tx_env, p, tx_pack(FORMAT, min(value, tx_top_code(FORMAT))));
}

TX_FN bool tx_store_int_$(TX_ENV, int3 p, int4 value) {
    if (!TX_IS_INTEGER(FORMAT)) return tx_store_$(tx_env, p, convert_float4(value));
    if (!TX_IS_SIGNED(FORMAT)) return tx_store_uint_$(tx_env, p, convert_uint4(max(value, 0)));
    const int top = (int)tx_top_code(FORMAT);
    return tx_store_bytes_$(tx_env, p, tx_pack(FORMAT, convert_uint4(clamp(value, -top - 1, top))));
}

TX_FN bool tx_store_run_$(TX_ENV, int3 run, uint4 bytes) {
    const int3 p = make_int3(run.x * TX_RUN(FORMAT), run.y, run.z);
#if ALIGNED_RUNS
    if (tx_inside && tx_within(run, tx_size_$(tx_env, 0) / make_int3(TX_RUN(FORMAT), 1, 1))) {
#if IN_IMAGE
        tx_surface_store(IMAGE_SHAPE, tx_place_$->surface, tx_at_$(tx_env, p), TX_BYTES(FORMAT), 16, bytes);
#else
        tx_write_bytes(tx_at_$(tx_env, p), 16, 16, bytes);
#endif
        return true;
    }
#endif
    bool inside = true;
    UNROLL_RUN
    for (int i = 0; i < TX_RUN(FORMAT); ++i)
        inside &= tx_store_bytes_$(tx_env, p + make_int3(i, 0, 0), tx_from_run(FORMAT, bytes, i));
    return inside;
}
