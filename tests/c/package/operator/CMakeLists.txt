# An outside project with a static operator, built by check_operator.sh.
cmake_minimum_required(VERSION 3.22)
project(links LANGUAGES C)
find_package(einloom 0.1 REQUIRED)

add_executable(my_program use_cube.c)
target_compile_definitions(my_program PRIVATE LINKED_IN)
target_link_libraries(my_program PRIVATE einloom::einloom)
include(${PROJECT_BINARY_DIR}/manual.cmake)
