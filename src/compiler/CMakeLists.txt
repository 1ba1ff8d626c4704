find_package(LLVM 22.1 REQUIRED CONFIG HINTS ${LANEWISE_LLVM_HINTS})
find_library(LANEWISE_CLANG_LIBRARY NAMES clang-cpp HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE llvm_includes)

# The compiler spends its time inside LLVM, so its own code is built at the level that builds fastest.
set(level $<IF:$<CONFIG:Debug>,-O0,-O1>)
add_library(lanewise_llvm INTERFACE)
target_include_directories(lanewise_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_include_directories(lanewise_llvm INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(lanewise_llvm INTERFACE ${level})
target_link_libraries(lanewise_llvm INTERFACE LLVM fmt::fmt)

set(llvm_headers
    algorithm array functional map memory optional set span string unordered_map variant vector fmt/core.h
    llvm/ADT/DenseMap.h llvm/ADT/MapVector.h llvm/ADT/PostOrderIterator.h llvm/ADT/SetVector.h llvm/ADT/StringExtras.h
    llvm/Analysis/LoopInfo.h llvm/Analysis/ValueTracking.h llvm/IR/DebugInfoMetadata.h llvm/IR/Dominators.h
    llvm/IR/IRBuilder.h llvm/IR/InstIterator.h llvm/IR/IntrinsicInst.h llvm/IR/Module.h llvm/IR/PatternMatch.h
    llvm/Transforms/Utils/BasicBlockUtils.h llvm/Transforms/Utils/Cloning.h llvm/Transforms/Utils/Local.h)
lanewise_precompile(lanewise_llvm_headers HEADERS ${llvm_headers} OPTIONS ${level} ${llvm_includes})

add_library(lanewise_compiler MODULE)
add_library(Lanewise::compiler ALIAS lanewise_compiler)
set_target_properties(lanewise_compiler PROPERTIES OUTPUT_NAME lanewise-compiler)
# A driver or another library may bring its own LLVM into the process, so nothing of ours is exported.
target_link_options(lanewise_compiler PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(lanewise_compiler PRIVATE lanewise_core)

# lanewise_compiler_part(NAME SOURCES... [HEADERS precompiled target]) adds an object library to the compiler.
function(lanewise_compiler_part name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADERS" "")
  if(NOT arg_HEADERS)
    set(arg_HEADERS lanewise_llvm_headers)
  endif()
  add_library(${name} OBJECT ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC lanewise_llvm PRIVATE ${arg_HEADERS})
  target_link_libraries(lanewise_compiler PRIVATE ${name})
endfunction()

lanewise_sources(sources form passes)
lanewise_compiler_part(lanewise_passes ${sources})
lanewise_compiler_part(lanewise_front_door compiler.cpp targets/effort.cpp targets/machine.cpp)
foreach(folder wgsl cuda math targets/ptx targets/spirv targets/simd targets/wasm)
  add_subdirectory(${folder})
endforeach()
