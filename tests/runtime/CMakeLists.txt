file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lanewise_runtime_tests OBJECT ${sources})
target_link_libraries(lanewise_runtime_tests PRIVATE lanewise_test_support)
lanewise_examples(lanewise_runtime_tests api.md)

lanewise_test(runtime $<TARGET_OBJECTS:lanewise_runtime_tests>)

# The same tests again, with the Vulkan device taken for a discrete GPU, and the tests that need fake devices.
lanewise_sources(fakes fakes)
lanewise_test(runtime_fakes ${fakes} $<TARGET_OBJECTS:lanewise_runtime_tests> RUNTIME)
foreach(request _Znwm _ZnwmSt11align_val_t calloc mmap memfd_create pthread_create)
  target_link_options(test_runtime_fakes PRIVATE LINKER:--wrap=${request})
endforeach()
set_tests_properties(runtime_fakes PROPERTIES ENVIRONMENT "GTEST_FILTER=*/vulkan:Fake*:Shortages*-Packages.*:*.StaysFlat*")

add_executable(test_runtime_probe programs/probe.cpp)
target_compile_options(test_runtime_probe PRIVATE -O0)
if(LANEWISE_SANITIZE)
  # This spares a sanitized build the primitives.
  target_link_libraries(test_runtime_probe PRIVATE lanewise_runtime lanewise_core)
else()
  target_link_libraries(test_runtime_probe PRIVATE lanewise)
endif()
add_dependencies(lanewise_runtime_tests test_runtime_probe)

if(LANEWISE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_package programs/fuzz_package.cpp)
  target_link_libraries(fuzz_package PRIVATE lanewise_runtime lanewise_core -fsanitize=fuzzer)
endif()
