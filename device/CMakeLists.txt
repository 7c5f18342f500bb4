# Nothing here may link reference/: golden models and kernels share no arithmetic.

# plugin.h and the public C++ headers.
add_library(fp4check_device_headers INTERFACE)
target_include_directories(fp4check_device_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
add_library(fp4check::plugin ALIAS fp4check_device_headers)

# The steps and ops, which the CUDA kernels and the host loops are both made of.
add_library(fp4check_device_steps STATIC)
fp4check_add_batch(fp4check_device_steps sizes SOURCES ops/chains/reduce_amax.cpp ops/common/sizes.cpp)
target_include_directories(fp4check_device_steps PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(fp4check_device_steps PUBLIC fp4check_device_headers PRIVATE fp4check_build_options)

# Our kernels behind the plugin interface.
add_library(fp4check_kernels STATIC)
fp4check_add_batch(fp4check_kernels adapters
  SOURCES plugin/*.cpp ops/*/*adapters.cpp ops/chains/ranks.cpp ops/chains/stages.cpp)
target_link_libraries(fp4check_kernels PUBLIC fp4check_device_steps PRIVATE fp4check_build_options)

# Without cuBLASLt, its tactics report `unsupported`.
option(FP4CHECK_CUBLASLT "Use cuBLASLt where it is found" ON)
add_library(fp4check_cublaslt STATIC)
target_link_libraries(fp4check_cublaslt PRIVATE fp4check_device_steps fp4check_build_options)
if(FP4CHECK_HAVE_CUDA AND FP4CHECK_CUBLASLT AND TARGET CUDA::cublasLt)
  target_sources(fp4check_cublaslt PRIVATE ops/gemm/cublaslt.cpp)
  # Users of the library link cuBLASLt itself. The program loads it when it is first needed.
  add_library(fp4check_lazy_cublaslt STATIC ops/gemm/lazy_cublaslt.cpp)
  target_compile_definitions(fp4check_lazy_cublaslt PRIVATE
    FP4CHECK_CUBLASLT_NAME="libcublasLt.so.${CUDAToolkit_VERSION_MAJOR}"
    FP4CHECK_CUBLASLT_FOLDER="$<TARGET_FILE_DIR:CUDA::cublasLt>")
  target_link_libraries(fp4check_lazy_cublaslt PUBLIC CUDA::toolkit PRIVATE ${CMAKE_DL_LIBS} fp4check_build_options)
  target_link_libraries(fp4check_cublaslt PUBLIC CUDA::cudart_static
    $<BUILD_INTERFACE:fp4check_lazy_cublaslt> $<INSTALL_INTERFACE:CUDA::cublasLt>)
  set(FP4CHECK_HAVE_CUBLASLT ON PARENT_SCOPE)
else()
  target_sources(fp4check_cublaslt PRIVATE ops/gemm/cublaslt_missing.cpp)
endif()
target_link_libraries(fp4check_kernels PUBLIC fp4check_cublaslt)

# Without NCCL, several ranks on a GPU are `unsupported`.
option(FP4CHECK_NCCL "Use NCCL where it is found" ON)
add_library(fp4check_nccl STATIC)
target_link_libraries(fp4check_nccl PRIVATE fp4check_device_steps fp4check_build_options)
if(FP4CHECK_HAVE_CUDA AND FP4CHECK_NCCL)
  find_path(FP4CHECK_NCCL_HEADERS nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(FP4CHECK_NCCL_LIBRARY NAMES libnccl.so.2 HINTS ${CUDAToolkit_LIBRARY_DIR})
endif()
if(FP4CHECK_HAVE_CUDA AND FP4CHECK_NCCL AND FP4CHECK_NCCL_HEADERS AND FP4CHECK_NCCL_LIBRARY)
  target_sources(fp4check_nccl PRIVATE ops/chains/nccl.cpp)
  target_include_directories(fp4check_nccl SYSTEM PRIVATE ${FP4CHECK_NCCL_HEADERS} ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(fp4check_nccl PRIVATE FP4CHECK_NCCL_LIBRARY="${FP4CHECK_NCCL_LIBRARY}")
  set_property(TARGET fp4check_nccl PROPERTY HAS_NCCL ON)
  target_link_libraries(fp4check_nccl PUBLIC ${CMAKE_DL_LIBS})
else()
  target_sources(fp4check_nccl PRIVATE ops/chains/nccl_missing.cpp)
endif()
target_link_libraries(fp4check_kernels PUBLIC fp4check_nccl)

# Without cuBLASMp, its tactic reports `unsupported`. The library itself is only looked for at run time.
include(${PROJECT_SOURCE_DIR}/cmake/CublasMp.cmake)
add_library(fp4check_cublasmp_discovery STATIC ops/chains/cublasmp_discovery.cpp)
target_include_directories(fp4check_cublasmp_discovery PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fp4check_cublasmp_discovery PUBLIC ${CMAKE_DL_LIBS} PRIVATE fp4check_build_options)
add_library(fp4check_cublasmp STATIC)
target_link_libraries(fp4check_cublasmp PRIVATE fp4check_device_steps fp4check_build_options)
if(FP4CHECK_NO_CUBLASMP_REASON)
  target_sources(fp4check_cublasmp PRIVATE ops/chains/cublasmp_missing.cpp)
  target_compile_definitions(fp4check_cublasmp PRIVATE FP4CHECK_NO_CUBLASMP_REASON="${FP4CHECK_NO_CUBLASMP_REASON}")
else()
  target_sources(fp4check_cublasmp PRIVATE ops/chains/cublasmp.cpp ops/chains/cublasmp_scalars.cu)
  target_include_directories(fp4check_cublasmp SYSTEM PRIVATE ${cublasmp_headers} ${FP4CHECK_NCCL_HEADERS})
  target_link_libraries(fp4check_cublasmp PRIVATE fp4check_cublasmp_discovery fp4check_cublaslt fp4check_device)
  fp4check_target_architectures(fp4check_cublasmp ${FP4CHECK_BUILT_ARCHITECTURES})
  if(cublasmp_library)
    target_compile_definitions(fp4check_cublasmp PRIVATE FP4CHECK_CUBLASMP_LIBRARY="${cublasmp_library}")
  endif()
endif()
target_link_libraries(fp4check_kernels PRIVATE fp4check_cublasmp)

add_subdirectory(mutants)

if(NOT FP4CHECK_HAVE_CUDA)
  return()
endif()

# The library to ship. A program that calls only the casts links no GEMM, and needs no cuBLASLt.
add_library(fp4check_device STATIC)
add_library(fp4check::device ALIAS fp4check_device)
set(products ops/gemm/shipped.cu ops/chains/shipped.cu)
set(staged ops/quantize/shipped_recipe.cu ops/fused/shipped_swiglu.cu)
file(GLOB casts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ops/*/shipped*.cu)
list(REMOVE_ITEM casts ${products} ${staged})
list(TRANSFORM FP4CHECK_MORE_FOR_THE_RECIPE REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0")
fp4check_add_batch(fp4check_device casts SOURCES ${casts})
fp4check_add_batch(fp4check_device staged OPTIONS ${FP4CHECK_MORE_FOR_THE_RECIPE} SOURCES ${staged})
fp4check_add_batch(fp4check_device products SOURCES ${products})
target_link_libraries(fp4check_device PUBLIC fp4check_device_headers CUDA::cudart_static
  PRIVATE fp4check_device_steps fp4check_cublaslt fp4check_nccl fp4check_build_options)
target_compile_features(fp4check_device PUBLIC cxx_std_20)
fp4check_target_architectures(fp4check_device ${FP4CHECK_BUILT_ARCHITECTURES})

target_link_libraries(fp4check_kernels PUBLIC fp4check_device)
target_compile_definitions(fp4check_kernels PUBLIC FP4CHECK_HAVE_CUDA)
