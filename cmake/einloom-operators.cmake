# einloom_link_operator(TARGET MANIFEST)
# Checks a static operator, and links it and its system libraries into the target. Set
# EINLOOM_COMMAND to the build machine's einloom command when cross-compiling.
function(einloom_link_operator target manifest)
  if(NOT EINLOOM_COMMAND)
    get_target_property(EINLOOM_COMMAND einloom::einloom_command LOCATION)
  endif()
  cmake_path(ABSOLUTE_PATH manifest)
  execute_process(COMMAND "${EINLOOM_COMMAND}" op link-flags "${manifest}"
    RESULT_VARIABLE failed OUTPUT_VARIABLE line ERROR_VARIABLE reason
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "${manifest} can't be linked (${failed}): ${reason}")
  endif()
  # CMake would take these as a list's separator or brackets, or as an expression to evaluate.
  if(line MATCHES "[][;]|\\$<")
    message(FATAL_ERROR "CMake can't link a path that has ';', '[', ']' or '$<': ${line}")
  endif()
  separate_arguments(flags UNIX_COMMAND "${line}")
  list(GET flags 0 archive)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manifest}" "${archive}")
  target_link_libraries(${target} PRIVATE ${flags})
endfunction()
