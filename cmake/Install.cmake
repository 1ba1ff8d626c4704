# The components are `runtime` (the library and the command), `compiler` and `development`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE to_libraries)
set_target_properties(lanewise_cli PROPERTIES EXPORT_NAME cli INSTALL_RPATH $ORIGIN/${to_libraries})
set_target_properties(lanewise lanewise_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS lanewise lanewise_cli EXPORT LanewiseTargets
        RUNTIME COMPONENT runtime LIBRARY COMPONENT runtime INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE TYPE DOC COMPONENT runtime)
if(LANEWISE_COMPILER)
  set_target_properties(lanewise_compiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS lanewise_compiler LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT compiler)
endif()

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Lanewise)
configure_package_config_file(cmake/LanewiseConfig.cmake.in package/LanewiseConfig.cmake
                              INSTALL_DESTINATION ${config_folder} PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(package/LanewiseConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
install(EXPORT LanewiseTargets NAMESPACE Lanewise:: DESTINATION ${config_folder} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/package/LanewiseConfig.cmake ${PROJECT_BINARY_DIR}/package/LanewiseConfigVersion.cmake
              cmake/LanewiseKernels.cmake cmake/Bytes.cmake
        DESTINATION ${config_folder} COMPONENT development)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_FILE_NAME lanewise-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
