# It links the library's objects, so that it can try other tunings.
add_executable(lanewise_bench_primitives main.cpp)
target_link_libraries(lanewise_bench_primitives PRIVATE lanewise_primitives lanewise_runtime lanewise_core)
target_compile_options(lanewise_bench_primitives PRIVATE -O1)
