lanewise_sources(sources .)
lanewise_test(aggregate ${sources})
