// The `hopper` and `portable` tactics: pack, multiply, and add up the splits of K.
#pragma once

#include "device/ops/gemm/gemm_epilogue.hpp"
#include "device/ops/gemm/gemm_groups.hpp"
#include "device/ops/gemm/gemm_pack.hpp"

namespace fp4check::device {

inline std::int64_t weights_bytes(std::int64_t n, int slices, int groups) {
  return groups * ceil_div(n, kWeightTileRows) * slices * kWeightSliceBytes;
}

struct PackedBuffers {
  GroupStart* starts;
  std::uint8_t* weights;
  std::uint8_t* tokens;
  SplitSums split_sums;
};

inline PackedBuffers take_packed_buffers(WorkspaceParts& parts, const GemmProblem& p,
                                         const GemmTiling& tiling) {
  return {parts.take<GroupStart>(p.axis != GroupAxis::none ? p.groups.count + 1 : 0),
          parts.take(p.plain_b() != nullptr ? weights_bytes(p.n(), tiling.slices, p.weight_groups()) : 0),
          parts.take(tiling.tokens_offset(tiling.bands, 0)),
          take_split_sums(parts, tiling.splits > 1 ? tiling.splits : 0, p.m(), p.n())};
}

template <class Steps, class Launcher>
Status multiply_packed(const GemmProblem& p, GemmTactic tactic, const Matrix& d, WorkspaceParts& parts,
                       const Launcher& launcher) {
  GemmTiling tiling = make_tiling<Steps>(p);
  const PackedBuffers buffers = take_packed_buffers(parts, p, tiling);
  Status status;
  if (p.axis != GroupAxis::none) {
    tiling.starts = buffers.starts;
    status = p.axis == GroupAxis::m ? find_ranges_of_m<Steps>(p, tiling.height, buffers.starts, launcher)
                                    : find_ranges_of_k<Steps>(p, buffers.starts, launcher);
  }
  if (!status.ok() || tiling.most_jobs() == 0) return status;
  PackedProduct product{tiling, buffers.split_sums, make_epilogue(p, d)};
  const bool may_read_in_place =
      Steps::kTakesShortcuts && tactic == GemmTactic::hopper && p.axis != GroupAxis::k;
  const ConstNvfp4Matrix* plain_b = nullptr;
  if (p.packed_b() != nullptr) {
    product.weights = static_cast<const std::uint8_t*>(p.packed_b()->data);
  } else if (may_read_in_place && Launcher::reads_in_place(*p.plain_b())) {
    plain_b = p.plain_b();
  } else {
    product.weights = buffers.weights;
    status = pack_weight_tiles<Steps>(*p.plain_b(), tiling, p.weight_groups(), buffers.weights, launcher);
    if (!status.ok()) return status;
  }
  if (may_read_in_place && tiling.height <= kHighestReorderedBand && p.float_a() != nullptr &&
      Launcher::reads_in_place(*p.float_a())) {
    product.plain_tokens = *p.float_a();
  } else {
    product.tokens = buffers.tokens;
    status = std::visit(
        [&](const auto& a) { return pack_tokens<Steps>(a, tiling, buffers.tokens, launcher); }, p.a);
    if (!status.ok()) return status;
  }
  status = launcher.template multiply<Steps>(tactic, product, plain_b);
  if (!status.ok() || !product.tiling.leaves_splits()) return status;
  return finish_sums<Steps>(product.split_sums, product.epilogue, launcher);
}

template <class Steps, class Launcher>
Status run_pack_weights(const ConstNvfp4Matrix& b, int groups, Workspace packed, Stream stream) {
  if (const Status status = first_error({check(b, groups > 1), check_weights(b, groups)}); !status.ok())
    return status;
  if (larger(b.rows / groups, b.cols) > INT32_MAX) return require(false, "M, N or K is 2^31 or more");
  if (!holds(packed, packed_weights_bytes(b.rows, b.cols, groups))) {
    return require(false, "the buffer for packed weights is too small, or not aligned to 256 bytes");
  }
  const GemmTiling tiling{.n = b.rows / groups, .slices = padded_slices(b.cols)};
  return pack_weight_tiles<Steps>(b, tiling, groups, packed.data, Launcher{stream});
}

}  // namespace fp4check::device
