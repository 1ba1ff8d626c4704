find_path(LANEWISE_SPIRV_HEADERS spirv/unified1/spirv.hpp REQUIRED)
lanewise_sources(sources .)
lanewise_compiler_part(lanewise_spirv ${sources})
target_include_directories(lanewise_spirv SYSTEM PRIVATE ${LANEWISE_SPIRV_HEADERS})
