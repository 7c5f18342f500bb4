// NCCL is loaded when it is first needed: it is large, and a communicator must meet the copy that made it.
#include "device/ops/chains/nccl.hpp"

#include <dlfcn.h>
#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace fp4check::device {
namespace {

class Nccl {
  void* library_ = load();
  bool complete_ = library_ != nullptr;

  static void* load() {
    void* library = dlopen("libnccl.so.2", RTLD_NOW);
    return library != nullptr ? library : dlopen(FP4CHECK_NCCL_LIBRARY, RTLD_NOW);
  }

  template <class Function>
  Function* find(const char* name) {
    void* function = library_ != nullptr ? dlsym(library_, name) : nullptr;
    complete_ &= function != nullptr;
    return reinterpret_cast<Function*>(function);
  }

 public:
#define FP4CHECK_NCCL(name) find<decltype(name)>(#name)
  decltype(&ncclGetErrorString) error_string = FP4CHECK_NCCL(ncclGetErrorString);
  decltype(&ncclGetLastError) last_error = FP4CHECK_NCCL(ncclGetLastError);
  decltype(&ncclCommGetAsyncError) async_error = FP4CHECK_NCCL(ncclCommGetAsyncError);
  decltype(&ncclGetUniqueId) unique_id = FP4CHECK_NCCL(ncclGetUniqueId);
  decltype(&ncclCommInitRank) init_rank = FP4CHECK_NCCL(ncclCommInitRank);
  decltype(&ncclCommUserRank) user_rank = FP4CHECK_NCCL(ncclCommUserRank);
  decltype(&ncclCommCount) count = FP4CHECK_NCCL(ncclCommCount);
  decltype(&ncclAllGather) all_gather = FP4CHECK_NCCL(ncclAllGather);
  decltype(&ncclAllReduce) all_reduce = FP4CHECK_NCCL(ncclAllReduce);
  decltype(&ncclReduceScatter) reduce_scatter = FP4CHECK_NCCL(ncclReduceScatter);

  [[nodiscard]] Status available() const {
    return complete_ ? Status{} : Status{Status::unsupported, "libnccl.so.2 cannot be loaded"};
  }
};

const Nccl& nccl() {
  static const Nccl loaded;
  return loaded;
}

Status status_of(ncclResult_t result) {
  return result == ncclSuccess ? Status{} : Status{Status::cuda_error, nccl().error_string(result)};
}

// After an asynchronous error, a collective never ends, and the thread that waits for it cannot be told.
[[noreturn]] void end_the_process_on_an_error(ncclComm_t communicator) {
  ncclResult_t state = ncclSuccess;
  while (state == ncclSuccess || state == ncclInProgress) {
    if (const ncclResult_t asked = nccl().async_error(communicator, &state); asked != ncclSuccess)
      state = asked;
    // After an error too: if a rank crashed, the harness ends this one first, and names the right one.
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  throw std::runtime_error(std::string("NCCL failed: ") + nccl().error_string(state) + ": " +
                           nccl().last_error(communicator));
}

constexpr Collectives kOverNccl{
    [](void* communicator, const void* from, void* to, std::size_t bytes_each, Stream stream) {
      return status_of(
          nccl().all_gather(from, to, bytes_each, ncclUint8, static_cast<ncclComm_t>(communicator), stream));
    },
    [](void* communicator, const float* from, float* to, std::size_t count, Collectives::Reduction reduction,
       Stream stream) {
      return status_of(nccl().all_reduce(from, to, count, ncclFloat32,
                                         reduction == Collectives::sum ? ncclSum : ncclMax,
                                         static_cast<ncclComm_t>(communicator), stream));
    },
    [](void* communicator, const float* from, float* to, std::size_t count_each, Stream stream) {
      return status_of(nccl().reduce_scatter(from, to, count_each, ncclFloat32, ncclSum,
                                             static_cast<ncclComm_t>(communicator), stream));
    }};

}  // namespace

Status nccl_ranks(ncclComm* communicator, Ranks* ranks) {
  Status status = nccl().available();
  Ranks found{.communicator = communicator, .collectives = &kOverNccl};
  if (status.ok()) status = status_of(nccl().user_rank(communicator, &found.rank));
  if (status.ok()) status = status_of(nccl().count(communicator, &found.size));
  if (status.ok()) *ranks = found;
  return status;
}

Status create_nccl_ranks(int rank, int size,
                         const std::function<Status(const void*, void*, std::size_t)>& share, Ranks* ranks) {
  Status status = nccl().available();
  struct Offer {
    ncclUniqueId id;
    bool is_ready;
  } own{};
  std::vector<Offer> of_rank(size);
  ncclComm_t communicator = nullptr;
  if (status.ok() && rank == 0) status = status_of(nccl().unique_id(&own.id));
  own.is_ready = status.ok();
  // A rank that has failed shares too, or the others would wait for it.
  if (const Status shared = share(&own, of_rank.data(), sizeof own); status.ok()) status = shared;
  if (status.ok() && !std::ranges::all_of(of_rank, &Offer::is_ready))
    status = {Status::unsupported, "NCCL cannot start on another rank"};
  if (status.ok()) status = status_of(nccl().init_rank(&communicator, size, of_rank[0].id, rank));
  if (status.ok()) std::thread(end_the_process_on_an_error, communicator).detach();
  return status.ok() ? nccl_ranks(communicator, ranks) : status;
}

}  // namespace fp4check::device
