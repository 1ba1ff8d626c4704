# lanewise_add_kernels(TARGET NAME SOURCE [ENTRY name] [TARGETS cpu ptx spirv] [OPTIONS flags...] [DEPENDS files...])
#
# Compiles a kernel file when TARGET is built, and puts the result in it. The header NAME.hpp then declares
# `const lanewise::Package& NAME()`. The program needs no compiler library when it runs.
function(lanewise_add_kernels target name source)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "ENTRY" "TARGETS;OPTIONS;DEPENDS")
  if(NOT TARGET Lanewise::compiler)
    message(FATAL_ERROR "lanewise_add_kernels needs Lanewise's compiler component when the project is built")
  endif()
  if(NOT arg_TARGETS)
    set(arg_TARGETS cpu ptx spirv)
  endif()
  if(DEFINED arg_ENTRY)
    list(APPEND arg_OPTIONS --entry "${arg_ENTRY}")
  endif()
  list(JOIN arg_TARGETS "," targets)
  cmake_path(ABSOLUTE_PATH source)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels/${name}")

  add_custom_command(
    OUTPUT "${stem}.inc"
    BYPRODUCTS "${stem}.lwk"
    COMMAND Lanewise::cli compile "${source}" --target ${targets} ${arg_OPTIONS} -o "${stem}.lwk"
    COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Bytes.cmake" "${stem}.lwk" "${stem}.inc"
    DEPENDS "${source}" ${arg_DEPENDS} Lanewise::cli Lanewise::compiler
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the kernels of ${source}"
    VERBATIM)
  file(CONFIGURE OUTPUT "${stem}.hpp" @ONLY CONTENT [[
#pragma once
#include <lanewise/package.hpp>
const lanewise::Package& @name@();
]])
  file(CONFIGURE OUTPUT "${stem}.cpp" @ONLY CONTENT [[
#include "@name@.hpp"
const lanewise::Package& @name@() {
  static const unsigned char kBytes[] = {
#include "@name@.inc"
  };
  static const auto kPackage = lanewise::Package::from_bytes({reinterpret_cast<const char*>(kBytes), sizeof kBytes}, "@name@");
  return kPackage;
}
]])
  target_sources(${target} PRIVATE "${stem}.cpp" "${stem}.inc")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels")
endfunction()
