# einloom_find(NAME HEADER file PACKAGE debian-package [HEADER_ONLY])
# Sets NAME_INCLUDE_DIR and NAME_LIBRARY, or stops and says what to install.
function(einloom_find name)
  cmake_parse_arguments(arg HEADER_ONLY "HEADER;PACKAGE" "" ${ARGN})
  find_path(${name}_INCLUDE_DIR ${arg_HEADER})
  if(NOT arg_HEADER_ONLY)
    find_library(${name}_LIBRARY ${name})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR NOT (arg_HEADER_ONLY OR ${name}_LIBRARY))
    message(FATAL_ERROR "${name} was not found. On Debian or Ubuntu, install ${arg_PACKAGE}; "
      "if it is installed elsewhere, add that prefix to CMAKE_PREFIX_PATH.")
  endif()
endfunction()
