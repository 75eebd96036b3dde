# Installs the libraries and headers, with relocatable pkg-config and CMake package files.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS einloom einloom_static EXPORT einloom
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/einloom)
install(EXPORT einloom NAMESPACE einloom:: FILE einloom-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(einloom-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/einloom-config.cmake cmake/einloom-operators.cmake
  ${PROJECT_BINARY_DIR}/einloom-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH includedir_from_pkgconfig
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/einloom.pc.in einloom.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/einloom.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
