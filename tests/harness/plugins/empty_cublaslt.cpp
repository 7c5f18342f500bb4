// A cuBLASLt that has no kernel for any product. Arguments that it does not look at are left out.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
unsigned long cublasLtGetVersion() { return 130000; }
const char* cublasLtGetStatusString() { return "no status"; }
int cublasLtCreate(void** handle) {
  *handle = static_cast<void*>(handle);
  return 0;
}
int cublasLtDestroy() { return 0; }
int cublasLtMatmulDescInit_internal() { return 0; }
int cublasLtMatmulDescSetAttribute() { return 0; }
int cublasLtMatmulPreferenceInit_internal() { return 0; }
int cublasLtMatmulPreferenceSetAttribute() { return 0; }
int cublasLtMatrixLayoutInit_internal() { return 0; }
// The caller has set the count of offers to 0.
int cublasLtMatmulAlgoGetHeuristic() { return 0; }
}
// NOLINTEND(readability-identifier-naming)
