#include "util/machine.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "util/text.hpp"

namespace fp4check {
namespace {

// The rest of the first line that starts with `key` and a colon.
Strings words_after(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return split(line.substr(line.find(':') + 1), " \t");
  }
  return {};
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string cpu_name() {
  const Strings words = words_after("/proc/cpuinfo", "model name");
  return words.empty() ? "unknown" : join(words, " ");
}

std::int64_t available_memory() {
  const Strings kilobytes = words_after("/proc/meminfo", "MemAvailable");
  std::string limit;
  std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
  rlimit addresses{};
  getrlimit(RLIMIT_AS, &addresses);
  return std::min({kilobytes.empty() ? INT64_MAX : 1024 * parse_count(kilobytes[0]).value_or(0),
                   parse_count(limit).value_or(INT64_MAX),
                   static_cast<std::int64_t>(std::min<rlim_t>(addresses.rlim_cur, INT64_MAX))});
}

void reuse_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // The most that it allows.
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

}  // namespace fp4check
