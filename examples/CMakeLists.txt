foreach(name demo mps_descent dmrg)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE einloom::einloom m)
endforeach()
