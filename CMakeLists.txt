cmake_minimum_required(VERSION 3.22)
project(einloom VERSION 0.1.0 DESCRIPTION "Tensor contraction runtime" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla)

# What every file of the library is compiled with.
add_library(einloom_internal INTERFACE)
target_include_directories(einloom_internal INTERFACE include src)
target_compile_definitions(einloom_internal INTERFACE _GNU_SOURCE EL_VERSION="${PROJECT_VERSION}")

file(GLOB core_sources CONFIGURE_DEPENDS src/*/*.c)
add_library(einloom_core OBJECT ${core_sources})
target_link_libraries(einloom_core PRIVATE einloom_internal)
set(einloom_objects $<TARGET_OBJECTS:einloom_core>)

# Appends to einloom_objects.
include(cmake/kernels.cmake)

find_package(Threads REQUIRED)
add_library(einloom SHARED ${einloom_objects})
add_library(einloom_static STATIC ${einloom_objects})
foreach(library einloom einloom_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads m sleef jansson)
endforeach()
