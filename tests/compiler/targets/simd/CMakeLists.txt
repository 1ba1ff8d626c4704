lanewise_sources(sources .)
lanewise_test(simd ${sources})

# The same tests at narrower vectors. They say "skipped" on a processor that lacks the level.
foreach(level v3 v2)
  add_test(NAME simd_${level} COMMAND test_simd)
  set_tests_properties(simd_${level} PROPERTIES ENVIRONMENT LANEWISE_CPU_ISA=x86-64-${level})
endforeach()
