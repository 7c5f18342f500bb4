set(FP4CHECK_VECTORS ${PROJECT_SOURCE_DIR}/../shared/vectors CACHE PATH
  "Dumps whose outputs came from elsewhere, in right/ and wrong/. Their tests are skipped without them")

add_library(broken_kernels MODULE plugins/broken_kernels.cpp)
target_include_directories(broken_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(broken_kernels PRIVATE fp4check_kernels fp4check_build_options)
if(FP4CHECK_HAVE_CUDA)
  target_sources(broken_kernels PRIVATE plugins/mischief.cu)
  fp4check_target_architectures(broken_kernels ${FP4CHECK_BUILT_ARCHITECTURES})
endif()

if(FP4CHECK_HAVE_CUDA)
  add_library(racy_kernels MODULE plugins/racy_kernels.cu)
  target_link_libraries(racy_kernels PRIVATE fp4check_kernels fp4check_build_options)
  fp4check_target_architectures(racy_kernels ${FP4CHECK_BUILT_ARCHITECTURES})

  list(TRANSFORM FP4CHECK_BUILT_ARCHITECTURES REPLACE "(.+)" "-gencode=arch=compute_\\1,code=sm_\\1" OUTPUT_VARIABLE targets)
  file(GLOB_RECURSE rewriter ${PROJECT_SOURCE_DIR}/harness/emulator/fp4check_nvcc/*.py)
  cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH toolkit_programs)
  add_custom_command(OUTPUT libprovoked_kernels.so DEPENDS plugins/racy_kernels.cu ${rewriter} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env PATH=${toolkit_programs}:$ENV{PATH} ${PROJECT_BINARY_DIR}/fp4check-nvcc
      -DFP4CHECK_PROVOKE_RACES ${targets} -std=c++20 -shared -Xcompiler -fPIC -I${PROJECT_SOURCE_DIR}/device/include
      ${CMAKE_CURRENT_SOURCE_DIR}/plugins/racy_kernels.cu -o libprovoked_kernels.so)
  add_custom_target(provoked_kernels ALL DEPENDS libprovoked_kernels.so)
endif()

add_library(broken_ranks MODULE plugins/broken_ranks.cpp)
target_link_libraries(broken_ranks PRIVATE fp4check_kernels fp4check_build_options)

add_library(unruly_kernels MODULE plugins/unruly_kernels.cpp)
target_link_libraries(unruly_kernels PRIVATE fp4check_kernels OpenMP::OpenMP_CXX fp4check_build_options)

add_library(planted_bugs MODULE plugins/planted_bugs.cpp)
target_link_libraries(planted_bugs PRIVATE fp4check_mutants fp4check_build_options)

add_library(dialect_kernels MODULE plugins/dialect_kernels.cpp)
target_include_directories(dialect_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(dialect_kernels PRIVATE fp4check_kernels fp4check_build_options)
if(FP4CHECK_HAVE_CUDA)
  target_sources(dialect_kernels PRIVATE plugins/dialect_kernels_gpu.cu)
  fp4check_target_architectures(dialect_kernels ${FP4CHECK_BUILT_ARCHITECTURES})
endif()

fp4check_add_gtest(harness_test PREFIX harness LABEL harness
  SOURCES support/*.cpp */*_test.cpp ops/*/*_test.cpp
  LIBRARIES fp4check_harness fp4check_kernels fp4check::gtest OpenMP::OpenMP_CXX)
add_dependencies(harness_test fp4check broken_kernels dialect_kernels planted_bugs broken_ranks)
target_compile_definitions(harness_test PRIVATE FP4CHECK_VECTORS="${FP4CHECK_VECTORS}"
  FP4CHECK_PEER_VECTORS="${PROJECT_SOURCE_DIR}/tests/peers/vectors" FP4CHECK_CASES="${PROJECT_SOURCE_DIR}/cases"
  FP4CHECK_STORED="${PROJECT_SOURCE_DIR}/tests/stored")

if(FP4CHECK_HAVE_CUBLASLT)
  add_library(empty_cublaslt SHARED plugins/empty_cublaslt.cpp)
  set_target_properties(empty_cublaslt PROPERTIES OUTPUT_NAME cublasLt SOVERSION ${CUDAToolkit_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY empty_cublaslt)
  target_link_libraries(empty_cublaslt PRIVATE fp4check_build_options)
  add_dependencies(harness_test empty_cublaslt)
  target_compile_definitions(harness_test PRIVATE FP4CHECK_EMPTY_CUBLASLT="$<TARGET_FILE_DIR:empty_cublaslt>")
endif()
