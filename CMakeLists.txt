cmake_minimum_required(VERSION 3.22)
project(einloom VERSION 0.1.0 DESCRIPTION "Tensor contraction runtime" LANGUAGES C)

option(EINLOOM_TESTS "Build the C tests" OFF)
option(EINLOOM_EXAMPLES "Build the examples" OFF)
option(EINLOOM_PYTHON "Build the Python package, into python/einloom in the build folder" OFF)
option(EINLOOM_BENCH "Build the C benchmark" OFF)
set(EINLOOM_OPERATORS "" CACHE PATH "A folder to build the native operators into")
set(EINLOOM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wno-missing-field-initializers)

if(EINLOOM_SANITIZE)
  # Instrumented kernels take far longer to compile at higher levels.
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=${EINLOOM_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${EINLOOM_SANITIZE})
endif()

include(cmake/dependencies.cmake)
find_package(Threads REQUIRED)
einloom_find(jansson HEADER jansson.h PACKAGE libjansson-dev)
einloom_find(elf HEADER gelf.h PACKAGE libelf-dev)
einloom_find(md HEADER sha2.h PACKAGE libmd-dev)
einloom_find(sleef HEADER sleef.h PACKAGE libsleef-dev)
einloom_find(xxhash HEADER xxhash.h PACKAGE libxxhash-dev HEADER_ONLY)

# What every file of the library is compiled with.
add_library(einloom_internal INTERFACE)
target_include_directories(einloom_internal INTERFACE include src)
target_include_directories(einloom_internal SYSTEM INTERFACE
  ${jansson_INCLUDE_DIR} ${sleef_INCLUDE_DIR} ${xxhash_INCLUDE_DIR}
  ${elf_INCLUDE_DIR} ${md_INCLUDE_DIR})
target_compile_definitions(einloom_internal INTERFACE
  _GNU_SOURCE XXH_INLINE_ALL= EL_VERSION="${PROJECT_VERSION}")

file(GLOB core_sources CONFIGURE_DEPENDS src/*/*.c src/cpu/bodies/*.c src/cpu/solvers/*.c
  src/gpu/drivers/*.c src/gpu/solvers/*.c src/ops/linalg/*.c)
add_library(einloom_core OBJECT ${core_sources})
target_link_libraries(einloom_core PRIVATE einloom_internal)
# GCC clears and copies small structs with x86 string instructions, which are slow to start.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mstringop-strategy=libcall EINLOOM_HAS_STRINGOP_STRATEGY)
if(EINLOOM_HAS_STRINGOP_STRATEGY)
  target_compile_options(einloom_core PRIVATE -mstringop-strategy=libcall)
endif()
set(einloom_objects $<TARGET_OBJECTS:einloom_core>)

include(cmake/gpu_kernels.cmake)
# Appends to einloom_objects.
include(cmake/kernels.cmake)

add_library(einloom SHARED ${einloom_objects})
add_library(einloom_static STATIC ${einloom_objects})
foreach(library einloom einloom_static)
  add_library(einloom::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME einloom)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${sleef_LIBRARY} ${jansson_LIBRARY} ${elf_LIBRARY}
    ${md_LIBRARY} m Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(einloom PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Worker threads and thread-exit handlers would outlive dlclose.
target_link_options(einloom PRIVATE LINKER:-z,nodelete)

add_subdirectory(cli)
if(EINLOOM_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()
if(EINLOOM_TESTS)
  enable_testing()
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
  add_subdirectory(tapp)
  add_subdirectory(mpi)
endif()
if(EINLOOM_OPERATORS)
  add_subdirectory(operators)
endif()
if(EINLOOM_EXAMPLES)
  add_subdirectory(examples)
endif()
if(EINLOOM_BENCH)
  add_subdirectory(bench)
endif()
if(EINLOOM_TESTS)
  add_subdirectory(tests/c)
  if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(tests/gpu)
  endif()
endif()
