lanewise_sources(sources .)
lanewise_test(ptx ${sources})
