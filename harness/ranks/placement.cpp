#include "ranks/placement.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "util/machine.hpp"

namespace fp4check {
namespace {

int distinct(const Strings& names) { return static_cast<int>(std::set(names.begin(), names.end()).size()); }

}  // namespace

std::string settle_ranks(const Link& link, const Backend& backend) {
  const Strings hosts = link.share("hosts", host_name());
  // A rank on another kind of backend would wait for a communicator that the others never make.
  const int gpus =
      distinct(link.share("the " + backend.facts().at("backend") + " backend", backend.device_identity()));
  omp_set_num_threads(
      std::max(1, omp_get_max_threads() / static_cast<int>(std::ranges::count(hosts, host_name()))));
  const std::string where = distinct(hosts) == 1 ? "one host" : fmt::format("{} hosts", distinct(hosts));
  if (backend.kind() == FP4CHECK_HOST) return fmt::format("{} processes on {}", link.size(), where);
  if (distinct(hosts) == 1) setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  if (gpus == link.size()) return fmt::format("{}, each with a GPU of its own, on {}", link.size(), where);
  // NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
  setenv("NCCL_HOSTID", fmt::format("fp4check-rank-{}", link.rank()).c_str(), 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  return fmt::format("{}, sharing {} on {}, over {}", link.size(),
                     gpus == 1 ? "one GPU" : fmt::format("{} GPUs", gpus), where,
                     distinct(hosts) == 1 ? "loopback" : "sockets");
}

}  // namespace fp4check
