find_package(nlohmann_json REQUIRED)

lanewise_sources(sources .)
add_library(lanewise_analysis OBJECT ${sources})
target_link_libraries(lanewise_analysis PUBLIC lanewise_core PRIVATE lanewise_runtime_headers nlohmann_json::nlohmann_json)

lanewise_embed(lanewise_analysis analysis_files ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/profile/ceilings.cu
               ${CMAKE_CURRENT_SOURCE_DIR}/render/page.css)

target_link_libraries(lanewise PRIVATE lanewise_analysis)
