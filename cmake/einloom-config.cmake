# Defines einloom::einloom, the shared library, and einloom::einloom_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/einloom-targets.cmake)
