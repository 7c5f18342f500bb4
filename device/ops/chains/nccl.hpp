// Makes an NCCL communicator for a program that has none of its own.
#pragma once

#include <functional>

#include "fp4check/device/parallel.hpp"

namespace fp4check::device {

// share(mine, all, bytes) gathers host memory from every rank. The communicator lives as long as the process,
// and an asynchronous error of it ends the process with an uncaught exception.
Status create_nccl_ranks(int rank, int size,
                         const std::function<Status(const void*, void*, std::size_t)>& share, Ranks* ranks);

}  // namespace fp4check::device
