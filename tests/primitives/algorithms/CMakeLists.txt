lanewise_sources(sources .)
lanewise_test(primitives ${sources} RUNTIME)
target_link_libraries(test_primitives PRIVATE lanewise_analysis lanewise_primitives)

# Lavapipe's subgroups have 8 lanes. These give it 4, and 16.
add_test(NAME primitives_4_lanes COMMAND test_primitives --gtest_filter=*.AnyWidth*/vulkan)
set_tests_properties(primitives_4_lanes PROPERTIES ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=128)
add_test(NAME primitives_16_lanes COMMAND test_primitives --gtest_filter=*.AnyWidth*/vulkan:-Sort.*)
set_tests_properties(primitives_16_lanes PROPERTIES ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=512)

lanewise_examples(test_primitives primitives.md SEPARATE)
