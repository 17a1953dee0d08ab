// What a kernel learns about its bindings at run time. `src/compile/state.rs` has the Rust twin of each
// struct.

typedef struct {
    int extent[3];
    int first_group[3];
} tx_grid;

// A texture's slices, as the cells of a grid in a 2D image, down one column and then the next.
typedef struct {
    int cell[2];
    uint rows, per_row; // The second is 2^31 over the first, rounded up.
} tx_mosaic;

// Where a window's texels are.
typedef struct {
    tx_u64 offset, row_pitch, slice_pitch; // In a buffer, in bytes.
    tx_u64 surface;                        // A CUDA surface object.
    int size[3];
    int origin[3]; // In an image.
    tx_mosaic mosaic;
} tx_place;

// Where a texel of the whole texture lies in its image.
TX_FN int3 tx_in_image(const tx_place* place, bool in_mosaic, int3 p) {
    if (!in_mosaic) return p;
    const int column = (int)mul_hi(2 * (uint)p.z, place->mosaic.per_row);
    const int row = p.z - column * (int)place->mosaic.rows;
    return make_int3(column * place->mosaic.cell[0] + p.x, row * place->mosaic.cell[1] + p.y, 0);
}

// A place with its sampler.
typedef struct {
    tx_place place;
    tx_u64 loads, filter;    // CUDA texture objects.
    tx_u64 exact_border[4];  // The bits of doubles if it blends in those, and else of its integers if it has
                             // those.
    int extent[3];           // What coordinates count: the frame's extent, or else the window's size.
    int padding[3], tile[3]; // The frame's padding and origin.
    float scale[3];          // From coordinates to level-0 texels.
    float to_hardware[3];    // From coordinates to those of the hardware's sampler.
    float border[4];
    float lod_bias, min_lod, max_lod;
    float gain;            // From what the hardware's filter returns to values.
    int levels;            // 0 in an empty slot of a table.
    int side, first_level; // A cube's side, and where the window starts among its object's levels.
    int tile_level;        // The frame's first level.
    int anisotropy;
    uchar address[3], outside[3], normalized, hardware_normalized;
    // These are constants of the kernel's variant, except where the entries of a table differ.
    int format, stored;
    float mag_keys, min_keys;
    uchar reads_values, filtering, mag_filter, min_filter, mip_linear, ties_to_even, straight_alpha, unused;
} tx_state;

// One level of a source.
typedef struct {
    int index;
    int3 size;
    int3 extent;
    tx_u64 offset, row_pitch, slice_pitch;
} tx_level;

// The part of a source that is sampled: a layer or face of a texture, or an array's entry from a channel on.
typedef struct {
    int slice, channel;
} tx_part;

TX_FN tx_part tx_make_part(int slice, int channel) {
    const tx_part part = {slice, channel};
    return part;
}

// Pastes two names after it has expanded them.
#define TX_JOIN(a, b) TX_PASTE(a, b)
#define TX_PASTE(a, b) a##b

#if TX_CUDA
#define TX_TABLE static __device__ const
#else
#define TX_TABLE __constant
#endif

#define TX_INT3(array) make_int3((array)[0], (array)[1], (array)[2])
#define TX_FLOAT3(array) make_float3((array)[0], (array)[1], (array)[2])
#define TX_FLOAT4(array) make_float4((array)[0], (array)[1], (array)[2], (array)[3])

// `array[axis]`, for an array in a kernel's parameter, where llvmpipe crashes on an index that can vary.
#define TX_AT(array, axis) ((axis) == 0 ? (array)[0] : (axis) == 1 ? (array)[1] : (array)[2])

// Handles name a binding by its slot, because OpenCL allows no image in a struct. Each function on a
// handle switches on the slot, which is a constant once the function is inlined.
#define TX_HANDLES(shape) \
    typedef struct {      \
        int slot, entry;  \
    } tx_sampled##shape;  \
    typedef struct {      \
        int slot, slots;  \
    } tx_table##shape;

// clang-format off
TX_HANDLES(1d) TX_HANDLES(2d) TX_HANDLES(3d) TX_HANDLES(1d_array) TX_HANDLES(2d_array)
TX_HANDLES(_cube) TX_HANDLES(_cube_array)
typedef struct { int slot; } tx_output;
// clang-format on
