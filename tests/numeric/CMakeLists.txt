lanewise_sources(sources .)
# The tests of splitting choose kernels themselves, so that a device without matrix units runs those too.
lanewise_test(numeric ${sources} RUNTIME)
target_link_libraries(test_numeric PRIVATE lanewise_primitives)
