#include "kernels/kernel.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <set>

#include "kernels/plugin_calls.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr std::size_t kRequiredBytes = offsetof(fp4check_kernel, backend);

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

// Fields that the plugin's release did not have are zero.
fp4check_kernel entry_at(const fp4check_plugin& plugin, std::size_t index) {
  const std::size_t size = plugin.kernels->size;
  if (size < kRequiredBytes) reject("its size is {}; set it to sizeof(fp4check_kernel)", size);
  fp4check_kernel entry{};
  std::memcpy(&entry, reinterpret_cast<const char*>(plugin.kernels) + index * size,
              std::min(size, sizeof entry));
  if (entry.size != size) reject("its size is {}; set it to sizeof(fp4check_kernel)", entry.size);
  if (text_of(entry.name).empty() || entry.op == nullptr || entry.launch == nullptr) {
    reject("it lacks a name, an op or a launch function");
  }
  return entry;
}

void add_tactics(const fp4check_kernel& entry, const std::filesystem::path& folder,
                 std::vector<Kernel>& kernels) {
  const Op& op = op_named(entry.op);
  Claims claims(op);
  claims.add(text_of(entry.claims), folder);
  Strings tactics = split(text_of(entry.tactics), ", ");
  if (tactics.empty()) tactics.emplace_back();
  for (const std::string& tactic : tactics)
    kernels.push_back({printable(entry.name), printable(tactic), &op, claims, entry});
}

}  // namespace

std::vector<Kernel> kernels_of(const fp4check_plugin& plugin, const std::filesystem::path& folder) {
  if (plugin.abi_version != FP4CHECK_ABI_VERSION) {
    reject("it was built for version {} of the plugin interface, and this program has version {}",
           plugin.abi_version, FP4CHECK_ABI_VERSION);
  }
  if (plugin.size < offsetof(fp4check_plugin, kernel_count) + sizeof plugin.kernel_count) {
    reject("its table's size is {}; set it to sizeof(fp4check_plugin)", plugin.size);
  }
  if (plugin.kernels == nullptr || plugin.kernel_count == 0) reject("it has no kernels");
  std::vector<Kernel> kernels;
  for (std::size_t i = 0; i < plugin.kernel_count; ++i) {
    const fp4check_kernel entry =
        in_context(fmt::format("kernel {}", i), [&] { return entry_at(plugin, i); });
    in_context(fmt::format("kernel '{}'", entry.name), [&] { add_tactics(entry, folder, kernels); });
  }
  std::set<std::tuple<const Op*, std::string, int>> seen;
  for (const Kernel& kernel : kernels) {
    if (seen.insert({kernel.op, kernel.label(), kernel.entry.backend}).second) continue;
    reject("it has two {} kernels named '{}'", kernel.op->name(), kernel.label());
  }
  return kernels;
}

std::vector<Kernel> load_plugin(const std::filesystem::path& library) {
  return in_context(library.string(), [&] {
    if (library.extension() == ".py") reject("a Python plugin needs the fp4check command that pip installs");
    void* handle = nullptr;
    // Without a slash, dlopen would search the system's folders.
    load_guarded(library, "loading it",
                 [&] { handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL); });
    if (handle == nullptr) reject("cannot load the plugin: {}", dlerror());
    const auto get_plugin =
        reinterpret_cast<decltype(&fp4check_get_plugin)>(dlsym(handle, "fp4check_get_plugin"));
    if (get_plugin == nullptr) reject("it does not export fp4check_get_plugin");
    const fp4check_plugin* plugin = nullptr;
    load_guarded(library, "fp4check_get_plugin", [&] { plugin = get_plugin(); });
    if (plugin == nullptr) reject("its fp4check_get_plugin returned null");
    return kernels_of(*plugin, library.parent_path());
  });
}

void add_claims(const std::string& claims, std::vector<Kernel>& kernels) {
  std::exception_ptr refusal;
  bool is_of_a_value = false;  // Which says more than that another op lacks the key.
  bool is_taken = false;
  for (Kernel& kernel : kernels) {
    try {
      Claims more = kernel.claims;
      more.add(claims);
      kernel.claims = std::move(more);
      is_taken = true;
    } catch (const Error&) {
      if (is_of_a_value) continue;
      is_of_a_value = kernel.claims.knows_keys_of(claims);
      if (!refusal || is_of_a_value) refusal = std::current_exception();
    }
  }
  if (!is_taken && refusal) std::rethrow_exception(refusal);
}

}  // namespace fp4check
