lanewise_sources(sources .)
lanewise_test(random_programs ${sources})
