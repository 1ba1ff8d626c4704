add_executable(lanewise_first first.cpp)
target_link_libraries(lanewise_first PRIVATE lanewise)

find_library(LANEWISE_STB_LIBRARY stb REQUIRED)
add_executable(lanewise_demo demo.cpp)
target_link_libraries(lanewise_demo PRIVATE lanewise fmt::fmt ${LANEWISE_STB_LIBRARY})
target_compile_definitions(lanewise_demo PRIVATE EXAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")

if(LANEWISE_COMPILER)
  add_dependencies(lanewise_first lanewise_compiler)
  add_dependencies(lanewise_demo lanewise_compiler)
endif()
