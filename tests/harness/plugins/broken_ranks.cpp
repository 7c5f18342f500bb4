// A plugin of all-reduce GEMMs that each wrap ours, and go wrong on rank 1 when M is 3.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <string_view>

#include "device/plugin/kernels.hpp"

namespace fp4check::test {
namespace {

constexpr unsigned kStallSeconds = 20;

const fp4check_kernel& ours(const fp4check_call* call) {
  const fp4check_plugin& plugin = device::production_plugin();
  return *std::find_if(plugin.kernels, plugin.kernels + plugin.kernel_count,
                       [&](const fp4check_kernel& kernel) {
                         return kernel.context == call->context && std::string_view(kernel.op) == call->op;
                       });
}

fp4check_status launch(const fp4check_call* call) {
  const std::string_view fault =
      call->rank == 1 && fp4check_find_tensor(call, "d")->rows == 3 ? call->tactic : "";
  if (fault == "crashes") static_cast<void>(std::raise(SIGSEGV));
  if (fault == "kills_its_supervisor") kill(getppid(), SIGKILL);
  // A worker dies with its supervisor, but not at once.
  if (fault == "hangs" || fault == "kills_its_supervisor") sleep(kStallSeconds);
  if (fault == "refuses") return fp4check_say(call, FP4CHECK_ERROR, "not on this rank");
  const fp4check_status status = ours(call).launch(call);
  if (fault == "overruns" && call->stream == nullptr)
    static_cast<char*>(call->workspace)[call->workspace_bytes] ^= 1;
  return status;
}

}  // namespace
}  // namespace fp4check::test

const fp4check_plugin* fp4check_get_plugin() {
  static const std::vector<fp4check_kernel> kernels = [] {
    const fp4check_plugin& plugin = fp4check::device::production_plugin();
    std::vector<fp4check_kernel> all(plugin.kernels, plugin.kernels + plugin.kernel_count);
    std::erase_if(all, [](const fp4check_kernel& kernel) {
      return std::string_view(kernel.op) != "gemm_all_reduce" || kernel.tactics != nullptr;
    });
    for (fp4check_kernel& kernel : all) {
      kernel.name = "broken";
      kernel.tactics = "crashes,hangs,kills_its_supervisor,refuses,overruns";
      kernel.launch = fp4check::test::launch;
    }
    return all;
  }();
  static const fp4check_plugin plugin{sizeof plugin, FP4CHECK_ABI_VERSION, kernels.data(), kernels.size()};
  return &plugin;
}
