cmake_minimum_required(VERSION 3.22...4.1)
project(fp4check VERSION 0.2.0 LANGUAGES CXX)

option(FP4CHECK_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FP4CHECK_MUTANTS "Build the planted bugs into the program, for `fp4check mutants`" ON)
option(FP4CHECK_REQUIRE_GPU "Make ctest fail, not skip, where there is no GPU" OFF)
option(FP4CHECK_PYTHON "Build the Python package, which needs nanobind" OFF)
option(FP4CHECK_FUZZ "Instrument everything for libFuzzer, ASan and UBSan, which needs Clang" OFF)
option(FP4CHECK_WERROR "Treat warnings as errors" OFF)

# `./build.sh run` asks for no more than a run on this machine needs. That holds for one configuration only, so
# any other command gets the whole build.
set(only_for_a_run ${FP4CHECK_ONLY_FOR_A_RUN})
unset(FP4CHECK_ONLY_FOR_A_RUN CACHE)
set(FP4CHECK_WAS_FOR_A_RUN "${only_for_a_run}" CACHE INTERNAL "")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Cuda.cmake)
include(cmake/BuildOptions.cmake)
include(cmake/Batches.cmake)

find_package(OpenMP REQUIRED COMPONENTS CXX)

add_subdirectory(reference)
add_subdirectory(device)
add_subdirectory(harness)
include(cmake/ConformanceTests.cmake)
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(FP4CHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
