// RMSNorm, then quantize.
#pragma once

#include "device/ops/quantize/row_tile.hpp"
#include "device/steps/activations.hpp"

namespace fp4check::device {

template <class Steps, class Variant, int kShift>
struct NormalizedRows {
  using Blocks = RowBlocks<Steps, Variant, kShift>;
  using Changed = RowBlocks<Steps, Variant, kShift, void>;
  using Values = typename Blocks::Values;
  static constexpr FloatType kType = Variant::kType;
  static constexpr bool kSums = true;
  static constexpr int kInFlight = kShift == kBlockShift ? 2 : 1;

  struct Read {
    Values x;
    Values residual;
  };

  Blocks x;
  Blocks weight;
  Changed residual;
  bool has_residual;
  bool adds_one;
  float cols;
  float eps;

  static NormalizedRows of(const RmsNormalized& input) {
    return {Blocks::of(input.x),
            Blocks::of({input.weight}),
            Changed::of(input.residual.value_or(Matrix{})),
            input.residual.has_value(),
            input.adds_one,
            static_cast<float>(input.x.cols),
            input.eps};
  }

  [[nodiscard]] int element_bytes() const { return has_residual ? 4 : 2; }

  [[nodiscard]] FP4CHECK_STEP NormalizedRows from(std::int64_t row, int block) const {
    return {x.from(row, block), weight.from(0, block), residual.from(row, block), has_residual, adds_one};
  }

  FP4CHECK_STEP void skip(int blocks) {
    x.skip(blocks);
    weight.skip(blocks);
    residual.skip(blocks);
  }

  [[nodiscard]] FP4CHECK_STEP Read at(int ahead) const {
    Read read{x.at(ahead)};
    if (has_residual) read.residual = residual.at(ahead);
    return read;
  }

  [[nodiscard]] FP4CHECK_STEP float add(float sum, const Read& read) const {
    return with_summands(read, [&](const auto& h) {
      FP4CHECK_UNROLL
      for (int i = 0; i < 1 << kShift; ++i) sum = Steps::add_square(sum, h(i));
      return sum;
    });
  }

  [[nodiscard]] FP4CHECK_STEP float factor(float sum) const { return Steps::inverse_root(sum, cols, eps); }

  [[nodiscard]] FP4CHECK_STEP Values values(const Read& read, float inverse_root) const {
    const Values weights = weight.at(0);
    const auto under = [&](float offset) {
      return with_summands(read, [&](const auto& h) {
        return block_of<Steps, kType, kShift>([&](int i) {
          return Steps::normalized(h(i), inverse_root, element_of<kType>(weights.word, i) + offset);
        });
      });
    };
    // Adding -0 changes no weight, not even a zero's sign, so it takes no instruction.
    return adds_one ? under(1) : under(-0.0F);
  }

  FP4CHECK_STEP void used(const Read& read) const {
    if (!has_residual) return;
    store<Variant::kFloatAlignment>(residual.first, block_of<Steps, kType, kShift>([&](int i) {
                                      return Steps::new_residual(element_of<kType>(read.x.word, i),
                                                                 sum_at(read, i));
                                    }));
  }

 private:
  static FP4CHECK_STEP float sum_at(const Read& read, int i) {
    return element_of<kType>(read.x.word, i) + element_of<kType>(read.residual.word, i);
  }

  // One branch for the whole block.
  template <class Work>
  [[nodiscard]] FP4CHECK_STEP auto with_summands(const Read& read, const Work& work) const {
    if (has_residual) return work([&](int i) { return sum_at(read, i); });
    return work([&](int i) { return element_of<kType>(read.x.word, i); });
  }
};

struct RmsNormQuantizeOp {
  static constexpr auto kShipped = &rmsnorm_quantize;

  template <class Steps, class Launcher>
  static Status run(const RmsNormalized& input, const Nvfp4Matrix& out, Stream stream) {
    const ConstMatrix& x = input.x;
    const Matrix residual = input.residual.value_or(Matrix{});
    const Status status =
        first_error({check_pair(x, out, false), input.residual ? check_alike(x, residual) : check_alike(x, x),
                     check_storage(ConstMatrix{input.weight, x.type, 1, x.cols, x.cols}),
                     require(input.row_amax == nullptr || record_of(out.format).has_global_scale,
                             "the format has no global scale")});
    if (!status.ok()) return status;
    const bool aligned = has_aligned_rows(x) && has_aligned_rows(residual) &&
                         is_aligned(input.weight, 0, 16) && has_aligned_blocks(out);
    return with_format<Steps>(out, [&]<class Format>(const Format& format) {
      return dispatch<OnlyNarrowTypes<Steps>>(x.type, aligned, [&]<class Variant>(Variant) {
        return run_rows<Steps, Variant, Launcher>(NormalizedRows<Steps, Variant, Format::kShift>::of(input),
                                                  input.row_amax, out, format, stream);
      });
    });
  }
};

}  // namespace fp4check::device
