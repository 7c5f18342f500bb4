// As much of an NCCL as making a communicator needs. FAKE_NCCL_STATE is its asynchronous state.
#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
#pragma GCC visibility push(default)
extern "C" {

int ncclCommGetAsyncError(void* /*communicator*/, int* state) {
  *state = static_cast<int>(std::strtol(std::getenv("FAKE_NCCL_STATE"), nullptr, 10));
  return 0;
}

const char* ncclGetErrorString(int /*result*/) { return "remote process exited"; }
const char* ncclGetLastError(void* /*communicator*/) { return "the socket closed"; }

// These leave their outputs as they are, so they need none of their arguments.
int ncclGetUniqueId() { return 0; }
int ncclCommInitRank() { return 0; }
int ncclCommUserRank() { return 0; }
int ncclCommCount() { return 0; }
int ncclAllGather() { return 0; }
int ncclAllReduce() { return 0; }
int ncclReduceScatter() { return 0; }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
