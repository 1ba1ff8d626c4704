// Copying memory, and loads and stores with cache hints, which change no result.
LW_FN void* memcpy(void* to, const void* from, unsigned long bytes) { return __builtin_memcpy(to, from, bytes); }
LW_FN void* memmove(void* to, const void* from, unsigned long bytes) { return __builtin_memmove(to, from, bytes); }
LW_FN void* memset(void* to, int value, unsigned long bytes) { return __builtin_memset(to, value, bytes); }
LW_WEAK int memcmp(const void* a, const void* b, unsigned long bytes) {
  for (unsigned long i = 0; i < bytes; ++i) {
    if (const int difference = ((const unsigned char*)a)[i] - ((const unsigned char*)b)[i]) return difference;
  }
  return 0;
}
LW_WEAK unsigned long strlen(const char* text) {
  unsigned long length = 0;
  while (text[length] != 0) ++length;
  return length;
}

#define LW_LOAD(name)           \
  template <class T>            \
  LW_FN T name(const T* from) { \
    return *from;               \
  }
LW_LOAD(__ldg);
LW_LOAD(__ldca);
LW_LOAD(__ldcs);
LW_LOAD(__ldlu);

namespace __lw {
template <class T>
using unit_of = word_of<alignof(T) < 8 ? alignof(T) : 8>;

// These pass the multiprocessor's cache, so kernels use them to see what other blocks wrote.
template <class T>
LW_FN T load_afresh(const T* from) {
  struct {
    unit_of<T> units[sizeof(T) / sizeof(unit_of<T>)];
  } copy;
  for (int i = 0; i < sizeof(T) / sizeof(unit_of<T>); ++i) copy.units[i] = ((const volatile unit_of<T>*)from)[i];
  return bits_as<T>(copy);
}
}  // namespace __lw

template <class T>
LW_FN T __ldcg(const T* from) {
  return __lw::load_afresh(from);
}
template <class T>
LW_FN T __ldcv(const T* from) {
  return __lw::load_afresh(from);
}

#define LW_STORE(name)                             \
  template <class T>                               \
  LW_FN void name(T* to, __lw::exactly<T> value) { \
    *to = value;                                   \
  }
LW_STORE(__stwb);
LW_STORE(__stcg);
LW_STORE(__stcs);
LW_STORE(__stwt);

// For inline PTX, which takes addresses within one memory.
LW_FN unsigned long __cvta_generic_to_shared(const void* pointer) {
  return (unsigned long)(const __attribute__((address_space(3))) void*)pointer;
}
LW_FN unsigned long __cvta_generic_to_global(const void* pointer) { return (unsigned long)pointer; }
LW_FN void* __cvta_global_to_generic(unsigned long address) { return (void*)address; }

// An asynchronous copy may end at any time, and here it ends at once.
LW_FN void __pipeline_memcpy_async(void* to, const void* from, unsigned long bytes, unsigned long zeros = 0) {
  if (zeros == 0 && bytes == 16) {
    *(uint4*)to = *(const uint4*)from;
  } else if (zeros == 0) {
    for (unsigned i = 0; i < bytes / 4; ++i) ((unsigned*)to)[i] = ((const unsigned*)from)[i];
  } else {
    for (unsigned i = 0; i < bytes; ++i) ((char*)to)[i] = i < bytes - zeros ? ((const char*)from)[i] : 0;
  }
}
LW_FN void __pipeline_commit() {}
LW_FN void __pipeline_wait_prior(unsigned long) {}

namespace __lw {
// One thread's share of a copy that `count` threads make.
template <class T>
LW_FN void copy_together(unsigned rank, unsigned count, T* to, const T* from, unsigned long bytes) {
  if constexpr (__is_void(T)) {
    copy_together(rank, count, (char*)to, (const char*)from, bytes);
  } else {
    for (unsigned long i = rank; i < bytes / sizeof(T); i += count) to[i] = from[i];
    for (unsigned long i = bytes - bytes % sizeof(T) + rank; i < bytes; i += count)
      ((char*)to)[i] = ((const char*)from)[i];
  }
}
}  // namespace __lw
