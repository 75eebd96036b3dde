# An outside project with a static operator, built by check_operator.sh.
cmake_minimum_required(VERSION 3.22)
project(links LANGUAGES C)
find_package(einloom 0.1 REQUIRED)

add_executable(links use_cube.c)
target_compile_definitions(links PRIVATE LINKED_IN)
target_link_libraries(links PRIVATE einloom::einloom)
einloom_link_operator(links "${MANIFEST}")
