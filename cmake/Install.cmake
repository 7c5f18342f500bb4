# What `cmake --install` gives: the program, its cases, the libraries, and the package for find_package().
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fp4check)

function(export_as set target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ${set} RUNTIME DESTINATION bin ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

export_as(fp4check fp4check fp4check)
export_as(fp4check fp4check_device_headers plugin)
export_as(fp4check fp4check_reference reference)
export_as(fp4check fp4check_gtest gtest)
export_as(fp4check fp4check_build_options internal_build_options)
install(EXPORT fp4check NAMESPACE fp4check:: DESTINATION ${package_folder} FILE Targets.cmake)
install(DIRECTORY reference/include/ harness/include/ DESTINATION include PATTERN internal EXCLUDE)
install(FILES device/include/fp4check/plugin.h DESTINATION include/fp4check)

if(FP4CHECK_HAVE_CUDA)
  export_as(fp4check_device fp4check_device device)
  foreach(part device_steps cublaslt nccl)
    export_as(fp4check_device fp4check_${part} internal_${part})
  endforeach()
  install(EXPORT fp4check_device NAMESPACE fp4check:: DESTINATION ${package_folder} FILE DeviceTargets.cmake)
  install(DIRECTORY device/include/ DESTINATION include)
endif()

# The program looks for them here, relative to bin/.
install(DIRECTORY cases DESTINATION share/fp4check)
install(FILES reports/report.schema.json DESTINATION share/fp4check)

write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/fp4checkConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/fp4checkConfig.cmake cmake/ConformanceTests.cmake
  ${PROJECT_BINARY_DIR}/package/fp4checkConfigVersion.cmake DESTINATION ${package_folder})
