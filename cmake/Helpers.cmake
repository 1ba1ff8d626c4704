# Sets `out` to the C++ sources at or below the given folders.
function(lanewise_sources out)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

if(LANEWISE_SANITIZE)
  set(LANEWISE_SANITIZE_OPTIONS -fsanitize=${LANEWISE_SANITIZE} -fno-sanitize-recover=all -g1)
endif()

# Builds a target, and all that link it, with LANEWISE_SANITIZE.
function(lanewise_sanitize target)
  if(LANEWISE_SANITIZE)
    target_compile_options(${target} PUBLIC ${LANEWISE_SANITIZE_OPTIONS})
    target_link_options(${target} PUBLIC -fsanitize=${LANEWISE_SANITIZE})
  endif()
endfunction()

# lanewise_precompile(NAME HEADERS <system headers>... OPTIONS <flags>...) makes a target NAME to link, which puts those
# headers before every source, precompiled where it can. CMake's own way would hold the checkout's path, and ccache could
# then share nothing between two checkouts. OPTIONS must hold the optimization level and system include folders of the
# targets that use it.
function(lanewise_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;OPTIONS")
  add_library(${name} INTERFACE)
  set(header ${PROJECT_BINARY_DIR}/${name}.hpp)
  list(TRANSFORM arg_HEADERS REPLACE "(.+)" "#include <\\1>\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}")
  set(compile ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -fPIC -fvisibility=hidden -fvisibility-inlines-hidden
              ${arg_OPTIONS} -w -c)

  # Clang refuses a precompiled header made with other flags, which a parent project may add. GCC passes over it.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND PROJECT_IS_TOP_LEVEL)
    set(output ${PROJECT_BINARY_DIR}/${name}.pch)
    string(PREPEND text "#pragma clang system_header\n")
    list(APPEND compile -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header - -o ${output} < ${header})
    target_compile_options(${name} INTERFACE "SHELL:-include-pch \"${output}\"")
  else()
    set(output ${header}.gch)
    get_target_property(definitions fmt::fmt INTERFACE_COMPILE_DEFINITIONS)
    list(FILTER definitions EXCLUDE REGEX NOTFOUND)
    list(TRANSFORM definitions PREPEND -D)
    list(APPEND compile ${definitions} -x c++-header ${header} -o ${output})
    target_compile_options(${name} INTERFACE "SHELL:-include \"${header}\"")
  endif()
  file(CONFIGURE OUTPUT ${header} CONTENT "${text}")
  if(PROJECT_IS_TOP_LEVEL OR CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_custom_command(OUTPUT ${output} COMMAND ${compile} DEPENDS ${header} ${CMAKE_CXX_COMPILER} WORKING_DIRECTORY /
                       COMMENT "Precompiling ${name}")
    add_custom_target(${name}_file DEPENDS ${output})
    add_dependencies(${name} ${name}_file)
  endif()
endfunction()

# lanewise_embed(TARGET FUNCTION BASE_DIR FILES...) adds `std::span<const EmbeddedFile> lanewise::FUNCTION()` to a target.
# Each file is named by its path below BASE_DIR.
function(lanewise_embed target function base)
  set(arrays "")
  set(includes "")
  set(rows "")
  set(index 0)
  foreach(file IN LISTS ARGN)
    file(RELATIVE_PATH name ${base} ${file})
    set(bytes ${CMAKE_CURRENT_BINARY_DIR}/${function}/${name}.inc)
    add_custom_command(OUTPUT ${bytes} COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/Bytes.cmake ${file} ${bytes}
                       DEPENDS ${file} COMMENT "Embedding ${name}" VERBATIM)
    list(APPEND includes ${bytes})
    string(APPEND arrays "alignas(16) const unsigned char k${index}[] = {\n#include \"${function}/${name}.inc\"\n0};\n")
    string(APPEND rows "      {\"${name}\", {reinterpret_cast<const char*>(k${index}), sizeof k${index} - 1}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "core/embedded.hpp"
@arrays@
namespace lanewise {
std::span<const EmbeddedFile> @function@() {
  static const EmbeddedFile kFiles[] = {
@rows@  };
  return kFiles;
}
}
]])
  set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES OBJECT_DEPENDS "${includes}")
  target_sources(${target} PRIVATE ${source})
endfunction()
