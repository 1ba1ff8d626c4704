lanewise_sources(sources .)
lanewise_compiler_part(lanewise_math ${sources})

find_file(LANEWISE_LIBCLC nvptx64--.bc PATHS /usr/lib/clc /usr/lib64/clc /usr/share/clc REQUIRED)
set(tools ${LLVM_TOOLS_BINARY_DIR})
set(out ${CMAKE_CURRENT_BINARY_DIR})

# What routines/ leaves to libclc, whose NVPTX build uses nothing of that target. Linking from this extract takes 1 ms,
# and from the whole 27 ms.
set(unary sinpi cospi asin acos atan sinh cosh asinh acosh atanh exp10 expm1 log10 log1p logb ilogb cbrt rsqrt erfc
          lgamma)
set(binary atan2 hypot nextafter)
set(symbols _Z3erfd _Z4log2d)
foreach(name IN LISTS unary binary)
  string(LENGTH ${name} length)
  if(name IN_LIST binary)
    list(APPEND symbols _Z${length}${name}ff _Z${length}${name}dd)
  else()
    list(APPEND symbols _Z${length}${name}f _Z${length}${name}d)
  endif()
endforeach()
list(JOIN symbols "," symbols)
add_custom_command(
  OUTPUT ${out}/libclc.bc
  COMMAND ${tools}/opt ${LANEWISE_LIBCLC} -passes=internalize,globaldce -internalize-public-api-list=${symbols}
          -o ${out}/libclc.bc
  DEPENDS ${LANEWISE_LIBCLC}
  COMMENT "Extracting math functions from libclc"
  VERBATIM)

file(GLOB routines CONFIGURE_DEPENDS routines/*.cc)
file(GLOB headers CONFIGURE_DEPENDS routines/*.hpp)
function(compile_routines name fused)
  set(parts "")
  foreach(source IN LISTS routines)
    cmake_path(GET source STEM stem)
    list(APPEND parts ${out}/${name}_${stem}.bc)
    add_custom_command(
      OUTPUT ${out}/${name}_${stem}.bc
      COMMAND ${tools}/clang++ --target=nvptx64 -std=c++20 -O2 -Wall -Wextra -ffreestanding -nostdinc
              -ffp-contract=off -fno-math-errno -fno-vectorize -fno-slp-vectorize -fno-convergent-functions
              -mllvm -inline-threshold=9999 -DLW_FUSED=${fused} -emit-llvm -c ${source} -o ${out}/${name}_${stem}.bc
      DEPENDS ${source} ${headers}
      COMMENT "Compiling math routines ${name}_${stem}"
      VERBATIM)
  endforeach()
  add_custom_command(OUTPUT ${out}/${name}.bc COMMAND ${tools}/llvm-link ${parts} -o ${out}/${name}.bc DEPENDS ${parts})
endfunction()
compile_routines(fused true)
compile_routines(unfused false)

lanewise_embed(lanewise_math math_bitcode ${out} ${out}/libclc.bc ${out}/fused.bc ${out}/unfused.bc)
