// Gathers an NVFP4 matrix. What is not already in its final order lands in the workspace, and is moved from
// there.
#pragma once

#include "device/ops/gemm/gemm_problem.hpp"
#include "fp4check/device/parallel.hpp"
#include "fp4check/device/quantize.hpp"

namespace fp4check::device {

// One rank's part of the whole, and how the parts lie in it.
struct GatheredParts {
  std::int64_t rows;
  std::int64_t blocks;
  std::int64_t whole_rows;
  std::int64_t whole_blocks;

  struct Source {
    std::int64_t rank;
    std::int64_t row;
    std::int64_t block;
  };

  [[nodiscard]] FP4CHECK_STEP Source source_of(std::int64_t row, std::int64_t block) const {
    return {row / rows + block / blocks, row % rows, block % blocks};
  }
};

// A thread moves one block's data, if `data_to` is set, and its scale or a byte of padding, if `scales_to`
// is.
template <class Steps>
struct PlacePartsTile {
  GatheredParts parts;
  ScaleLayout layout;
  const std::uint8_t* data_from;
  const std::uint8_t* scales_from;
  std::uint8_t* data_to;
  std::uint8_t* scales_to;

  [[nodiscard]] FP4CHECK_STEP std::int64_t pitch() const { return padded_blocks(layout, parts.whole_blocks); }
  [[nodiscard]] FP4CHECK_STEP std::int64_t count() const {
    return round_up(parts.whole_rows, layout_rows(layout)) * pitch();
  }

  FP4CHECK_STEP void operator()(std::uint32_t tile, int thread) const {
    const std::int64_t index = std::int64_t{tile} * kTileThreads + thread;
    if (index >= count()) return;
    const std::int64_t row = index / pitch();
    const std::int64_t block = index % pitch();
    std::uint32_t scale = Steps::padding_scale();
    if (row < parts.whole_rows && block < parts.whole_blocks) {
      const GatheredParts::Source from = parts.source_of(row, block);
      if (data_to != nullptr) {
        const std::int64_t source = (from.rank * parts.rows + from.row) * parts.blocks + from.block;
        store<8>(data_to + 8 * (row * parts.whole_blocks + block), load<Words<8>>(data_from + 8 * source));
      }
      if (scales_to == nullptr) return;
      scale =
          scales_from[from.rank * Steps::scales_of_a_rank(layout, parts.rows, parts.blocks) +
                      Steps::scale_offset(layout, padded_blocks(layout, parts.blocks), from.row, from.block)];
    }
    if (scales_to != nullptr)
      scales_to[Steps::scale_offset(layout, pitch(), row, block)] = static_cast<std::uint8_t>(scale);
  }
};

inline Status check(const Ranks& ranks) {
  return first_error(
      {require(ranks.size >= 1 && ranks.rank >= 0 && ranks.rank < ranks.size,
               "the rank is not one of the ranks"),
       require(ranks.size == 1 || ranks.collectives != nullptr, "several ranks need collectives")});
}

template <class Byte>
Status check_gatherable(const BasicNvfp4Matrix<Byte>& matrix) {
  const bool compact =
      matrix.row_stride == matrix.cols / 2 &&
      (matrix.scales.layout != ScaleLayout::linear || matrix.scales.row_stride == matrix.cols / kBlockSize);
  return first_error(
      {check(matrix),
       require(compact && is_aligned(matrix.data, 0, 8),
               "a gathered matrix must be compact, and its data aligned to 8 bytes"),
       require(!matrix.amax_per_row, "a gathered matrix has one amax for all ranks, not one for each row")});
}

struct GatherBuffers {
  std::uint8_t* data;
  std::uint8_t* scales;
};

inline GatherBuffers take_gather_buffers(WorkspaceParts& parts, std::int64_t rows, std::int64_t cols,
                                         int ranks) {
  return {parts.take(ranks * rows * (cols / 2)),
          parts.take(ranks * scale_bytes(ScaleLayout::tiled_128x4, rows, cols / kBlockSize))};
}

template <class Steps, class Launcher>
Status run_all_gather(const ConstNvfp4Matrix& local, const Nvfp4Matrix& whole, GatheredAlong along,
                      const Ranks& ranks, Workspace workspace, Stream stream) {
  const bool along_rows = along == GatheredAlong::rows;
  Status status =
      first_error({check(ranks), check_gatherable(local), check_gatherable(whole),
                   require(whole.rows == local.rows * (along_rows ? ranks.size : 1) &&
                               whole.cols == local.cols * (along_rows ? 1 : ranks.size),
                           "the whole matrix does not have the shape of all ranks' parts"),
                   require(whole.scale_type == local.scale_type && whole.scales.layout == local.scales.layout,
                           "the part and the whole differ in scale type or layout")});
  if (!status.ok() || local.rows == 0 || local.cols == 0) return status;
  if (!holds(workspace, all_gather_workspace_bytes(local.rows, local.cols, ranks.size)))
    return require(false, "the workspace is too small, or not aligned to 256 bytes");
  const ScaleLayout layout = local.scales.layout;
  PlacePartsTile<Steps> place{{local.rows, local.cols / kBlockSize, whole.rows, whole.cols / kBlockSize},
                              layout,
                              local.data,
                              local.scales.data,
                              whole.data,
                              whole.scales.data};
  if (ranks.size > 1) {
    WorkspaceParts parts(workspace.data);
    const GatherBuffers staged = take_gather_buffers(parts, local.rows, local.cols, ranks.size);
    const auto gather = [&](const std::uint8_t*& from, std::uint8_t*& to, std::uint8_t* detour,
                            std::int64_t bytes, bool in_place) {
      if (status.ok())
        status =
            ranks.collectives->all_gather(ranks.communicator, from, in_place ? to : detour, bytes, stream);
      from = detour;
      if (in_place) to = nullptr;
    };
    gather(place.data_from, place.data_to, staged.data, local.rows * local.cols / 2, along_rows);
    gather(place.scales_from, place.scales_to, staged.scales,
           scale_bytes(layout, local.rows, place.parts.blocks),
           along_rows && Steps::scales_concatenate(layout, local.rows));
  }
  if (!status.ok() || (place.data_to == nullptr && place.scales_to == nullptr)) return status;
  return Launcher{stream}.for_each_thread(ceil_div(place.count(), kTileThreads), place);
}

struct AllGatherOp {
  static constexpr auto kShipped = &all_gather;

  template <class Steps, class Launcher>
  static Status run(const ConstNvfp4Matrix& local, const Nvfp4Matrix& whole, GatheredAlong along,
                    const Ranks& ranks, Workspace workspace, Stream stream) {
    return run_all_gather<Steps, Launcher>(local, whole, along, ranks, workspace, stream);
  }
};

struct ReduceAmaxOp {
  static constexpr auto kShipped = &reduce_amax;

  template <class Steps, class Launcher>
  static Status run(float* amax, int count, const Ranks& ranks, Stream stream) {
    return reduce_amax(amax, count, ranks, stream);
  }
};

}  // namespace fp4check::device
