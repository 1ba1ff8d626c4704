# A user's project. It finds an installed Lanewise, or with LANEWISE_GIT builds one from that repository.
cmake_minimum_required(VERSION 3.25)
project(Consumer CXX)

if(LANEWISE_GIT)
  include(FetchContent)
  FetchContent_Declare(Lanewise GIT_REPOSITORY ${LANEWISE_GIT} GIT_TAG ${LANEWISE_COMMIT})
  FetchContent_MakeAvailable(Lanewise)
else()
  find_package(Lanewise 0.1 REQUIRED COMPONENTS compiler)
endif()

add_executable(first ${CMAKE_CURRENT_LIST_DIR}/../../../examples/first.cpp)
target_link_libraries(first PRIVATE Lanewise::lanewise)

add_executable(precompiled precompiled.cpp)
target_link_libraries(precompiled PRIVATE Lanewise::lanewise)
lanewise_add_kernels(precompiled square_kernels square.wgsl)
