// How the texels of source `$` are reached. `src/compile` instantiates this for each source, with
// `$` replaced by its slot and its variant defined as macros. In a table, some of those read the state `s`.

// The size of a level of an image whose level 0 is `full`. Layers do not halve.
TX_FN int3 tx_halved_$(int3 full, int level) {
    return make_int3(max(full.x >> level, 1), max(full.y >> level, 1),
                     DIMENSIONS == 3 ? max(full.z >> level, 1) : full.z);
}

TX_FN tx_level tx_level_$(const tx_state* s, int index) {
    tx_level level;
    level.index = index;
    level.size = TX_INT3(s->place.size);
    level.offset = s->place.offset;
    level.row_pitch = s->place.row_pitch;
    level.slice_pitch = s->place.slice_pitch;
#if MIPS
    const int3 full = level.size;
    // In a buffer, levels are tight and follow one another.
    for (int l = IN_IMAGE ? index : 0; l <= index; ++l) {
        if (l > 0) level.offset += level.slice_pitch * (uint)level.size.z;
        level.size = tx_halved_$(full, l);
        level.row_pitch = (tx_u64)level.size.x * TX_BYTES(FORMAT);
        level.slice_pitch = level.row_pitch * (uint)level.size.y;
    }
#endif
    level.extent = FRAMED ? TX_INT3(s->extent) : level.size;
    if (FRAMED && MIPS) level.extent = tx_halved_$(level.extent, s->tile_level + index);
    return level;
}

#if IN_IMAGE
TX_FN int3 tx_at_$(const tx_state* s, int3 p) {
    return tx_in_image(&s->place, MOSAIC, PARTIAL ? p + TX_INT3(s->place.origin) : p);
}

// The code of what a load from the image gives.
TX_FN uint4 tx_loaded_code_$(SOURCE, uint4 loaded) {
    return tx_from_stored(FORMAT, STORED, READS_VALUES ? tx_code_of(tx_srgb, STORED, loaded) : loaded);
}
#else
TX_FN TX_GLOBAL const uchar* tx_at_$(SOURCE, tx_level level, int3 p) {
    return tx_memory_$ + tx_byte_offset(p, TX_BYTES(FORMAT), level.offset, level.row_pitch, level.slice_pitch,
                                        ALIGNMENT, LONG_OFFSETS);
}
#endif

// The code at a position that is known to be inside, or is a tap's.
TX_FN uint4 tx_code_$(SOURCE, tx_level level, int3 p) {
#if !IN_IMAGE
    return tx_unpack(FORMAT, tx_read_bytes(tx_at_$(source, level, p), TX_BYTES(FORMAT), ALIGNMENT));
#else
    p = tx_at_$(s, p);
    uint4 c;
#if TX_CUDA
    c = tx_texture_load(IMAGE_SHAPE, s->loads, p, level.index + (PARTIAL ? s->first_level : 0),
                        max(s->side >> level.index, 1));
#else
#if TX_ENCODING(STORED) == TX_UINT
#define READ(image, next) c = read_imageui(image, tx_texels, ON_IMAGE(int, p))
#elif TX_ENCODING(STORED) == TX_SINT
#define READ(image, next) c = as_uint4(read_imagei(image, tx_texels, ON_IMAGE(int, p)))
#else
#define READ(image, next) c = as_uint4(read_imagef(image, tx_texels, ON_IMAGE(int, p)))
#endif
    ON_LEVEL(level.index, READ);
#undef READ
#endif
    return tx_loaded_code_$(source, c);
#endif
}

// From here to `tx_units_$` is what `blend.h` needs of a source. The position `p` is stored, or else lies on
// a cube's face or a little beyond it.

// The slice that serves an entry of the target.
TX_FN int tx_slice_$(const tx_state* s, int entry) { return ARRAY ? min(entry, s->place.size[2] - 1) : 0; }

TX_FN int3 tx_in_part_$(tx_part part, int3 p) {
    return make_int3(p.x, p.y, DIMENSIONS < 3 ? part.slice : p.z);
}

TX_FN tx_bits4 tx_bits_$(SOURCE, tx_level level, tx_part part, int3 p) {
    p = tx_in_part_$(part, p);
    if (CUBE) p = make_int3(clamp(p.x, 0, level.size.x - 1), clamp(p.y, 0, level.size.x - 1), p.z);
    return tx_code_to_bits(FORMAT, tx_code_$(source, level, p));
}

TX_FN REAL4 tx_tap_$(SOURCE, tx_level level, tx_part part, int3 p, REAL gain) {
    p = tx_in_part_$(part, p);
#if CUBE
    const int side = level.size.x, face = p.z % 6;
    const bool corner = (uint)p.x >= (uint)side && (uint)p.y >= (uint)side;
    REAL4 sum = IN_REAL(tx_all)(-0.0f);
    TX_ROLLED
    for (int k = 0; k < (corner ? 3 : 1); ++k) {
        const int x = !corner ? p.x : k == 1 ? clamp(p.x, -1, side) : clamp(p.x, 0, side - 1);
        const int y = !corner ? p.y : k == 2 ? clamp(p.y, -1, side) : clamp(p.y, 0, side - 1);
        const int3 texel = tx_across_edge(face, x, y, side) + make_int3(0, 0, p.z - face);
        sum += IN_REAL(tx_code_to_tap)(tx_srgb, FORMAT, tx_code_$(source, level, texel)) * gain;
    }
    return corner ? sum * ((REAL)1 / 3) : sum;
#else
    return IN_REAL(tx_code_to_tap)(tx_srgb, FORMAT, tx_code_$(source, level, p)) * gain;
#endif
}

// The taps of a value of 1.
TX_FN float4 tx_units_$(const tx_state* s) { return tx_units(FORMAT); }

#if GATHERS
// The loads of a single channel at the corners of a square from `p`, in reading order. Each step is 0 or 1.
TX_FN uint4 tx_square_$(SOURCE, int3 p, int right, int down) {
    const float3 corner = convert_float3(tx_at_$(s, p + make_int3(1, 1, 0)));
#if TX_CUDA
    uint4 v = tx_texture_gather(s->loads, corner.x, corner.y);
#else
    uint4 v = tx_texture_gather(tx_image0_$, corner.x, corner.y);
#endif
    if (right == 0) v = make_uint4(v.x, v.x, v.z, v.z);
    return down == 0 ? make_uint4(v.x, v.y, v.x, v.y) : v;
}
#endif

#if HARDWARE
TX_FN float4 tx_filtered_in_image_$(SOURCE, float3 p, int layer, float lod, bool blends) {
    float4 v;
#if TX_CUDA
    v = tx_texture_filter(IMAGE_SHAPE, s->filter, p, layer, lod);
    if (TX_IS_INTEGER(FORMAT)) v *= s->gain;
#else
    // Runtimes on CPUs convert a position to an integer before they clamp it.
    if (!TX_CLAMPS_POSITIONS) p = fmin(fmax(p, -2.0f), s->hardware_normalized ? 3.0f : 1e6f);
    if (DIMENSIONS < 3) p.z = (float)layer;
    // One switch for both levels has both fetches in flight together.
    float4 coarser;
#define FILTERED(image) read_imagef(image, tx_sampler_$, ON_IMAGE(float, p))
#define READ(image, next) v = FILTERED(image), coarser = blends ? FILTERED(next) : v
    ON_LEVEL((int)lod, READ);
#undef READ
#undef FILTERED
    if (blends) v = tx_blend(lod - floor(lod), coarser, (1.0f - (lod - floor(lod))) * v);
#endif
    return TX_IS_BGRA(FORMAT) ? make_float4(v.z, v.y, v.x, v.w) : v;
}

#if MOSAIC
TX_FN float4 tx_filtered_in_cell_$(SOURCE, float3 p, int slice) {
    const int3 corner = tx_in_image(&s->place, true, make_int3(0, 0, slice));
    return tx_filtered_in_image_$(source, p + convert_float3(corner), 0, 0.0f, false);
}
#endif

// The hardware's linear sample, in its own coordinates. With `blends`, it is linear between levels too.
TX_FN float4 tx_filtered_$(SOURCE, float3 p, int layer, float lod, bool blends) {
    if (PARTIAL) layer += s->place.origin[2] / FACES, lod += (float)s->first_level;
    // A line of a volume is an image of one row.
    if (DIMENSIONS < 2) p.y = 0.5f;
#if MOSAIC
    // Beyond a cell's edge lies another slice. A slice past the last is fetched only with a weight of zero.
    p = fmin(fmax(p, 0.5f), convert_float3(TX_INT3(s->place.size)) - 0.5f);
    const float depth = DIMENSIONS > 2 ? p.z - 0.5f : 0.0f, first = floor(depth), t = depth - first;
    const float4 near = tx_filtered_in_cell_$(source, p, layer + (int)first);
    if (DIMENSIONS < 3) return near;
    return tx_blend(t, tx_filtered_in_cell_$(source, p, layer + (int)first + 1), (1.0f - t) * near);
#else
    return tx_filtered_in_image_$(source, p, layer, lod, blends);
#endif
}
#endif

TX_FN uint4 tx_load_code_$(SOURCE, int3 p, int index) {
    const bool has_level = (uint)index < (uint)(MIPS || TABLE ? s->levels : 1);
    const tx_level level = tx_level_$(s, has_level ? index : 0);
    return has_level && tx_within(p, level.size) ? tx_code_$(source, level, p) : make_uint4(0, 0, 0, 0);
}

TX_FN tx_bits4 tx_load_bits_$(SOURCE, int3 p, int index) {
    return tx_code_to_bits(FORMAT, tx_load_code_$(source, p, index));
}

// The codes at an even `p.x` and at the next, which are both inside.
TX_FN void tx_load_pair_$(SOURCE, int3 p, uint4* codes) {
#if ALIGNED_RUNS && IN_IMAGE
    if (TX_BYTES(FORMAT) == 4 || TX_BYTES(FORMAT) == 8) {
        const uint4 pair = tx_surface_load(IMAGE_SHAPE, s->place.surface, tx_at_$(s, p), TX_BYTES(FORMAT),
                                           2 * TX_BYTES(FORMAT));
        codes[0] = tx_unpack(FORMAT, tx_from_run(FORMAT, pair, 0));
        codes[1] = tx_unpack(FORMAT, tx_from_run(FORMAT, pair, 1));
        return;
    }
#endif
    codes[0] = tx_code_$(source, tx_level_$(s, 0), p);
    codes[1] = tx_code_$(source, tx_level_$(s, 0), p + make_int3(1, 0, 0));
}

TX_FN uint4 tx_load_run_$(SOURCE, int3 run) {
    const int3 p = make_int3(run.x * TX_RUN(FORMAT), run.y, run.z);
#if ALIGNED_RUNS
    if (tx_within(run, TX_INT3(s->place.size) / make_int3(TX_RUN(FORMAT), 1, 1))) {
#if IN_IMAGE
        return tx_surface_load(IMAGE_SHAPE, s->place.surface, tx_at_$(s, p), TX_BYTES(FORMAT), 16);
#else
        return tx_read_bytes(tx_at_$(source, tx_level_$(s, 0), p), 16, 16);
#endif
    }
#endif
    uint4 bytes = make_uint4(0, 0, 0, 0);
    UNROLL_RUN
    for (int i = 0; i < TX_RUN(FORMAT); ++i) {
        const uint4 code = tx_load_code_$(source, p + make_int3(i, 0, 0), 0);
        bytes |= tx_into_run(FORMAT, tx_pack(FORMAT, code), i);
    }
    return bytes;
}
