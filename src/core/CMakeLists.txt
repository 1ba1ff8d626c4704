# Both libraries hold a copy of this code, so neither needs the other.
lanewise_sources(sources .)
add_library(lanewise_core OBJECT ${sources})
target_include_directories(lanewise_core PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lanewise_core PUBLIC fmt::fmt)
lanewise_sanitize(lanewise_core)
