# The einloom command. It has the library inside it, so it runs wherever pip or a user puts it.
file(GLOB command_sources CONFIGURE_DEPENDS *.c commands/*.c)
add_executable(einloom_command ${command_sources})
set_target_properties(einloom_command PROPERTIES
  OUTPUT_NAME einloom
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(einloom_command PRIVATE _GNU_SOURCE)
target_include_directories(einloom_command PRIVATE .)
target_include_directories(einloom_command SYSTEM PRIVATE ${jansson_INCLUDE_DIR})
target_link_libraries(einloom_command PRIVATE einloom_static ${jansson_LIBRARY} m)

if(SKBUILD)
  install(TARGETS einloom_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  include(GNUInstallDirs)
  install(TARGETS einloom_command EXPORT einloom)
endif()
