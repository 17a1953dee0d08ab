// OpenCL's images. Each shape takes its coordinates in another type; cubes are 2D arrays here.

__constant sampler_t tx_texels = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

#define TX_ON_1D(T, p) (p).x
#define TX_ON_2D(T, p) (T##2)((p).x, (p).y)
#define TX_ON_3D(T, p) (T##4)((p).x, (p).y, (p).z, 0)
#define TX_ON_1D_ARRAY(T, p) (T##2)((p).x, (p).z)
#define TX_ON_2D_ARRAY TX_ON_3D
