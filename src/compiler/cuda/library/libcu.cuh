// The parts of libcu++ that kernels use most: cuda::std, atomics, and asynchronous copies.
namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread };
enum memory_order {
  memory_order_relaxed,
  memory_order_consume,
  memory_order_acquire,
  memory_order_release,
  memory_order_acq_rel,
  memory_order_seq_cst,
};

LW_FN void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) {
  if (order == memory_order_relaxed || scope == thread_scope_thread) return;
  scope == thread_scope_block ? __threadfence_block() : __threadfence();
}

#define LW_FETCH(name, ...)                                                \
  LW_FN T name(T value, memory_order order = memory_order_seq_cst) const { \
    return ordered(order, [&] { return __VA_ARGS__; });                    \
  }

// Each operation is relaxed, between fences.
template <class T, thread_scope scope, class Holder>
class __atomic_operations {
  using Bits = __lw::word_of<sizeof(T)>;

 public:
  LW_FN T load(memory_order order = memory_order_seq_cst) const {
    return ordered(order, [&] { return __lw::bits_as<T>(__atomic_load_n((Bits*)address(), 0)); });
  }
  LW_FN void store(T value, memory_order order = memory_order_seq_cst) const {
    ordered(order, [&] { return __atomic_store_n((Bits*)address(), __lw::bits_as<Bits>(value), 0), 0; });
  }
  LW_FETCH(exchange, __lw::bits_as<T>(__atomic_exchange_n((Bits*)address(), __lw::bits_as<Bits>(value), 0)))
  LW_FETCH(fetch_add, __atomic_fetch_add(address(), value, 0))
  LW_FETCH(fetch_sub, __atomic_fetch_add(address(), T(-value), 0))
  LW_FETCH(fetch_and, __atomic_fetch_and(address(), value, 0))
  LW_FETCH(fetch_or, __atomic_fetch_or(address(), value, 0))
  LW_FETCH(fetch_xor, __atomic_fetch_xor(address(), value, 0))
  LW_FETCH(fetch_min, __lw::update_atomically(address(), [&](T old) { return value < old ? value : old; }))
  LW_FETCH(fetch_max, __lw::update_atomically(address(), [&](T old) { return old < value ? value : old; }))

  LW_FN bool compare_exchange_strong(T& expected, T value, memory_order order = memory_order_seq_cst,
                                     memory_order = memory_order_relaxed) const {
    const Bits wanted = __lw::bits_as<Bits>(expected);
    const Bits seen =
        ordered(order, [&] { return __lw::compare_and_swap((Bits*)address(), wanted, __lw::bits_as<Bits>(value)); });
    expected = __lw::bits_as<T>(seen);
    return seen == wanted;
  }
  template <class... Orders>
  LW_FN bool compare_exchange_weak(T& expected, T value, Orders... orders) const {
    return compare_exchange_strong(expected, value, orders...);
  }

  LW_FN operator T() const { return load(); }
  LW_FN T operator=(T value) const { return store(value), value; }
  LW_FN T operator+=(T value) const { return fetch_add(value) + value; }
  LW_FN T operator-=(T value) const { return fetch_sub(value) - value; }
  LW_FN T operator++() const { return *this += 1; }
  LW_FN T operator--() const { return *this -= 1; }
  LW_FN T operator++(int) const { return fetch_add(1); }
  LW_FN T operator--(int) const { return fetch_sub(1); }

 private:
  LW_FN T* address() const { return &static_cast<const Holder*>(this)->value; }

  template <class Operation>
  static LW_FN auto ordered(memory_order order, Operation operation) {
    if (order >= memory_order_release) atomic_thread_fence(order, scope);
    const auto result = operation();
    if (order != memory_order_release) atomic_thread_fence(order, scope);
    return result;
  }
};

template <class T, thread_scope scope = thread_scope_system>
struct atomic_ref : __atomic_operations<T, scope, atomic_ref<T, scope>> {
  T& value;

  LW_FN explicit atomic_ref(T& value) : value(value) {}
  using atomic_ref::__atomic_operations::operator=;
};

template <class T, thread_scope scope = thread_scope_system>
struct atomic : __atomic_operations<T, scope, atomic<T, scope>> {
  mutable T value;

  atomic() = default;
  constexpr atomic(T value) : value(value) {}
  using atomic::__atomic_operations::operator=;
};

#define LW_PICKER(name, ...)                                  \
  template <class = void>                                     \
  struct name {                                               \
    template <class A, class B>                               \
    constexpr auto operator()(const A& a, const B& b) const { \
      return __VA_ARGS__ ? b : a;                             \
    }                                                         \
  };
LW_PICKER(minimum, (b < a));
LW_PICKER(maximum, (a < b));

template <class A, class B>
constexpr auto ceil_div(A a, B b) {
  return a / b + (a % b > 0);
}

namespace std {
using namespace ::std;
using cuda::atomic;
using cuda::atomic_ref;
using cuda::atomic_thread_fence;
using cuda::memory_order;
using cuda::memory_order_acq_rel;
using cuda::memory_order_acquire;
using cuda::memory_order_relaxed;
using cuda::memory_order_release;
using cuda::memory_order_seq_cst;
}  // namespace std

// A barrier of the whole block, at which each thread arrives and waits in one call.
template <thread_scope scope>
class barrier {
  static_assert(scope == thread_scope_block, "only a block's barrier is supported");

 public:
  friend LW_FN void init(barrier*, long count) {
    if (count != __lw::threads_in_block()) __lw::fail_assertion("a cuda::barrier must count every thread of the block");
  }
  LW_FN void arrive_and_wait() { __syncthreads(); }
};

// A copy ends at once, so a thread's own pipeline has nothing to wait for. In a block's, every thread both produces and
// consumes, and they meet before and after they use a stage.
template <thread_scope scope>
struct pipeline {
  static_assert(scope >= thread_scope_block, "only a thread's or a block's pipeline is supported");

  LW_FN void producer_acquire() {}
  LW_FN void producer_commit() {}
  LW_FN void consumer_wait() {
    if (scope == thread_scope_block) __syncthreads();
  }
  LW_FN void consumer_release() { consumer_wait(); }
};
template <thread_scope scope, int stages>
struct pipeline_shared_state {};

LW_FN pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <class Block, int stages>
  requires requires { Block::thread_index(); }
LW_FN pipeline<thread_scope_block> make_pipeline(const Block&, pipeline_shared_state<thread_scope_block, stages>*) {
  return {};
}
template <int stages>
LW_FN void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) {}

template <unsigned long alignment>
struct aligned_size_t {
  unsigned long value;

  constexpr explicit aligned_size_t(unsigned long value) : value(value) {}
  constexpr operator unsigned long() const { return value; }
};

template <class T, class From, class Waiter>
LW_FN void memcpy_async(T* to, const From* from, unsigned long bytes, Waiter&) {
  using Unit = __lw::either<__is_same(T, From), T, char>;
  __lw::copy_together(0, 1, (Unit*)to, (const Unit*)from, bytes);
}
template <class Group, class T, class Waiter>
LW_FN void memcpy_async(const Group& group, T* to, const T* from, unsigned long bytes, Waiter&) {
  __lw::copy_together(group.thread_rank(), group.size(), to, from, bytes);
}

}  // namespace cuda
