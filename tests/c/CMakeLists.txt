# One executable for each test_*.c, linked statically so that it can reach internal functions.
einloom_find(cmocka HEADER cmocka.h PACKAGE libcmocka-dev)

# cmocka passes every test a state, which few use.
add_compile_options(-Wno-unused-parameter)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support SYSTEM PUBLIC ${cmocka_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC einloom_static einloom_internal ${cmocka_LIBRARY} m)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
