if(NOT LANEWISE_COMPILER)
  return()
endif()

# Node is looked for when the tests run. Without it they are skipped. It can deadlock as it exits if V8 is still
# optimizing on another thread, hence the flag.
set(run [[command -v node >/dev/null || exit 77; PATH="$0:$PATH" exec node --no-concurrent-recompilation "$1"]])
file(GLOB tests CONFIGURE_DEPENDS *.test.js)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WE)
  add_test(NAME js_${name} COMMAND sh -c "${run}" ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${test})
  set_tests_properties(js_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
                                             "LANEWISE_VERIFY=1;LANEWISE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()
