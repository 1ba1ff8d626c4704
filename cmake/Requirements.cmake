# Names everything that is missing at once, with the Debian package that has it.
find_program(llvm_tool llvm-link-22 NO_CACHE)
set(llvm_prefix /usr/lib/llvm-22)
if(llvm_tool)
  file(REAL_PATH ${llvm_tool} llvm_tool)
  cmake_path(GET llvm_tool PARENT_PATH llvm_prefix)
  cmake_path(GET llvm_prefix PARENT_PATH llvm_prefix)
endif()
set(LANEWISE_LLVM_HINTS ${llvm_prefix} CACHE PATH "Where LLVM 22 may be")
# In a conda environment, the other libraries are there too.
list(APPEND CMAKE_PREFIX_PATH ${LANEWISE_LLVM_HINTS})

set(needs fmt/core.h=libfmt-dev vulkan/vulkan_core.h=libvulkan-dev xxhash.h=libxxhash-dev hwy/highway.h=libhwy-dev
          CLI/CLI.hpp=libcli11-dev nlohmann/json.hpp=nlohmann-json3-dev spirv/unified1/spirv.hpp=spirv-headers)
if(LANEWISE_COMPILER)
  list(APPEND needs llvm/IR/Module.h=llvm-22-dev clang/Frontend/CompilerInstance.h=libclang-22-dev
       lld/Common/Driver.h=liblld-22-dev zlib.h=zlib1g-dev zstd.h=libzstd-dev
       libclang-cpp.so=libclang-cpp22-dev clang++=clang-22)
endif()

set(missing "")
foreach(need IN LISTS needs)
  string(REGEX MATCH "(.+)=(.+)" _ ${need})
  find_file(found ${CMAKE_MATCH_1} HINTS ${LANEWISE_LLVM_HINTS} PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH /usr
            PATH_SUFFIXES include lib bin lib/clc lib64/clc share/clc NO_CACHE)
  if(NOT found)
    list(APPEND missing ${CMAKE_MATCH_2})
  endif()
  unset(found)
endforeach()
if(LANEWISE_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  if(NOT Python_FOUND)
    list(APPEND missing python3-dev)
  endif()
endif()
if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Lanewise needs packages that are not installed. On Debian 12:\n  apt-get install ${missing}\n"
                      "Elsewhere, install their equivalents, or use the conda-forge environment in environment.yml.")
endif()
