lanewise_sources(sources .)
# The tests of splitting choose kernels themselves, so that a device without matrix units runs those too.
lanewise_test(numeric ${sources} RUNTIME)
target_link_libraries(test_numeric PRIVATE lanewise_primitives)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  foreach(level v2 v3)
    add_test(NAME numeric_${level} COMMAND test_numeric --gtest_filter=Matmul.*/cpu:Distances.*/cpu:Matrices.AreTransposed/cpu)
    set_tests_properties(numeric_${level} PROPERTIES ENVIRONMENT LANEWISE_CPU_ISA=x86-64-${level})
  endforeach()
endif()
