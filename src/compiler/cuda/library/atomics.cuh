// Atomics. All are relaxed and reach as far as their memory is shared, so the three scopes are one function.
namespace __lw {

template <class T>
LW_FN T compare_and_swap(T* address, T expected, T value) {
  __atomic_compare_exchange_n(address, &expected, value, false, 0, 0);
  return expected;
}

// For what no instruction does.
template <class T, class Update>
LW_FN T update_atomically(T* address, Update update) {
  using Bits = word_of<sizeof(T)>;
  Bits seen = __atomic_load_n((Bits*)address, 0), expected;
  do {
    expected = seen;
    seen = compare_and_swap((Bits*)address, expected, bits_as<Bits>(update(bits_as<T>(expected))));
  } while (seen != expected);
  return bits_as<T>(seen);
}

}  // namespace __lw

#define LW_ATOMIC(name, T, builtin) \
  LW_WEAK T name(T* address, T value) { return builtin(address, value, 0); }
#define LW_ATOMIC_INTEGERS(name, builtin) \
  LW_ATOMIC(name, int, builtin)           \
  LW_ATOMIC(name, unsigned, builtin)      \
  LW_ATOMIC(name, long long, builtin)     \
  LW_ATOMIC(name, unsigned long long, builtin)
LW_ATOMIC_INTEGERS(atomicAdd, __atomic_fetch_add);
LW_ATOMIC_INTEGERS(atomicSub, __atomic_fetch_sub);
LW_ATOMIC_INTEGERS(atomicMin, __atomic_fetch_min);
LW_ATOMIC_INTEGERS(atomicMax, __atomic_fetch_max);
LW_ATOMIC_INTEGERS(atomicAnd, __atomic_fetch_and);
LW_ATOMIC_INTEGERS(atomicOr, __atomic_fetch_or);
LW_ATOMIC_INTEGERS(atomicXor, __atomic_fetch_xor);
LW_ATOMIC_INTEGERS(atomicExch, __atomic_exchange_n);
LW_ATOMIC(atomicAdd, float, __atomic_fetch_add);
LW_ATOMIC(atomicAdd, double, __atomic_fetch_add);
LW_ATOMIC(atomicInc, unsigned, __atomic_fetch_uinc);
LW_ATOMIC(atomicDec, unsigned, __atomic_fetch_udec);
LW_WEAK float atomicExch(float* address, float value) {
  return __int_as_float(atomicExch((int*)address, __float_as_int(value)));
}
LW_WEAK float2 atomicAdd(float2* address, float2 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}
LW_WEAK float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y), atomicAdd(&address->z, value.z),
          atomicAdd(&address->w, value.w)};
}

#define LW_ATOMIC_SWAP(name, T) \
  LW_WEAK T name(T* address, T expected, T value) { return __lw::compare_and_swap(address, expected, value); }
LW_ATOMIC_SWAP(atomicCAS, int);
LW_ATOMIC_SWAP(atomicCAS, unsigned);
LW_ATOMIC_SWAP(atomicCAS, unsigned short);
LW_ATOMIC_SWAP(atomicCAS, unsigned long long);

#define LW_FORWARD_ATOMIC(name, plain)         \
  template <class T, class... Values>          \
  LW_FN T name(T* address, Values... values) { \
    return plain(address, (T)values...);       \
  }
#define LW_SCOPES(block, system, plain) LW_FORWARD_ATOMIC(block, plain) LW_FORWARD_ATOMIC(system, plain)
LW_SCOPES(atomicAdd_block, atomicAdd_system, ::atomicAdd);
LW_SCOPES(atomicSub_block, atomicSub_system, ::atomicSub);
LW_SCOPES(atomicMin_block, atomicMin_system, ::atomicMin);
LW_SCOPES(atomicMax_block, atomicMax_system, ::atomicMax);
LW_SCOPES(atomicAnd_block, atomicAnd_system, ::atomicAnd);
LW_SCOPES(atomicOr_block, atomicOr_system, ::atomicOr);
LW_SCOPES(atomicXor_block, atomicXor_system, ::atomicXor);
LW_SCOPES(atomicExch_block, atomicExch_system, ::atomicExch);
LW_SCOPES(atomicInc_block, atomicInc_system, ::atomicInc);
LW_SCOPES(atomicDec_block, atomicDec_system, ::atomicDec);
LW_SCOPES(atomicCAS_block, atomicCAS_system, ::atomicCAS);
