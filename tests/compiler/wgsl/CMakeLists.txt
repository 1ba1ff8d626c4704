if(NOT LANEWISE_COMPILER)
  return()
endif()
lanewise_sources(sources .)
lanewise_test(wgsl ${sources})

# In a build of its own, -DLANEWISE_FUZZ_WGSL=ON instruments the front end and adds the program fuzz_wgsl.
option(LANEWISE_FUZZ_WGSL "Build the WGSL front end for libFuzzer" OFF)
if(LANEWISE_FUZZ_WGSL)
  set(checks -fsanitize=address,bounds,shift,signed-integer-overflow,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(lanewise_wgsl PRIVATE -fsanitize=fuzzer-no-link ${checks})
  # The precompiled header was made without these options, and one unit reads LLVM's headers only once.
  set_target_properties(lanewise_wgsl PROPERTIES LINK_LIBRARIES lanewise_llvm UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_executable(fuzz_wgsl fuzz_target.cpp)
  target_link_libraries(fuzz_wgsl PRIVATE lanewise)
  target_link_options(fuzz_wgsl PRIVATE -fsanitize=fuzzer ${checks} -rdynamic)
  add_dependencies(fuzz_wgsl lanewise_compiler)
endif()
