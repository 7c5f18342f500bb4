#include "cases/sources/drawn.hpp"

#include <gmock/gmock.h>

#include "device/plugin/kernels.hpp"
#include "kernels/kernel.hpp"

namespace fp4check {
namespace {

TEST(DrawnCalls, OfEveryOpAndSizeHaveOnlyOptionsOfTheirOp) {
  int drawn = 0;
  for (const Kernel& kernel : kernels_of(device::production_plugin())) {
    if (kernel.entry.backend != FP4CHECK_HOST) continue;
    for (const std::string& size : kDrawnSizes) {
      const auto call = draw_call(kernel.claims, {size, 1}, 132, Random(++drawn));
      if (!call) continue;
      std::vector<Options> calls = neighbours_of(kernel.claims, *call);
      calls.push_back(*call);
      for (const Options& options : calls) {
        for (const auto& [key, value] : options.all())
          EXPECT_THAT(keys_of(kernel.op->options()), ::testing::Contains(key)) << kernel.op->name() << size;
      }
    }
  }
  EXPECT_GT(drawn, 200);
}

}  // namespace
}  // namespace fp4check
