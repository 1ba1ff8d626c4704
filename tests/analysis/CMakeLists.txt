lanewise_sources(sources .)
lanewise_test(analysis ${sources} RUNTIME)
target_link_libraries(test_analysis PRIVATE lanewise_analysis lanewise_primitives)
target_compile_definitions(test_analysis PRIVATE BENCH_KERNELS="${PROJECT_SOURCE_DIR}/bench/kernels")
