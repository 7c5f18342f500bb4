// Quantize, of blocks that pass through an activation in registers.
#pragma once

#include <iterator>

#include "device/ops/quantize/quantize.hpp"
#include "device/steps/activations.hpp"

namespace fp4check::device {

template <class Steps>
struct ActivationSource : PlainSource<Steps> {
  using Built = OnlyNarrowTypes<Steps>;
  // With the values, as many bytes are in flight as in plain quantize.
  static constexpr TileShape kTile{Steps::kBlockTile.rows_per_thread / 2, Steps::kBlockTile.widest_log2};

  Activation activation;
  ConstMatrix values;
  bool is_gated;

  [[nodiscard]] bool is_aligned() const { return has_aligned_rows(values); }

  template <class Variant, int kShift, int kRows>
  FP4CHECK_STEP void make(const ConstMatrix& x, const ThreadPlace& place,
                          Block<Variant::kType, kShift> (&blocks)[kRows]) const {
    constexpr FloatType kType = Variant::kType;
    Block<kType, kShift> factors[kRows] = {};
    load_blocks<Steps, Variant, kShift>(x, place, blocks);
    if (is_gated) load_blocks<Steps, Variant, kShift>(values, place, factors);
    with_activation<Steps>(activation, [&](const auto& activate) {
      FP4CHECK_UNROLL
      for (int turn = 0; turn < kRows; ++turn) {
        blocks[turn] = block_of<Steps, kType, kShift>([&](int i) {
          const float result = activate(element_of<kType>(blocks[turn].word, i));
          return is_gated ? Steps::gated(result, element_of<kType>(factors[turn].word, i)) : result;
        });
      }
    });
  }
};

struct ActivationQuantizeOp {
  static constexpr auto kShipped = &activation_quantize;

  template <class Steps, class Launcher>
  static Status run(const Activated& input, const Groups* groups, const Nvfp4Matrix& out, Workspace workspace,
                    Stream stream) {
    const ConstMatrix values = input.values.value_or(input.x);
    const Status status =
        first_error({check_alike(input.x, values),
                     require(static_cast<std::size_t>(input.activation) < std::size(kActivationNames),
                             "the activation is unknown")});
    if (!status.ok()) return status;
    return run_quantize<Steps, Launcher>(
        input.x, out, {groups, workspace}, stream,
        ActivationSource<Steps>{{}, input.activation, values, input.values.has_value()});
  }
};

}  // namespace fp4check::device
