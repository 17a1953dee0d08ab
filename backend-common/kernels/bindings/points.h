// CHECK compiles for a handle of the type `$` and a point of LENGTH to LONGEST coordinates, and says why not
// for fewer.

#define REFUSE(T) TX_REFUSED(int CHECK($ t, T p), too_few_coordinates_for_this_binding)
#define ACCEPT(T) \
    TX_FN int CHECK($ t, T p) { return 0; }

#if LENGTH > 1
REFUSE(float)
REFUSE(int)
REFUSE(uint)
#if TX_CUDA || defined(cl_khr_fp64)
REFUSE(double)
#endif
#else
ACCEPT(float)
#endif
#if LENGTH > 2
REFUSE(float2)
#elif LONGEST >= 2
ACCEPT(float2)
#endif
#if LENGTH > 3
REFUSE(float3)
#elif LONGEST >= 3
ACCEPT(float3)
#endif
#if LONGEST >= 4
ACCEPT(float4)
#endif

#undef REFUSE
#undef ACCEPT
