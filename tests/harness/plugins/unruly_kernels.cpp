// Right amax kernels on the host that throw from one callback, or leave their process changed.
#include <unistd.h>
#include <xmmintrin.h>

#include <cfenv>
#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <vector>

#include "device/plugin/kernels.hpp"
#include "fp4check/plugin.h"

namespace {

const fp4check_kernel& ours() {
  const fp4check_plugin& plugin = fp4check::device::production_plugin();
  const fp4check_kernel* kernel = plugin.kernels;
  while (kernel->op != std::string_view("amax") || kernel->backend != FP4CHECK_HOST) ++kernel;
  return *kernel;
}

void act(const void* context, std::string_view callback) {
  const std::string_view name = static_cast<const char*>(context);
  if (name == callback) throw std::runtime_error("a check failed <here>");
  if (callback != "launch") return;
  if (name == "throws_a_number") throw 3;  // NOLINT(hicpp-exception-baseclass)
  if (name == "throws_in_a_thread") std::thread(act, "own", "own").join();
  if (name == "throws_null") throw nullptr;  // NOLINT(hicpp-exception-baseclass)
  if (name == "rounds_up") std::fesetround(FE_UPWARD);
  if (name == "rounds_vectors_up") _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
  if (name.starts_with("pool_")) {
#pragma omp parallel num_threads(4)
    act(name == "pool_rounds_up" ? "rounds_up" : "needs_nearest", "launch");
  }
  if (name == "traps") feenableexcept(FE_INEXACT);
  if (name == "moves" && chdir("/") != 0) std::abort();
  if (name == "exits") std::exit(0);
  if (name == "exits_at_once") _exit(0);
  if (name == "needs_nearest" && std::fegetround() != FE_TONEAREST) std::abort();
}

__attribute__((constructor)) void on_loading() {
  if (std::getenv("THROW_ON_LOADING") != nullptr) act("loading", "loading");
}

void on_unloading() { std::exit(0); }

fp4check_kernel unruly(const char* name) {
  return {.size = sizeof(fp4check_kernel),
          .name = name,
          .op = "amax",
          .claims = "dtype=bf16,f16,f32",
          .launch =
              [](const fp4check_call* call) {
                fp4check_call own = *call;
                own.context = ours().context;
                own.tactic = "unaligned";
                const fp4check_status status = ours().launch(&own);
                act(call->context, "launch");
                return status;
              },
          .backend = FP4CHECK_HOST,
          .context = name};
}

}  // namespace

const fp4check_plugin* fp4check_get_plugin() {
  static std::vector<fp4check_kernel> kernels;
  for (const char* name :
       {"create", "supports", "claims_for", "workspace_bytes", "prepare", "launch", "destroy",
        "throws_a_number", "throws_in_a_thread", "rounds_up", "traps", "moves", "exits", "exits_at_once",
        "throws_null", "rounds_vectors_up", "pool_rounds_up", "pool_needs_nearest", "needs_nearest"}) {
    fp4check_kernel& kernel = kernels.emplace_back(unruly(name));
    kernel.create = [](const fp4check_call* call, void** state) {
      act(call->context, "create");
      *state = const_cast<void*>(call->context);
      return FP4CHECK_OK;
    };
    kernel.destroy = [](void* state) { act(state, "destroy"); };
    kernel.supports = [](const fp4check_call* call) { return act(call->context, "supports"), FP4CHECK_OK; };
    kernel.claims_for = [](const fp4check_call* call) { act(call->context, "claims_for"); };
    kernel.prepare = [](const fp4check_call* call) { return act(call->context, "prepare"), FP4CHECK_OK; };
    kernel.workspace_bytes = [](const fp4check_call* call) {
      act(call->context, "workspace_bytes");
      return std::size_t{4096};
    };
  }
  if (std::getenv("EXIT_ON_UNLOADING") != nullptr && std::atexit(on_unloading) != 0) std::abort();
  // Only a call that begins while another is set up, as `isolation` makes them, fails to end.
  static int live_calls = 0;
  fp4check_kernel& beside = kernels.emplace_back(unruly("destroy_beside"));
  beside.create = [](const fp4check_call* /*call*/, void** state) {
    *state = &++live_calls;
    return FP4CHECK_OK;
  };
  beside.destroy = [](void* /*state*/) { act("beside", --live_calls > 0 ? "beside" : ""); };
  // The first call beside a case throws, and cannot be made again.
  kernels.emplace_back(unruly("throws_then_declines")).create = [](const fp4check_call* /*call*/,
                                                                   void** /*state*/) {
    static int calls = 0;
    act("create", ++calls == 2 ? "create" : "");
    return calls == 3 ? FP4CHECK_UNSUPPORTED : FP4CHECK_OK;
  };
  static const fp4check_plugin plugin{sizeof plugin, FP4CHECK_ABI_VERSION, kernels.data(), kernels.size()};
  return &plugin;
}
