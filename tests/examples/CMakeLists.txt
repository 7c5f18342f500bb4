# Lets the linter see the C++ examples, which tests/package builds from an installation.
set(examples ${PROJECT_SOURCE_DIR}/examples)
add_library(example_golden_test OBJECT EXCLUDE_FROM_ALL ${examples}/gtest/golden_test.cpp)
target_link_libraries(example_golden_test PRIVATE fp4check::gtest GTest::gmock fp4check_build_options)

set(FP4CHECK_TRANSFORMER_ENGINE "" CACHE PATH "The folder with TransformerEngine's headers, to compile its adapter")
if(FP4CHECK_TRANSFORMER_ENGINE AND FP4CHECK_HAVE_CUDA)
  add_library(example_transformer_engine OBJECT ${examples}/transformer_engine/plugin.cpp
    ${examples}/transformer_engine/te_alone.cpp)
  target_include_directories(example_transformer_engine SYSTEM PRIVATE ${FP4CHECK_TRANSFORMER_ENGINE})
  target_link_libraries(example_transformer_engine PRIVATE fp4check::plugin CUDA::toolkit fp4check_build_options)
endif()

set(stored ../stored/0.1.0/programs)
add_library(stored_programs OBJECT EXCLUDE_FROM_ALL ${stored}/device_user.cpp ${stored}/gtest_user.cpp)
target_link_libraries(stored_programs PRIVATE fp4check::plugin fp4check::gtest GTest::gmock fp4check_build_options)
