# Installs the libraries and headers, with relocatable pkg-config and CMake package files.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Libraries that are added later find libeinloom beside them, wherever the tree is moved.
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN)

install(TARGETS einloom einloom_static EXPORT einloom
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/einloom)
install(EXPORT einloom NAMESPACE einloom:: FILE einloom-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(einloom-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/einloom-config.cmake cmake/einloom-operators.cmake
  ${PROJECT_BINARY_DIR}/einloom-config-version.cmake DESTINATION ${package_dir})

set(private_flags "")
foreach(name sleef jansson elf md)
  if(${name}_FOUND)
    cmake_path(GET ${name}_LIBRARY PARENT_PATH folder)
    if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      string(APPEND private_flags "-L${folder} ")
    endif()
    string(APPEND private_flags "-l${name} ")
  endif()
endforeach()
if(elf_FOUND)
  string(APPEND private_flags "-lz ")
endif()
file(RELATIVE_PATH includedir_from_pkgconfig
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/einloom.pc.in einloom.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/einloom.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
