add_executable(test_mpi test_mpi.c)
target_link_libraries(test_mpi PRIVATE einloom_mpi m)
add_test(NAME test_mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/launch.sh 5 $<TARGET_FILE:test_mpi>)

if(EINLOOM_SANITIZE)
  # Open MPI leaks from modules that it has unloaded, which no suppression can name.
  set_tests_properties(test_mpi PROPERTIES ENVIRONMENT
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1)
else()
  add_test(NAME install_mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_install.sh
    ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${MPI_C_COMPILER})
endif()
