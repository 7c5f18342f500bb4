# find_package(fp4check). docs/guides/your-kernel.md lists the targets.
include(CMakeFindDependencyMacro)
# A plugin in C or CUDA alone needs only the header.
if(CMAKE_CXX_COMPILER_LOADED)
  find_dependency(OpenMP COMPONENTS CXX)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/Targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ConformanceTests.cmake)

foreach(fp4check_component IN LISTS fp4check_FIND_COMPONENTS)
  if(fp4check_component STREQUAL device AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/DeviceTargets.cmake)
    find_dependency(CUDAToolkit 12.8)
    include(${CMAKE_CURRENT_LIST_DIR}/DeviceTargets.cmake)
    set(fp4check_device_FOUND TRUE)
  elseif(fp4check_FIND_REQUIRED_${fp4check_component})
    set(fp4check_FOUND FALSE)
    set(fp4check_NOT_FOUND_MESSAGE
      "It has no component '${fp4check_component}'. The only one is 'device', in a build with CUDA.")
  endif()
endforeach()
