find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

lanewise_sources(sources .)
add_executable(lanewise_cli ${sources})
add_executable(Lanewise::cli ALIAS lanewise_cli)
set_target_properties(lanewise_cli PROPERTIES OUTPUT_NAME lanewise)
target_include_directories(lanewise_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lanewise_cli PRIVATE lanewise CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)
# CLI11 runs once, and optimizing it would take longer than building all the rest.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS
                                                LANEWISE_VERSION="${PROJECT_VERSION}")
if(LANEWISE_COMPILER)
  add_dependencies(lanewise_cli lanewise_compiler)
endif()
