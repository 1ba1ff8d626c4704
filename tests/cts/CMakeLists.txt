add_executable(wgsl_server server.cpp)
target_link_libraries(wgsl_server PRIVATE lanewise)
target_compile_options(wgsl_server PRIVATE -O1)
