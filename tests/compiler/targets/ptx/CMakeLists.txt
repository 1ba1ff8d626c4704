lanewise_sources(sources .)
lanewise_test(ptx ${sources})
target_compile_definitions(test_ptx PRIVATE LANEWISE_PTXAS="${PROJECT_SOURCE_DIR}/scripts/ptxas")
