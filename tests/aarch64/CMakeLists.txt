# scripts/aarch64 builds one of these for each side. A plain build needs neither.
add_executable(host_compiler EXCLUDE_FROM_ALL host_compiler.cpp)
target_link_libraries(host_compiler PRIVATE lanewise_runtime lanewise_core)

add_library(guest_compiler MODULE EXCLUDE_FROM_ALL guest_compiler.cpp ../support/scratch.cpp)
target_include_directories(guest_compiler PRIVATE ..)
target_link_libraries(guest_compiler PRIVATE lanewise_core)
