if(LANEWISE_PYTHON AND LANEWISE_COMPILER)
  add_test(NAME packaging COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(packaging PROPERTIES ENVIRONMENT LANEWISE_BUILD=${PROJECT_BINARY_DIR})
endif()
