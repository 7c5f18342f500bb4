// How the golden models use the CPU, without letting it change their results.
#pragma once

#include <cfenv>
#include <cstdint>

// Compiles a loop once for each vector width, and picks one when the program loads.
#if !defined(__x86_64__) || defined(__clang__) || defined(FP4CHECK_ONE_INSTRUCTION_SET)
#define FP4CHECK_VECTORISED [[gnu::flatten]]
#elif __GNUC__ >= 12
#define FP4CHECK_VECTORISED \
  [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else  // g++ 11 cannot pick by level
#define FP4CHECK_VECTORISED [[gnu::target_clones("avx512f", "avx2", "default"), gnu::flatten]]
#endif

namespace fp4check::reference {

// The host program may have set flush-to-zero or another rounding mode on any of its threads.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::fenv_t saved_{};
};

// Calls body(0) .. body(count - 1), which must not throw; on all cores if the work repays waking them.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t elements_each, const Body& body) {
  constexpr std::int64_t kSmallestParallelWork = 1 << 17;
#pragma omp parallel if (count > 1 && count * elements_each >= kSmallestParallelWork)
  {
    const DefaultFloatEnvironment environment;
#pragma omp for schedule(static)
    for (std::int64_t i = 0; i < count; ++i) body(i);
  }
}

}  // namespace fp4check::reference
