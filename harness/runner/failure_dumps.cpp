#include "runner/failure_dumps.hpp"

#include <cctype>

#include "dumps/dump.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

constexpr std::int64_t kLargestTotal = 1 << 30;
constexpr std::size_t kLongestStem = 200;

// Ids hold tensor names from checkpoints. A name that had to change gets a hash, to stay distinct.
std::string file_stem(const Result& result) {
  std::string wanted = fmt::format("{}.{}.{}", result.test, result.kernel, result.check);
  std::ranges::replace(wanted, '/', '-');
  std::string stem = wanted.substr(0, kLongestStem);
  const auto is_unsafe = [](unsigned char c) {
    return std::isalnum(c) == 0 && std::strchr("._-+=", c) == nullptr;
  };
  std::ranges::replace_if(stem, is_unsafe, '_');
  const bool intact = stem == wanted && result.test.find('/') == std::string::npos;
  return intact ? stem
                : fmt::format("{}.{:016x}", stem,
                              Random(0).fork(result.test).fork(result.kernel).fork(result.check).at(0));
}

}  // namespace

void FailureDumps::save(const Op& op, const Options& options, const Launch& launch, Result& result) {
  if (!result.dump.empty()) bytes_written_ -= bytes_of_last_;
  const std::int64_t bytes = bytes_of_last_ = bytes_of(op.with(options)->tensors());
  if (bytes > kLargest || bytes_written_ + bytes > kLargestTotal) {
    result.lines.emplace_back("no dump: a dump may take 256 MiB, and a run's dumps 1 GiB");
    return;
  }
  bytes_written_ += bytes;
  const std::string name = "failures/" + file_stem(result) + ".safetensors";
  try {
    write_dump(plan_.out / name, {&op, options, launch.inputs, launch.outputs, {}, launch.poison},
               {{"case", result.test},
                {"kernel", result.kernel},
                {"check", result.check},
                {"seed", std::to_string(plan_.seed)}});
    result.dump = name;
  } catch (const Error& error) {
    result.lines.push_back(std::string("no dump: ") + error.what());
  }
}

}  // namespace fp4check
