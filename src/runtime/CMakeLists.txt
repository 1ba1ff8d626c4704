lanewise_precompile(
  lanewise_runtime_headers OPTIONS ${LANEWISE_SANITIZE_OPTIONS}
  HEADERS algorithm array atomic chrono condition_variable deque functional list map memory memory_resource mutex optional ranges span
          string thread unordered_map variant vector fmt/core.h)

# Tests of the inside link these objects; everything else links the library.
lanewise_sources(sources . ../devices)
add_library(lanewise_runtime OBJECT ${sources})
target_link_libraries(lanewise_runtime PUBLIC lanewise_core Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE lanewise_runtime_headers)
set_source_files_properties(compile/compiler_library.cpp PROPERTIES COMPILE_DEFINITIONS LANEWISE_VERSION="${PROJECT_VERSION}")

add_library(lanewise SHARED)
add_library(Lanewise::lanewise ALIAS lanewise)
target_link_libraries(lanewise PRIVATE lanewise_runtime lanewise_core)
target_include_directories(lanewise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(lanewise PUBLIC cxx_std_20)
# Devices and their threads last as long as the process, so the library must never be unloaded.
target_link_options(lanewise PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
lanewise_sanitize(lanewise)
