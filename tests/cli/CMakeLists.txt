lanewise_sources(sources .)
lanewise_test(cli ${sources})
add_dependencies(test_cli lanewise_cli)
