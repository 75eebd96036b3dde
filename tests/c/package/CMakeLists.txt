# An outside project, built against an installed copy by check_install.sh.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES C)
find_package(einloom 0.1 REQUIRED)

add_executable(cmake_shared outside.c)
target_link_libraries(cmake_shared PRIVATE einloom::einloom)
add_executable(cmake_static outside.c)
target_link_libraries(cmake_static PRIVATE einloom::einloom_static)
