lanewise_test(cpu_primitives large_test.cpp)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(level v2 v3)
    add_test(NAME cpu_primitives_${level} COMMAND test_cpu_primitives)
    add_test(NAME aggregate_${level} COMMAND test_aggregate --gtest_filter=*/cpu)
    set_tests_properties(cpu_primitives_${level} aggregate_${level} PROPERTIES ENVIRONMENT LANEWISE_CPU_ISA=x86-64-${level})
  endforeach()
endif()
