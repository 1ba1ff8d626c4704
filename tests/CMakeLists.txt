find_package(GTest REQUIRED)

# Tests spend their time in kernels, so they are built at the level that builds fastest.
lanewise_precompile(
  lanewise_test_headers OPTIONS -O0 -DGTEST_HAS_PTHREAD=1 ${LANEWISE_SANITIZE_OPTIONS}
  HEADERS algorithm array chrono cmath filesystem functional map memory numeric optional random ranges span string
          thread variant vector fmt/core.h gmock/gmock.h gtest/gtest.h)

add_library(lanewise_test_support OBJECT support/main.cpp support/scratch.cpp)
target_include_directories(lanewise_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(lanewise_test_support PUBLIC -O0 -fPIC)
target_link_libraries(lanewise_test_support PUBLIC GTest::gmock fmt::fmt lanewise_test_headers)
lanewise_sanitize(lanewise_test_support)

# Gives a test the objects of the compiler library, and LLVM's headers.
function(lanewise_link_compiler_objects target)
  get_target_property(parts lanewise_compiler LINK_LIBRARIES)
  list(REMOVE_ITEM parts lanewise_core)
  foreach(part lanewise_compiler ${parts})
    if(TARGET ${part})
      get_target_property(type ${part} TYPE)
      if(type MATCHES "OBJECT|MODULE")
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
      endif()
    endif()
  endforeach()
  list(TRANSFORM parts REPLACE "(.+)" "$<LINK_ONLY:\\1>")
  target_link_libraries(${target} PRIVATE ${parts})
  target_include_directories(${target} SYSTEM PRIVATE $<TARGET_PROPERTY:lanewise_llvm,INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>)
endfunction()

# lanewise_test(NAME SOURCES... [COMPILER] [RUNTIME]) makes the GoogleTest program bin/test_NAME, with the public API and
# src/core. COMPILER and RUNTIME let it call the inside of those libraries as well.
function(lanewise_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COMPILER;RUNTIME" "" "")
  if(arg_COMPILER AND NOT LANEWISE_COMPILER)
    return()
  endif()
  set(target test_${name})
  add_executable(${target} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PRIVATE lanewise_test_support lanewise_core)
  if(arg_RUNTIME)
    target_link_libraries(${target} PRIVATE lanewise_runtime)
  else()
    target_link_libraries(${target} PRIVATE lanewise)
  endif()
  if(arg_COMPILER)
    lanewise_link_compiler_objects(${target})
  endif()
  if(LANEWISE_COMPILER)
    add_dependencies(${target} lanewise_compiler)
  endif()
  add_test(NAME ${name} COMMAND ${target})
endfunction()

# lanewise_examples(TARGET PAGE [SEPARATE]) lets a test `#include "PAGE.inc"`: that page of docs/, with all but its C++
# left out. SEPARATE gives each example its own scope.
function(lanewise_examples target page)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/${page})
  file(READ ${PROJECT_SOURCE_DIR}/docs/${page} text)
  if(ARGN STREQUAL "SEPARATE")
    set(open " {")
    set(close "} ")
  endif()
  string(REPLACE "```cpp\n" "*/${open}\n" text "${text}")
  string(REPLACE "```\n" "${close}/*\n" text "${text}")
  file(CONFIGURE OUTPUT ${page}.inc CONTENT "/* @text@*/\n" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  # The end of a block in another language opens a comment within a comment.
  target_compile_options(${target} PRIVATE -Wno-comment)
endfunction()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(FILTER lists EXCLUDE REGEX ^packaging/consumer/)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  if(folder)
    add_subdirectory(${folder})
  endif()
endforeach()
