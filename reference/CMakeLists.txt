# Tests build further copies for single instruction sets, to show that the CPU changes no result.
function(fp4check_add_reference_library name)
  add_library(${name} STATIC)
  fp4check_add_batch(${name} all SOURCES ${PROJECT_SOURCE_DIR}/reference/src/*.cpp)
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/reference/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_CXX fp4check_build_options)
  # No model reads exception flags, and loops with comparisons vectorise only if they may not trap.
  target_compile_options(${name} PRIVATE -O3 -fno-trapping-math)
endfunction()

fp4check_add_reference_library(fp4check_reference)
add_library(fp4check::reference ALIAS fp4check_reference)
