// The value types and functors of Thrust, which are the standard library's.
namespace thrust {
using namespace ::std;

template <class T = void>
using minimum = cuda::minimum<T>;
template <class T = void>
using maximum = cuda::maximum<T>;
}  // namespace thrust
