// How many items a kernel processes. `Count` is the type of the caller's count, and COUNTED says whether there is one.
DEVICE u64 item_count(u64 size, const Count* count) {
  if (!COUNTED) return size;
  return *count < 0 ? 0 : u64(*count) < size ? u64(*count) : size;
}
