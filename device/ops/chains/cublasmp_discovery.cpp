#include "device/ops/chains/cublasmp_discovery.hpp"

#include <dlfcn.h>

namespace fp4check::device {
namespace {

constexpr int kOldestVersion = 1100;  // 0.11.0, the first that reads alpha on the device.

std::string dotted(int version) {
  return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
         std::to_string(version % 100);
}

FoundCublasMp load(const std::string& name) {
  // With lazy binding, a function that an older NCCL lacks would end the process at its first call.
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {.reason = dlerror()};
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(library, "cublasMpGetVersion"));
  if (get_version == nullptr) return {.reason = name + " has no cublasMpGetVersion"};
  // In 0.2.1 the getter takes a handle first, under the same symbol and soname. So it is called only beside
  // a function that came later than that change.
  if (dlsym(library, "cublasMpGetStatusString") == nullptr) return {.reason = name + " is older than 0.8.0"};
  int version = 0;
  if (get_version(&version) != 0) return {.reason = name + " does not tell its version"};
  if (version < kOldestVersion) return {.reason = name + " is " + dotted(version)};
  return {library};
}

}  // namespace

FoundCublasMp find_cublasmp(const std::vector<std::string>& candidates) {
  std::string reason = "cuBLASMp " + dotted(kOldestVersion) + " or newer cannot be loaded";
  const char* separator = ": ";
  for (const std::string& name : candidates) {
    FoundCublasMp found = load(name);
    if (found.library != nullptr) return found;
    reason += separator + found.reason;
    separator = "; ";
  }
  return {.reason = reason};
}

}  // namespace fp4check::device
