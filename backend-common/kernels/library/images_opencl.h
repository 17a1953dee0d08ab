// OpenCL's images. Each shape takes its coordinates in another type; cubes are 2D arrays here.

__constant sampler_t tx_texels = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

#define TX_ON_1D(T, p) (p).x
#define TX_ON_2D(T, p) (T##2)((p).x, (p).y)
#define TX_ON_3D(T, p) (T##4)((p).x, (p).y, (p).z, 0)
#define TX_ON_1D_ARRAY(T, p) (T##2)((p).x, (p).z)
#define TX_ON_2D_ARRAY TX_ON_3D

#if TX_TAKES_PTX
// The first channel of the four texels that meet at a corner, in reading order. OpenCL C has no gather.
TX_FN uint4 tx_texture_gather(__read_only image2d_t image, float x, float y) {
    uint4 v;
    asm("tld4.r.2d.v4.u32.f32 {%2, %3, %1, %0}, [%4, %5, {%6, %7}];"
        : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
        : "l"(image), "l"(tx_texels), "f"(x), "f"(y));
    return v;
}
#endif
