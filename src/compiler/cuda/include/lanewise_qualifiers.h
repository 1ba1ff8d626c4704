// Each attribute keeps its macro's name, by which the front end tells device code from host code.
#define __device__ __attribute__((__device__))
#define __global__ __attribute__((__global__))
#define __host__ __attribute__((__host__))
#define __shared__ __attribute__((__shared__))
#define __constant__ __attribute__((__constant__))
#define __managed__ __device__
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __launch_bounds__(...) __attribute__((__launch_bounds__(__VA_ARGS__)))
#define __forceinline__ inline
#define __grid_constant__
#define __maxnreg__(count)
#define __cluster_dims__(...)
