// What Lanewise declares only to refuse the kernels that reach it, and the runtime's types that appear beside kernels.
enum cudaError { cudaSuccess };
enum cudaMemcpyKind { cudaMemcpyDeviceToDevice = 3, cudaMemcpyDefault };
typedef cudaError cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1;
constexpr cudaStream_t cudaStreamFireAndForget = nullptr, cudaStreamTailLaunch = nullptr;

typedef struct cublasContext* cublasHandle_t;
typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;
typedef unsigned long long CUdeviceptr;

struct cudaExtent {
  unsigned long width, height, depth;
};
struct cudaPitchedPtr {
  void* ptr;
  unsigned long pitch, xsize, ysize;
};

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t, CUtexObject, CUsurfObject;
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
constexpr int cudaTextureType1D = 1, cudaTextureType2D = 2, cudaTextureType3D = 3;

template <class T, int dimensions = 1, cudaTextureReadMode mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture {
  using __texel = __lw::either<mode == cudaReadModeElementType, T, __lw::either<__is_arithmetic(T), float, float4>>;
};
template <class T, int dimensions = 1>
struct __attribute__((device_builtin_surface_type)) surface {};

#define LW_REFUSE(name, Result, reason)        \
  template <class T = int, class... Arguments> \
  LW_FN Result name(const Arguments&...) {     \
    __lw::unsupported(reason);                 \
    return Result();                           \
  }
#define LW_TEXTURE(name)                                                      \
  LW_REFUSE(name, T, "textures and surfaces are not supported")               \
  template <class Texture, class... Arguments>                                \
  LW_FN typename Texture::__texel name(const Texture&, const Arguments&...) { \
    return name<typename Texture::__texel>();                                 \
  }
LW_TEXTURE(tex1Dfetch);
LW_TEXTURE(tex1D);
LW_TEXTURE(tex2D);
LW_TEXTURE(tex3D);
LW_TEXTURE(tex1DLod);
LW_TEXTURE(tex2DLod);
LW_TEXTURE(tex3DLod);
LW_TEXTURE(tex1DLayered);
LW_TEXTURE(tex2DLayered);
LW_TEXTURE(tex2DGrad);
LW_TEXTURE(tex2Dgather);
LW_TEXTURE(texCubemap);
LW_TEXTURE(texCubemapLayered);
LW_TEXTURE(surf1Dread);
LW_TEXTURE(surf2Dread);
LW_TEXTURE(surf3Dread);
LW_TEXTURE(surf2DLayeredread);
LW_TEXTURE(surf1Dwrite);
LW_TEXTURE(surf2Dwrite);
LW_TEXTURE(surf3Dwrite);
LW_TEXTURE(surf2DLayeredwrite);

// The front end turns a launch into a call of `__lw_launch`.
#define LW_RUNTIME(name) \
  LW_REFUSE(name, cudaError, "launching kernels and calling the CUDA runtime from the device are not supported")
LW_RUNTIME(__lw_launch);
LW_RUNTIME(cudaDeviceSynchronize);
LW_RUNTIME(cudaGetLastError);
LW_RUNTIME(cudaPeekAtLastError);
LW_RUNTIME(cudaStreamCreateWithFlags);
LW_RUNTIME(cudaStreamDestroy);
LW_REFUSE(cudaGetErrorString, __lw::exactly<const char*>, "calling the CUDA runtime from the device is not supported");
LW_RUNTIME(cudaMalloc);
LW_RUNTIME(cudaFree);
LW_RUNTIME(cudaMemcpyAsync);
LW_RUNTIME(cudaMemsetAsync);

#define LW_HEAP(name) LW_REFUSE(name, __lw::exactly<void*>, "allocating memory on the device is not supported")
LW_HEAP(malloc);
LW_HEAP(free);

// These need NVIDIA's instructions, so other targets refuse them.
LW_FN long long clock64() {
  long long cycles;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles));
  return cycles;
}
LW_FN long clock() { return clock64(); }
#define LW_IS_IN(name, space)                                                                              \
  LW_FN unsigned name(const void* pointer) {                                                               \
    unsigned found;                                                                                        \
    asm("{ .reg .pred p; isspacep." space " p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(found) : "l"(pointer)); \
    return found;                                                                                          \
  }
LW_IS_IN(__isShared, "shared");
LW_IS_IN(__isGlobal, "global");
LW_IS_IN(__isLocal, "local");

// An operator has no name, so the front end asks for `__lw_new` where it sees `new`.
#define LW_NEW(name)                                                                       \
  __host__ LW_FN void* operator new(unsigned long, void* place) noexcept { return place; } \
  __device__ void* operator new(unsigned long) { return malloc(); }                        \
  __device__ void* operator new[](unsigned long) { return malloc(); }
LW_NEW(__lw_new);
