// CUDA's arrays, through texture and surface objects. PTX is used because CUDA C has no loads at
// integer positions, and wants the texel's type at compile time, which a table does not know.

#define TX_TEX(type, geometry, coordinates) \
    "tex.level." geometry ".v4." type " {%0, %1, %2, %3}, [%4, " coordinates "], %5;"
#define TX_TEX_LOAD(geometry, coordinates)           \
    asm(TX_TEX("u32.s32", geometry, coordinates)     \
        : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) \
        : "l"(object), "r"(level), "r"(p.x), "r"(p.y), "r"(p.z))
#define TX_TEX_FILTER(geometry, coordinates)         \
    asm(TX_TEX("f32.f32", geometry, coordinates)     \
        : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) \
        : "l"(object), "f"(lod), "f"(p.x), "f"(p.y), "f"(p.z), "r"(layer))

TX_FN float4 tx_texture_filter(int shape, tx_u64 object, float3 p, int layer, float lod) {
    float4 v;
    if (shape == TX_1D) TX_TEX_FILTER("1d", "{%6}");
    if (shape == TX_2D) TX_TEX_FILTER("2d", "{%6, %7}");
    if (shape == TX_3D) TX_TEX_FILTER("3d", "{%6, %7, %8, %8}");
    if (shape == TX_1D_ARRAY) TX_TEX_FILTER("a1d", "{%9, %6}");
    if (shape == TX_2D_ARRAY) TX_TEX_FILTER("a2d", "{%9, %6, %7, %7}");
    if (shape == TX_CUBE) TX_TEX_FILTER("cube", "{%6, %7, %8, %8}");
    if (shape == TX_CUBE_ARRAY) TX_TEX_FILTER("acube", "{%9, %6, %7, %8}");
    return v;
}

// `side` is that of a cube's level, which can only be reached by direction.
TX_FN uint4 tx_texture_load(int shape, tx_u64 object, int3 p, int level, int side) {
    uint4 v;
    // A 1D load at an integer is for linear memory alone; a 1D array is a row of a 2D one.
    if (shape == TX_1D || shape == TX_2D) TX_TEX_LOAD("2d", "{%6, %7}");
    if (shape == TX_3D) TX_TEX_LOAD("3d", "{%6, %7, %8, %8}");
    if (shape == TX_1D_ARRAY) TX_TEX_LOAD("a1d", "{%8, %6}");
    if (shape == TX_2D_ARRAY) TX_TEX_LOAD("a2d", "{%8, %6, %7, %7}");
    if (shape == TX_CUBE || shape == TX_CUBE_ARRAY) {
        const float3 direction = tx_off_face(p.z % 6, tx_centre_on_face(p.x, p.y, side));
        const float4 bits = tx_texture_filter(shape, object, direction, p.z / 6, level);
        v = make_uint4(as_uint(bits.x), as_uint(bits.y), as_uint(bits.z), as_uint(bits.w));
    }
    return v;
}

// The first channel of the four texels of a 2D array that meet at a corner, in reading order.
TX_FN uint4 tx_texture_gather(tx_u64 object, float x, float y) {
    uint4 v;
    asm("tld4.r.2d.v4.u32.f32 {%2, %3, %1, %0}, [%4, {%5, %6}];"
        : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
        : "l"(object), "f"(x), "f"(y));
    return v;
}

// A surface counts x in bytes and converts nothing. Its faces are layers. With the boundary mode
// `zero`, an access out of range is dropped rather than killing the context.
#define TX_ON_SURFACE(ACCESS)             \
    if (shape == TX_1D)                   \
        ACCESS("1d", "{%5}");             \
    else if (shape == TX_2D)              \
        ACCESS("2d", "{%5, %6}");         \
    else if (shape == TX_3D)              \
        ACCESS("3d", "{%5, %6, %7, %7}"); \
    else if (shape == TX_1D_ARRAY)        \
        ACCESS("a1d", "{%7, %5}");        \
    else                                  \
        ACCESS("a2d", "{%7, %5, %6, %6}")

#define TX_SULD(geometry, coordinates, type, data)                                    \
    asm volatile("suld.b." geometry "." type ".zero " data ", [%4, " coordinates "];" \
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)                         \
                 : "l"(surface), "r"(x), "r"(p.y), "r"(p.z))
#define TX_SULD_8(geometry, coordinates) TX_SULD(geometry, coordinates, "v2.b32", "{%0, %1}")
#define TX_SULD_16(geometry, coordinates) TX_SULD(geometry, coordinates, "v4.b32", "{%0, %1, %2, %3}")
#define TX_SUST(geometry, coordinates, type, data)                                                   \
    asm volatile("sust.b." geometry "." type ".zero [%4, " coordinates "], " data ";"                \
                 :                                                                                   \
                 : "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), "l"(surface), "r"(x), "r"(p.y), "r"(p.z), \
                   "h"((ushort)v.x))
#define TX_SUST_1(geometry, coordinates) TX_SUST(geometry, coordinates, "b8", "{%8}")
#define TX_SUST_2(geometry, coordinates) TX_SUST(geometry, coordinates, "b16", "{%8}")
#define TX_SUST_4(geometry, coordinates) TX_SUST(geometry, coordinates, "b32", "{%0}")
#define TX_SUST_8(geometry, coordinates) TX_SUST(geometry, coordinates, "v2.b32", "{%0, %1}")
#define TX_SUST_16(geometry, coordinates) TX_SUST(geometry, coordinates, "v4.b32", "{%0, %1, %2, %3}")

// Loads 8 or 16 bytes.
TX_FN uint4 tx_surface_load(int shape, tx_u64 surface, int3 p, int texel_bytes, int bytes) {
    const int x = p.x * texel_bytes;
    uint4 v;
    switch (bytes) {
    case 8: TX_ON_SURFACE(TX_SULD_8); return make_uint4(v.x, v.y, 0, 0);
    default: TX_ON_SURFACE(TX_SULD_16); return v;
    }
}

TX_FN void tx_surface_store(int shape, tx_u64 surface, int3 p, int texel_bytes, int bytes, uint4 v) {
    const int x = p.x * texel_bytes;
    switch (bytes) {
    case 1: TX_ON_SURFACE(TX_SUST_1); break;
    case 2: TX_ON_SURFACE(TX_SUST_2); break;
    case 4: TX_ON_SURFACE(TX_SUST_4); break;
    case 8: TX_ON_SURFACE(TX_SUST_8); break;
    default: TX_ON_SURFACE(TX_SUST_16);
    }
}
