lanewise_sources(sources .)
lanewise_test(cuda_front_end ${sources})
target_compile_definitions(test_cuda_front_end
                           PRIVATE LANEWISE_CUDA_LIBRARY="${PROJECT_SOURCE_DIR}/src/compiler/cuda/library")
