execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())" OUTPUT_VARIABLE numpy_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# This folder of the build is the package, laid out as in a wheel.
set(package ${CMAKE_CURRENT_BINARY_DIR}/lanewise)

lanewise_sources(sources bindings)
nanobind_add_module(lanewise_python NB_STATIC STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(lanewise_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                                 INSTALL_RPATH $ORIGIN/lib)
target_link_libraries(lanewise_python PRIVATE lanewise)
set_source_files_properties(bindings/arrays.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${numpy_headers}")
set_source_files_properties(bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS LANEWISE_VERSION="${PROJECT_VERSION}")
nanobind_add_stub(lanewise_python_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  DEPENDS lanewise_python)

# The link to a module that has since been removed would dangle.
file(GLOB links ${package}/*.py)
if(links)
  file(REMOVE ${links})
endif()
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lanewise lanewise/*.py lanewise/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lanewise/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

if(SKBUILD)
  install(TARGETS lanewise_python LIBRARY DESTINATION . COMPONENT python)
  install(FILES ${package}/_core.pyi DESTINATION . COMPONENT python)
endif()
