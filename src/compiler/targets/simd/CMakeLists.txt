find_package(ZLIB REQUIRED)
find_library(LANEWISE_ZSTD_LIBRARY zstd REQUIRED)
find_library(LANEWISE_LLD_ELF_LIBRARY lldELF HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(LANEWISE_LLD_COMMON_LIBRARY lldCommon HINTS ${LLVM_LIBRARY_DIR} REQUIRED)

lanewise_sources(sources .)
lanewise_compiler_part(lanewise_simd ${sources})
target_link_libraries(lanewise_simd PRIVATE ${LANEWISE_LLD_ELF_LIBRARY} ${LANEWISE_LLD_COMMON_LIBRARY} LLVM
                                            ${ZLIB_LIBRARIES} ${LANEWISE_ZSTD_LIBRARY})
