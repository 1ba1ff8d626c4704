find_package(nlohmann_json REQUIRED)

add_executable(lanewise_bench_worker lanewise_worker.cpp)
target_link_libraries(lanewise_bench_worker PRIVATE lanewise nlohmann_json::nlohmann_json)
# It only reads its jobs and waits for the device.
target_compile_options(lanewise_bench_worker PRIVATE -O0)

add_subdirectory(runtime)
add_subdirectory(primitives)
add_subdirectory(numeric)
add_subdirectory(python)
add_subdirectory(calls)
