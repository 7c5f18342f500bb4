#include "device/ops/chains/nccl.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace fp4check::device {
namespace {

// Stands for a rank that waits for its stream. A library is found by its name among those already loaded.
[[noreturn]] void wait_with_nccl_in_state(const char* state) {
  setenv("FAKE_NCCL_STATE", state, 1);
  if (dlopen(FP4CHECK_FAKE_NCCL, RTLD_NOW) == nullptr) _exit(2);
  const auto share = [](const void* mine, void* all, std::size_t bytes) {
    std::memcpy(all, mine, bytes);
    return Status{};
  };
  Ranks ranks;
  if (!create_nccl_ranks(0, 1, share, &ranks).ok()) _exit(3);
  sleep(3);
  _exit(0);
}

class NcclDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    // A new process, since this one may have loaded the real library.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
#ifndef FP4CHECK_HAVE_NCCL
    GTEST_SKIP() << "this build has no NCCL";
#endif
  }
};

TEST_F(NcclDeathTest, AnAsynchronousErrorEndsTheWaitWithItsWords) {
  EXPECT_DEATH(wait_with_nccl_in_state("6"), "NCCL failed: remote process exited: the socket closed");
}

TEST_F(NcclDeathTest, WorkInProgressIsNoError) {
  EXPECT_EXIT(wait_with_nccl_in_state("7"), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace fp4check::device
