// As much of a cuBLASMp as discovery looks at. Each fake is this file with other definitions.
#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
#pragma GCC visibility push(default)
extern "C" {

#if defined(GETTER_TAKES_A_HANDLE)
// Called the new way, it would write through whatever the second argument's register holds.
int cublasMpGetVersion(void* /*handle*/, int* /*version*/) { std::abort(); }
#elif defined(VERSION)
const char* cublasMpGetStatusString(int /*status*/) { return ""; }

int cublasMpGetVersion(int* version) {
  *version = VERSION;
  return GETTER_STATUS;
}
#endif

#ifdef NEEDS_A_NEWER_NCCL
int ncclFunctionOfALaterRelease();
int cublasMpMatmul() { return ncclFunctionOfALaterRelease(); }
#endif
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
