# Each is built if its language has a compiler here, and is then a test too.
include(CheckLanguage)
# The project's warnings are C's.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra")
set(CMAKE_CXX_STANDARD 11)

# A macro, since a function can't enable a language.
macro(add_tapp_example name language source)
  check_language(${language})
  if(CMAKE_${language}_COMPILER)
    enable_language(${language})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE einloom::einloom_tapp)
    add_test(NAME ${name} COMMAND ${name})
  else()
    message(NOTICE "The example ${name} is left out, since no ${language} compiler was found.")
  endif()
endmacro()

add_tapp_example(tapp_cpp CXX overlaps.cpp)
add_tapp_example(tapp_fortran Fortran ladder.f90)
