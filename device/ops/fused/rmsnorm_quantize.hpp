// RMSNorm, then quantize.
#pragma once

#include "device/ops/quantize/row_tile.hpp"
#include "device/steps/activations.hpp"

namespace fp4check::device {

template <class Steps, class Variant, int kShift, bool kHasResidual>
struct NormalizedRows {
  using Blocks = RowBlocks<Steps, Variant, kShift>;
  using Changed = RowBlocks<Steps, Variant, kShift, void>;
  using Values = typename Blocks::Values;
  static constexpr FloatType kType = Variant::kType;
  static constexpr bool kSums = true;

  struct Read {
    Values terms[kHasResidual ? 2 : 1];

    FP4CHECK_STEP float operator[](int i) const {
      const float first = element_of<kType>(terms[0].word, i);
      if constexpr (kHasResidual) return first + element_of<kType>(terms[1].word, i);
      return first;
    }
  };

  Blocks x;
  Blocks weight;
  Changed residual;
  bool adds_one;
  float cols;
  float eps;

  static NormalizedRows of(const RmsNormalized& input) {
    return {
        Blocks::of(input.x), Blocks::of({input.weight}),       Changed::of(input.residual.value_or(Matrix{})),
        input.adds_one,      static_cast<float>(input.x.cols), input.eps};
  }

  [[nodiscard]] FP4CHECK_STEP NormalizedRows from(std::int64_t row, int block) const {
    return {x.from(row, block), weight.from(0, block), kHasResidual ? residual.from(row, block) : residual,
            adds_one};
  }

  FP4CHECK_STEP void skip(int blocks) {
    x.skip(blocks);
    weight.skip(blocks);
    if (kHasResidual) residual.skip(blocks);
  }

  [[nodiscard]] FP4CHECK_STEP Read at(int ahead) const {
    Read read{{x.at(ahead)}};
    if constexpr (kHasResidual) read.terms[1] = residual.at(ahead);
    return read;
  }

  static FP4CHECK_STEP float add(float sum, const Read& h) {
    FP4CHECK_UNROLL
    for (int i = 0; i < 1 << kShift; ++i) sum = Steps::add_square(sum, h[i]);
    return sum;
  }

  [[nodiscard]] FP4CHECK_STEP float factor(float sum) const { return Steps::inverse_root(sum, cols, eps); }

  [[nodiscard]] FP4CHECK_STEP Values values(const Read& h, float inverse_root) const {
    const Values weights = weight.at(0);
    const auto under = [&](float offset) {
      return block_of<Steps, kType, kShift>([&](int i) {
        return Steps::normalized(h[i], inverse_root, element_of<kType>(weights.word, i) + offset);
      });
    };
    // Adding -0 changes no weight, not even a zero's sign, so it takes no instruction.
    if (adds_one) return under(1);
    return under(-0.0F);
  }

  FP4CHECK_STEP void used(const Read& h) const {
    if (!kHasResidual) return;
    store<Variant::kFloatAlignment>(residual.first, block_of<Steps, kType, kShift>([&](int i) {
                                      return Steps::new_residual(element_of<kType>(h.terms[0].word, i), h[i]);
                                    }));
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
        const auto run_with = [&](const auto& source) {
          return run_rows<Steps, Variant, Launcher>(source, input.row_amax, out, format, stream);
        };
        return input.residual ? run_with(NormalizedRows<Steps, Variant, Format::kShift, true>::of(input))
                              : run_with(NormalizedRows<Steps, Variant, Format::kShift, false>::of(input));
      });
    });
  }
};

}  // namespace fp4check::device
