# Part of find_package(einloom): defines einloom::einloom_mpi if this machine has MPI. FindMPI needs
# the project to have C enabled.
if(CMAKE_C_COMPILER_LOADED)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(TARGET MPI::MPI_C)
  include(${CMAKE_CURRENT_LIST_DIR}/einloom-mpi-targets.cmake)
endif()
