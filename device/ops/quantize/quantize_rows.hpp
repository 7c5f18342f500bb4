// Quantize with a global scale for each row, which it finds in the same pass.
#pragma once

#include "device/ops/quantize/row_tile.hpp"
#include "fp4check/device/quantize.hpp"

namespace fp4check::device {

template <class Steps, class Variant>
struct PlainRows {
  using Blocks = RowBlocks<Steps, Variant, kBlockShift>;
  using Read = typename Blocks::Values;
  static constexpr bool kSums = false;

  Blocks x;

  [[nodiscard]] FP4CHECK_STEP PlainRows from(std::int64_t row, int block) const {
    return {x.from(row, block)};
  }
  FP4CHECK_STEP void skip(int blocks) { x.skip(blocks); }
  [[nodiscard]] FP4CHECK_STEP Read at(int ahead) const { return x.at(ahead); }
  static FP4CHECK_STEP Read values(const Read& read, float /*factor*/) { return read; }
};

struct QuantizeRowsOp {
  static constexpr auto kShipped = &quantize_rows;

  template <class Steps, class Launcher>
  static Status run(const ConstMatrix& x, float* row_amax, const Nvfp4Matrix& out, Stream stream) {
    Nvfp4Matrix measured = out;
    measured.amax = row_amax;
    const Status status =
        first_error({check_pair(x, measured, false),
                     require(record_of(out.format).has_global_scale, "the format has no global scale"),
                     require((row_amax != nullptr || x.rows == 0) && is_aligned(row_amax, 0, sizeof(float)),
                             "the amax of each row is null, or not aligned FP32 values")});
    if (!status.ok()) return status;
    return dispatch<Steps>(x.type, has_aligned_rows(x) && has_aligned_blocks(out),
                           [&]<class Variant>(Variant) {
                             return run_rows<Steps, Variant, Launcher>(
                                 PlainRows<Steps, Variant>{RowBlocks<Steps, Variant, kBlockShift>::of(x)},
                                 row_amax, out, format_of(out), stream);
                           });
  }
};

}  // namespace fp4check::device
