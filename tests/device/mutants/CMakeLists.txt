foreach(backend host cuda)
  add_suite_test(mutants.${backend} mutants ${backend} mutants)
endforeach()

add_executable(other_suites other_checks.cpp other_suites.cpp)
target_include_directories(other_suites PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(other_suites PRIVATE fp4check_harness fp4check_mutants fp4check_build_options)
add_test(NAME mutants.other_suites CONFIGURATIONS exhaustive
  COMMAND other_suites ${CMAKE_CURRENT_SOURCE_DIR}/ordinary_cases.yaml)
set_tests_properties(mutants.other_suites PROPERTIES LABELS exhaustive)
