// Stands in for cuBLASLt at link time, and loads it at the first call. So the program starts without it, and
// a Python plugin's PyTorch meets its own copy first.
#include <cublasLt.h>
#include <dlfcn.h>

namespace {

void* find(const char* name) {
  static void* const library = [] {
    void* by_name = dlopen(FP4CHECK_CUBLASLT_NAME, RTLD_NOW);
    return by_name != nullptr ? by_name
                              : dlopen(FP4CHECK_CUBLASLT_FOLDER "/" FP4CHECK_CUBLASLT_NAME, RTLD_NOW);
  }();
  return library != nullptr ? dlsym(library, name) : nullptr;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define FORWARD_OR(missing, name, ...)                                      \
  static auto* const real = reinterpret_cast<decltype(&name)>(find(#name)); \
  return real != nullptr ? real(__VA_ARGS__) : missing
#define FORWARD(...) FORWARD_OR(CUBLAS_STATUS_NOT_INITIALIZED, __VA_ARGS__)

size_t cublasLtGetVersion() { FORWARD_OR(0, cublasLtGetVersion); }

const char* cublasLtGetStatusString(cublasStatus_t status) {
  FORWARD_OR("cuBLASLt cannot be loaded", cublasLtGetStatusString, status);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { FORWARD(cublasLtCreate, handle); }

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { FORWARD(cublasLtDestroy, handle); }

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t bytes,
                              cudaStream_t stream) {
  FORWARD(cublasLtMatmul, handle, operation, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout,
          algorithm, workspace, bytes, stream);
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t key, void* value,
                                                    size_t bytes, size_t* written) {
  FORWARD(cublasLtMatmulAlgoConfigGetAttribute, algorithm, key, value, bytes, written);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  FORWARD(cublasLtMatmulAlgoGetHeuristic, handle, operation, a, b, c, d, preference, wanted, results, found);
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t size,
                                               cublasComputeType_t compute_type, cudaDataType_t scale_type) {
  FORWARD(cublasLtMatmulDescInit_internal, operation, size, compute_type, scale_type);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t key, const void* value,
                                              size_t bytes) {
  FORWARD(cublasLtMatmulDescSetAttribute, operation, key, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference, size_t size) {
  FORWARD(cublasLtMatmulPreferenceInit_internal, preference, size);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t key,
                                                    const void* value, size_t bytes) {
  FORWARD(cublasLtMatmulPreferenceSetAttribute, preference, key, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t stride) {
  FORWARD(cublasLtMatrixLayoutInit_internal, layout, size, type, rows, cols, stride);
}
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
