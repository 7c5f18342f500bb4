#include "util/errors.hpp"

#include <gmock/gmock.h>

namespace fp4check::test {
namespace {

TEST(InContext, KeepsNoVerdictWhatItIs) {
  EXPECT_THAT([] { in_context("a file", [] { throw NoVerdict("it is open"); }); },
              ::testing::ThrowsMessage<NoVerdict>(::testing::StrEq("a file: no verdict: it is open")));
}

}  // namespace
}  // namespace fp4check::test
