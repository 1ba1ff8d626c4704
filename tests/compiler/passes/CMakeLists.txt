lanewise_sources(sources .)
lanewise_test(passes ${sources} COMPILER)
