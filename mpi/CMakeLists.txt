# libeinloom_mpi, where there is an MPI. Its compiler wrapper would describe the host's in a cross
# build.
if(NOT CMAKE_CROSSCOMPILING)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "No MPI, so libeinloom_mpi is left out (libopenmpi-dev has one)")
  return()
endif()

file(GLOB mpi_sources CONFIGURE_DEPENDS src/*.c)
add_library(einloom_mpi SHARED ${mpi_sources})
add_library(einloom::einloom_mpi ALIAS einloom_mpi)
target_include_directories(einloom_mpi PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(einloom_mpi PUBLIC einloom MPI::MPI_C PRIVATE m)
set_target_properties(einloom_mpi PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)

# An export set of its own, which einloom-config.cmake loads only where it finds MPI.
install(TARGETS einloom_mpi EXPORT einloom_mpi INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/einloom_mpi.h TYPE INCLUDE)
install(EXPORT einloom_mpi NAMESPACE einloom:: FILE einloom-mpi-targets.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/einloom)
install(FILES einloom-mpi.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/einloom)
configure_file(einloom_mpi.pc.in einloom_mpi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/einloom_mpi.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(EINLOOM_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/mpi ${PROJECT_BINARY_DIR}/tests/mpi)
endif()
