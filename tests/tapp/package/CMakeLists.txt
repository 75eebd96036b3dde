# An outside project, built against an installed copy by check_install.sh.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES C)
find_package(einloom 0.1 REQUIRED)

add_executable(with_cmake ${PROJECT_BINARY_DIR}/product.c)
target_link_libraries(with_cmake PRIVATE einloom::einloom_tapp)
