# fp4check-nvcc is Python, and compiles its CUDA with the user's toolkit. So there is only its launcher to make.
if(SKBUILD)
  return()
endif()
set(package_home ${CMAKE_CURRENT_SOURCE_DIR})
configure_file(launcher.py.in ${PROJECT_BINARY_DIR}/fp4check-nvcc @ONLY)

set(package_home ../share/fp4check)
configure_file(launcher.py.in installed/fp4check-nvcc @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/installed/fp4check-nvcc DESTINATION bin)
install(DIRECTORY fp4check_nvcc DESTINATION share/fp4check PATTERN __pycache__ EXCLUDE)
