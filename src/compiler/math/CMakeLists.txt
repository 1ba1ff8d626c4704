lanewise_sources(sources .)
lanewise_compiler_part(lanewise_math ${sources})

set(tools ${LLVM_TOOLS_BINARY_DIR})
set(out ${CMAKE_CURRENT_BINARY_DIR})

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

lanewise_embed(lanewise_math math_bitcode ${out} ${out}/fused.bc ${out}/unfused.bc)
