// Four threads that follow one another are a quad, and share a pass through a texture unit. This gives a
// thread its position if each quad lies on so many rows.
TX_FN int3 on_rows(int3 thread, uint rows) {
    return make_int3(thread.x / rows, thread.y * rows + thread.x % rows, thread.z);
}

// The same number, but the compiler moves nothing that needs it out of a loop. NVIDIA's OpenCL does so much of
// that in a large group that the warp takes up to a tenth longer.
TX_FN int kept_here(int value) {
#if TX_TAKES_PTX
    asm volatile("" : "+r"(value));
#endif
    return value;
}

TX_FN float apply(float4 row, float3 c) { return fma(row.x, c.x, fma(row.y, c.y, fma(row.z, c.z, row.w))); }

TX_FN float3 moved(float4x4 m, float3 c) {
    return make_float3(apply(m.row[0], c), apply(m.row[1], c), apply(m.row[2], c));
}
