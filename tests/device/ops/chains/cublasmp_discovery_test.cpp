#include "device/ops/chains/cublasmp_discovery.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

namespace fp4check::device {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;

std::string fake(const std::string& name) { return FP4CHECK_FAKES "/libfake_cublasmp_" + name + ".so"; }

std::string refusal_of(const std::vector<std::string>& candidates) {
  const FoundCublasMp found = find_cublasmp(candidates);
  EXPECT_EQ(found.library, nullptr);
  EXPECT_THAT(found.reason, HasSubstr("0.11.0 or newer"));
  return found.reason;
}

TEST(Discovery, TakesTheOldestVersionWithADeviceAlpha) {
  const FoundCublasMp found = find_cublasmp({fake("0_11_0")});
  EXPECT_NE(found.library, nullptr);
  EXPECT_EQ(found.reason, "");
}

TEST(Discovery, NamesAMissingLibrary) {
  EXPECT_THAT(refusal_of({fake("absent")}), HasSubstr(fake("absent")));
}

TEST(Discovery, NamesAVersionThatIsTooOld) {
  EXPECT_THAT(refusal_of({fake("0_10_3")}), EndsWith("is 0.10.3"));
}

TEST(Discovery, NeverCallsAGetterThatTakesAHandle) {
  EXPECT_THAT(refusal_of({fake("handle_getter")}), EndsWith("is older than 0.8.0"));
}

TEST(Discovery, DistrustsAGetterThatFails) {
  EXPECT_THAT(refusal_of({fake("failing_getter")}), EndsWith("does not tell its version"));
}

TEST(Discovery, RefusesALibraryWithoutAGetter) {
  EXPECT_THAT(refusal_of({fake("no_getter")}), EndsWith("has no cublasMpGetVersion"));
}

TEST(Discovery, NamesAnUnresolvedFunctionBeforeItIsCalled) {
  EXPECT_THAT(refusal_of({fake("newer_nccl")}), HasSubstr("ncclFunctionOfALaterRelease"));
}

TEST(Discovery, GoesOnToTheNextCandidate) {
  const FoundCublasMp found =
      find_cublasmp({fake("absent"), fake("handle_getter"), fake("0_10_3"), fake("0_11_0")});
  ASSERT_NE(found.library, nullptr);
  EXPECT_EQ(found.library, dlopen(fake("0_11_0").c_str(), RTLD_NOW | RTLD_NOLOAD));
}

TEST(Discovery, GivesTheReasonOfEachCandidate) {
  EXPECT_THAT(refusal_of({fake("0_10_3"), fake("absent")}),
              AllOf(HasSubstr("is 0.10.3; "), HasSubstr(fake("absent"))));
}

}  // namespace
}  // namespace fp4check::device
