# These link the shared libraries, as programs do, so they can't use test_support, which holds the
# static one. They compile the few files of it that they need.
einloom_find(cmocka HEADER cmocka.h PACKAGE libcmocka-dev)
add_compile_options(-Wno-unused-parameter)

set(support ${PROJECT_SOURCE_DIR}/tests/c/support)
add_library(tapp_test_support STATIC
  operands.c ${support}/buffer.c ${support}/cases.c ${support}/random.c)
target_compile_definitions(tapp_test_support PUBLIC _GNU_SOURCE XXH_INLINE_ALL=)
target_include_directories(tapp_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests/c)
target_include_directories(tapp_test_support SYSTEM PUBLIC
  ${cmocka_INCLUDE_DIR} ${xxhash_INCLUDE_DIR})
target_link_libraries(tapp_test_support PUBLIC
  einloom_tapp einloom ${cmocka_LIBRARY} m Threads::Threads)

foreach(name test_tapp_random test_tapp_products test_tapp_errors test_tapp_objects)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE tapp_test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
set_tests_properties(test_tapp_random PROPERTIES LABELS random)

if(NOT CMAKE_CROSSCOMPILING AND NOT EINLOOM_SANITIZE)
  set(package ${CMAKE_CURRENT_SOURCE_DIR}/package)
  add_test(NAME tapp_exports COMMAND ${package}/check_exports.sh $<TARGET_FILE:einloom_tapp>)
  add_test(NAME tapp_install COMMAND
    ${package}/check_install.sh ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
endif()
