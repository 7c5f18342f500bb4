fp4check_add_gtest(device_test PREFIX device LABEL device
  SOURCES ops/*/*_test.cpp LIBRARIES fp4check_kernels fp4check_harness fp4check_cublasmp_discovery)
target_compile_definitions(device_test PRIVATE FP4CHECK_FAKES="$<TARGET_FILE_DIR:fake_cublasmp_0_11_0>")

function(add_fake_cublasmp name)
  add_library(fake_cublasmp_${name} MODULE ops/chains/fake_cublasmp.cpp)
  target_compile_definitions(fake_cublasmp_${name} PRIVATE ${ARGN})
  target_link_libraries(fake_cublasmp_${name} PRIVATE fp4check_build_options)
  add_dependencies(device_test fake_cublasmp_${name})
endfunction()

add_fake_cublasmp(0_11_0 VERSION=1100 GETTER_STATUS=0)
add_fake_cublasmp(0_10_3 VERSION=1003 GETTER_STATUS=0)
add_fake_cublasmp(failing_getter VERSION=1100 GETTER_STATUS=6)
add_fake_cublasmp(newer_nccl VERSION=1100 GETTER_STATUS=0 NEEDS_A_NEWER_NCCL)
add_fake_cublasmp(handle_getter GETTER_TAKES_A_HANDLE)
add_fake_cublasmp(no_getter)

add_library(fake_nccl SHARED ops/chains/fake_nccl.cpp)
set_target_properties(fake_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY fake_nccl)
target_link_libraries(fake_nccl PRIVATE fp4check_build_options)
add_dependencies(device_test fake_nccl)
target_compile_definitions(device_test PRIVATE FP4CHECK_FAKE_NCCL="$<TARGET_FILE:fake_nccl>"
  $<$<BOOL:$<TARGET_PROPERTY:fp4check_nccl,HAS_NCCL>>:FP4CHECK_HAVE_NCCL>)

add_executable(mx_exhaustive mx_exhaustive.cpp)
target_link_libraries(mx_exhaustive PRIVATE
  fp4check_device_steps fp4check::reference reference_test_support OpenMP::OpenMP_CXX fp4check_build_options)
add_test(NAME device.MxStepsOnEveryFloat CONFIGURATIONS exhaustive COMMAND mx_exhaustive)
set_tests_properties(device.MxStepsOnEveryFloat PROPERTIES LABELS exhaustive)

add_subdirectory(mutants)
