# The planted bugs add themselves to the catalogue, so they are objects, which a linker never drops.
add_library(fp4check_mutants OBJECT catalogue.cpp)
target_link_libraries(fp4check_mutants PUBLIC fp4check_kernels PRIVATE fp4check_build_options)
if(NOT FP4CHECK_MUTANTS OR only_for_a_run)
  return()
endif()

file(GLOB wrappers CONFIGURE_DEPENDS *.cpp)
list(FILTER wrappers EXCLUDE REGEX /catalogue.cpp$)
fp4check_add_batch(fp4check_mutants wrappers OPTIMIZE 1 SOURCES ${wrappers})

# Nearly all of their cost is in the compiler.
file(GLOB wrong_steps CONFIGURE_DEPENDS *.cu)
target_sources(fp4check_mutants PRIVATE ${wrong_steps})
if(FP4CHECK_HAVE_CUDA)
  list(GET FP4CHECK_BUILT_ARCHITECTURES 0 first_architecture)
  fp4check_target_architectures(fp4check_mutants ${first_architecture})
  set(CMAKE_CUDA_FLAGS_RELEASE "-O1 -DNDEBUG")
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13.0)
    string(APPEND CMAKE_CUDA_FLAGS_RELEASE " --Ofast-compile=mid")
  endif()
else()
  set_source_files_properties(${wrong_steps} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-x;c++;-O1")
endif()
