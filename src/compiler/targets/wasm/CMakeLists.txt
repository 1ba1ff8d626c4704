lanewise_sources(sources .)
lanewise_compiler_part(lanewise_wasm ${sources})
