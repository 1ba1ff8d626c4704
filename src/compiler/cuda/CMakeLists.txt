lanewise_precompile(
  lanewise_clang_headers
  HEADERS fmt/core.h clang/CodeGen/ModuleBuilder.h clang/Frontend/CompilerInstance.h clang/Lex/Preprocessor.h
          clang/Parse/Parser.h llvm/IR/DIBuilder.h llvm/IR/IRBuilder.h llvm/IR/InstIterator.h llvm/IR/Module.h
  OPTIONS ${level} ${llvm_includes})

lanewise_sources(sources .)
lanewise_compiler_part(lanewise_cuda_front_end ${sources} HEADERS lanewise_clang_headers)
target_link_libraries(lanewise_cuda_front_end PUBLIC ${LANEWISE_CLANG_LIBRARY})

file(GLOB_RECURSE builtin_files CONFIGURE_DEPENDS include/* library/*)
lanewise_embed(lanewise_cuda_front_end cuda_builtin_files ${CMAKE_CURRENT_SOURCE_DIR} ${builtin_files})
