# The C benchmark. It compares against OpenBLAS, which the library itself never uses.
einloom_find(openblas HEADER cblas.h PACKAGE libopenblas-dev)

add_executable(einloom_overhead overhead.c)
target_compile_definitions(einloom_overhead PRIVATE _POSIX_C_SOURCE=200809L)
target_include_directories(einloom_overhead SYSTEM PRIVATE ${openblas_INCLUDE_DIR})
target_link_libraries(einloom_overhead PRIVATE einloom ${openblas_LIBRARY} m)
set_target_properties(einloom_overhead PROPERTIES OUTPUT_NAME overhead)
