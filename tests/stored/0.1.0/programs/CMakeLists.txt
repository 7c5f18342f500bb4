# A program of each kind, written against release 0.1.0. They never change, and must work with every later one.
cmake_minimum_required(VERSION 3.22)
project(users_of_0_1_0 LANGUAGES C CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(fp4check 0.1.0 REQUIRED OPTIONAL_COMPONENTS device)
find_package(GTest REQUIRED)
enable_testing()

add_library(plugin MODULE plugin.c)
target_link_libraries(plugin PRIVATE fp4check::plugin)
fp4check_add_tests(plugin PLUGIN plugin OPS amax BACKEND host TIER smoke ARGUMENTS --seed 2)

# The same binary as one that was built at the time.
add_library(old_binary MODULE plugin.c)
target_include_directories(old_binary PRIVATE released)
fp4check_add_tests(old_binary PLUGIN old_binary OPS amax BACKEND host TIER smoke)

add_executable(gtest_user gtest_user.cpp)
target_link_libraries(gtest_user PRIVATE fp4check::gtest fp4check::reference GTest::gmock_main)
add_test(NAME gtest_user COMMAND gtest_user)

if(fp4check_device_FOUND)
  add_executable(device_user device_user.cpp)
  target_link_libraries(device_user PRIVATE fp4check::device)
  add_test(NAME device_user COMMAND device_user)
endif()
