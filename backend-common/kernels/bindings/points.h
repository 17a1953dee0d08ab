// CHECK compiles for a handle of the type `$` and a point of LENGTH coordinates, and says why not for fewer.

#define REFUSE(T) TX_REFUSED(int CHECK($ t, T p), too_few_coordinates_for_this_binding)

TX_FN int CHECK($ t, TYPE p) { return 0; }
#if LENGTH > 1
REFUSE(float)
REFUSE(int)
REFUSE(uint)
#if TX_CUDA || defined(cl_khr_fp64)
REFUSE(double)
#endif
#endif
#if LENGTH > 2
REFUSE(float2)
#endif
#if LENGTH > 3
REFUSE(float3)
#endif

#undef REFUSE
