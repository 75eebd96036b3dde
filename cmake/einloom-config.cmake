# Defines einloom::einloom, the shared library, einloom::einloom_static, einloom::einloom_command
# and the function einloom_link_operator.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/einloom-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/einloom-operators.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/einloom-mpi.cmake OPTIONAL)
