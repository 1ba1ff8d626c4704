find_path(LANEWISE_HIGHWAY_HEADERS hwy/highway.h REQUIRED)

lanewise_sources(sources .)
add_library(lanewise_primitives OBJECT ${sources})
target_link_libraries(lanewise_primitives PUBLIC lanewise_core PRIVATE lanewise_runtime_headers)
target_include_directories(lanewise_primitives SYSTEM PRIVATE ${LANEWISE_HIGHWAY_HEADERS})

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cu *.cuh *.wgsl)
lanewise_embed(lanewise_primitives primitive_kernel_files ${CMAKE_CURRENT_SOURCE_DIR} ${kernels})

target_link_libraries(lanewise PRIVATE lanewise_primitives)
