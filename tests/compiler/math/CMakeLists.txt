lanewise_sources(sources .)
lanewise_test(math ${sources})
