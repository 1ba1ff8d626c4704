add_executable(lanewise_bench_numeric worker.cpp)
target_link_libraries(lanewise_bench_numeric PRIVATE lanewise ${CMAKE_DL_LIBS})
target_compile_options(lanewise_bench_numeric PRIVATE -O1)
