// tcgen05.mma and tcgen05.cp.
//
// One thread issues an MMA of up to 65,536 sums. It posts them as a job, and every warp of the CTA that is
// waiting on a barrier takes a share.
#include "shared_matrix.cuh"
#include "tensor_memory.cuh"

namespace fp4check::emulator {
namespace tensor_core {

// In the order of KINDS in families/tensor_core.py.
enum class Kind : u32 { f16, f8f6f4, mxf8f6f4, mxf4, mxf4nvf4 };

constexpr u32 kColumnsInItem = 4;

// An MMA's qualifiers and its instruction descriptor, decoded.
class Mma {
 public:
  __device__ explicit Mma(const MmaJob& job) : job_(job) {}

  [[nodiscard]] __device__ u32 items() const { return rows() * columns() / kColumnsInItem; }

  __device__ void check(const Site* site) const {
    check_descriptor(site);
    check_shape(site);
    if (!has_a_in_tensor_memory()) SharedMatrix(job_.a).check(site);
    SharedMatrix(job_.b).check(site);
    require(lane_of(job_.d) == 0 || (rows() == 64 && lane_of(job_.d) == 16), site,
            FP4CHECK_UNDEFINED("the accumulator does not start at lane 0"));
    check_read(site, column_of(job_.d), d_columns());
    if (has_a_in_tensor_memory()) {
      require(lane_of(job_.a) == lane_of(job_.d) && !is_transposed(0), site,
              FP4CHECK_UNDEFINED(
                  "A in tensor memory is transposed, or starts at another lane than the accumulator"));
      check_read(site, column_of(job_.a), 8);
    }
    if (scale_count() == 0) return;
    // CUTLASS leaves the scales' ids in the two top bits.
    require(lane_of(job_.a_scales | job_.b_scales) % 0x4000 == 0, site,
            FP4CHECK_NOT_MODELLED("scales that do not start at lane 0"));
    check_read(site, column_of(job_.a_scales), 4);
    check_read(site, column_of(job_.b_scales), (columns() + 31) / 32);
  }

  __device__ void note_as_writer() const {
    note_writer(column_of(job_.d), d_columns(), rows() == 64 ? 1U << lane_of(job_.d) / 16 : 3);
  }

  __device__ void compute(u32 item) const {
    const u32 first_rank = cta_rank() / ctas() * ctas();
    const u32 m = item / (columns() / kColumnsInItem);
    const u32 first_n = item % (columns() / kColumnsInItem) * kColumnsInItem;
    const u32 rank = first_rank + m / own_rows();
    const u32 row = m % own_rows();
    const u32 lane =
        rows() == 64 ? row / 16 * 32 + row % 16 + lane_of(job_.d) : row + first_n / d_columns() * 64;
    auto& cells = tensor_memory_of(rank).cells;
    const Strip a = has_a_in_tensor_memory() ? stored_strip(&cells[lane][column_of(job_.a)], 0)
                                             : shared_strip(job_.a, 0, rank, row);
    const u32 a_scales = scales(&cells[lane][column_of(job_.a_scales) + row / 32], field(29, 2));
#pragma unroll 1
    for (u32 n = first_n; n < first_n + kColumnsInItem; ++n) {
      u32* d = &cells[lane][column_of(job_.d) + n % d_columns()];
      const u32 c = job_.adds_to_d != 0 ? __ldcg(d) : 0;
      // Each quarter of the lanes has its own copy of B's scales.
      const u32 b_scales =
          scales(&cells[lane / 32 * 32 + n % 32][column_of(job_.b_scales) + n / 32], field(4, 2));
      const u32 share = columns() / ctas();
      const Strip b = shared_strip(job_.b, 1, first_rank + n / share, n % share);
      __stcg(d, scale_count() > 1 ? add_fp4_blocks(a, b, field(23, 1) != 0 ? Type::ue8m0 : Type::ue4m3,
                                                   static_cast<int>(scale_count()), a_scales, b_scales, c)
                                  : add_products(a, packing(0), b, packing(1), a_scales, b_scales, c));
    }
  }

 private:
  // Packed by families/tensor_core.py.
  [[nodiscard]] __device__ Kind kind() const { return static_cast<Kind>(job_.form & 0xF); }
  [[nodiscard]] __device__ u32 ctas() const { return job_.form >> 4 & 0xF; }
  [[nodiscard]] __device__ u32 scale_count() const { return job_.form >> 8 & 0xF; }
  [[nodiscard]] __device__ bool has_a_in_tensor_memory() const { return job_.form >> 12 != 0; }

  [[nodiscard]] __device__ u32 field(u32 first, u32 bits) const {
    return job_.descriptor >> first & ((1U << bits) - 1);
  }
  [[nodiscard]] __device__ u32 rows() const { return field(24, 5) * 16; }
  [[nodiscard]] __device__ u32 columns() const { return field(17, 6) * 8; }
  [[nodiscard]] __device__ u32 own_rows() const { return rows() / ctas(); }
  // With 64 rows for each CTA of a pair, the second half of the columns lies in the upper lanes.
  [[nodiscard]] __device__ u32 d_columns() const {
    return ctas() == 2 && rows() == 128 ? columns() / 2 : columns();
  }
  // `side` is 0 for A and 1 for B.
  [[nodiscard]] __device__ u32 type_code(u32 side) const { return field(7 + 3 * side, 3); }
  [[nodiscard]] __device__ bool is_negated(u32 side) const { return field(13 + side, 1) != 0; }
  [[nodiscard]] __device__ bool is_transposed(u32 side) const { return field(15 + side, 1) != 0; }

  [[nodiscard]] __device__ Packing packing(u32 side) const {
    if (kind() == Kind::f16) return {type_code(side) == 0 ? Type::f16 : Type::bf16, 16};
    return {type_code(side) == 0 ? Type::e4m3 : Type::e5m2, 8};
  }

  __device__ void check_descriptor(const Site* site) const {
    require(field(2, 1) == 0, site, FP4CHECK_NOT_MODELLED("sparsity (bit 2 of the instruction descriptor)"));
    const u32 reserved = scale_count() == 0 ? 0xE0800048 : 0x0700004B;
    require((job_.descriptor & reserved) == 0, site,
            FP4CHECK_UNDEFINED("a reserved bit of the instruction descriptor is set"));
    if (scale_count() == 0) {
      require(field(4, 2) == 1, site,
              FP4CHECK_NOT_MODELLED(
                  "an accumulator that is not FP32 (bits 4 and 5 of the instruction descriptor)"));
    } else {
      require(field(31, 1) == 0, site,
              FP4CHECK_NOT_MODELLED("K = 96 (bit 31 of the instruction descriptor)"));
      require((field(4, 2) | field(29, 2)) % scale_count() == 0, site,
              FP4CHECK_UNDEFINED("a scale id does not suit the number of scales"));
      require(field(23, 1) == 1 || scale_count() == 4, site,
              FP4CHECK_UNDEFINED("UE4M3 scales need blocks of 16"));
    }
    if (scale_count() > 1) {
      require(type_code(0) == 1 && type_code(1) == 1 && field(15, 2) == 0, site,
              FP4CHECK_UNDEFINED("this kind takes only E2M1, and no transpose"));
    } else if (kind() == Kind::f16) {
      require(type_code(0) < 2 && type_code(1) < 2, site,
              FP4CHECK_UNDEFINED("this kind takes only F16 and BF16"));
    } else {
      require(type_code(0) < 2 && type_code(1) < 2, site,
              FP4CHECK_NOT_MODELLED(
                  "4-bit and 6-bit elements in this kind (bits 7 to 12 of the instruction descriptor)"));
    }
  }

  __device__ void check_shape(const Site* site) const {
    const bool is_half = own_rows() == 64;
    require((own_rows() == 128 || (is_half && (scale_count() == 0 || ctas() == 2))) && columns() >= 8 &&
                columns() <= 256 && columns() % (8 * ctas()) == 0,
            site, FP4CHECK_UNDEFINED("this kind has no such M and N"));
    require(!is_half || ctas() == 1 || (scale_count() == 0 && !has_a_in_tensor_memory()), site,
            FP4CHECK_NOT_MODELLED("M = 128 on a pair of CTAs, with scales or A in tensor memory"));
  }

  __device__ void check_read(const Site* site, u32 column, u32 count) const {
    require_allocated(site, column, count);
    for (u32 quarter = 0; quarter < 4 * ctas(); ++quarter)
      require_stored(site, tensor_memory_of(cta_rank() + quarter / 4), quarter % 4, column, count);
  }

  [[nodiscard]] __device__ u32 scales(const u32* cell, u32 first_byte) const {
    return scale_count() == 0 ? kUnitScale : __ldcg(cell) >> 8 * first_byte;
  }

  [[nodiscard]] __device__ Strip with_sign(Strip strip, u32 side) const {
    const u32 signs = scale_count() > 1 ? 0x88888888 : kind() == Kind::f16 ? 0x80008000 : 0x80808080;
    for (u32& word : strip.words) word ^= is_negated(side) ? signs : 0;
    return strip;
  }

  [[nodiscard]] __device__ Strip stored_strip(const u32* cells, u32 side) const {
    Strip strip;
    for (int i = 0; i < 8; ++i) strip.words[i] = __ldcg(cells + i);
    return with_sign(strip, side);
  }

  [[nodiscard]] __device__ Strip shared_strip(u64 descriptor, u32 side, u32 rank, u32 row) const {
    const SharedMatrix matrix(descriptor);
    return with_sign(is_transposed(side) ? matrix.transposed_strip(rank, row, kind() == Kind::f16 ? 2 : 1)
                                         : matrix.strip(rank, row),
                     side);
  }

  MmaJob job_;
};

static __device__ __noinline__ void compute_item(int item) { Mma(own_state().job).compute(item); }

// For the issuing thread alone, or for a whole warp. The job cannot end, nor the next be posted, while they
// hold items that they have not reported.
template <int kThreads>
__device__ __forceinline__ void work_on_job() {
  CtaState& state = own_state();
  const int lane = static_cast<int>(thread_index() % kThreads);
  const auto take = [&] {
    const int left = lane == 0 ? atomicSub(&state.items_free, kThreads) : 0;
    return kThreads == 1 ? left : __shfl_sync(kWarp, left, 0);
  };
  int done = 0;
  for (int left = take(); left > 0; left = take()) {
    if (done == 0) __threadfence();
    if (lane < left) compute_item(left - 1 - lane);
    done += min(left, kThreads);
  }
  __threadfence();
  if (kThreads > 1) __syncwarp();
  if (lane == 0) atomicSub(&state.items_unfinished, done);
}

}  // namespace tensor_core

FP4CHECK_EMULATED void fp4check_mma(const Site* site, u32 form, u32 d, u64 a, u64 b, u32 descriptor,
                                    u32 a_scales, u32 b_scales, u32 adds_to_d) {
  const MmaJob job{a, b, d, descriptor, a_scales, b_scales, form, adds_to_d};
  const tensor_core::Mma mma(job);
  first_of_group(site, form >> 4 & 0xF);
  mma.check(site);
  CtaState& state = own_state();
  const Lock lock(state.mma_lock);
  mma.note_as_writer();
  state.last_progress = nanoseconds();
  state.job = job;
  state.items_unfinished = static_cast<int>(mma.items());
  __threadfence();
  atomicExch(&state.items_free, static_cast<int>(mma.items()));
  tensor_core::work_on_job<1>();
  while (fresh(state.items_unfinished) != 0) __nanosleep(50);
  __threadfence();
}

FP4CHECK_EMULATED void fp4check_disabled_lanes(const Site* site) {
  stop(site, FP4CHECK_NOT_MODELLED("a bit set in disable-output-lane"));
}

// After a thread has found a barrier's phase incomplete.
FP4CHECK_EMULATED void fp4check_help(const Site* site) {
  // Only a whole warp helps. Its threads then stay together, as they would on Blackwell.
  if (__activemask() == kWarp && __any_sync(kWarp, fresh(own_state().items_free) > 0 ? 1 : 0) != 0)
    return tensor_core::work_on_job<32>();
  require(nanoseconds() < fresh(own_state().last_progress) + kPatience, site,
          "a deadlock: no barrier of this CTA has completed for 10 s");
  __nanosleep(100);
}

// Row r goes to lane r % 32 of some quarters. `quarters` has four bits for each of them: which 32 rows it
// gets.
FP4CHECK_EMULATED void fp4check_copy_to_tensor_memory(const Site* site, u32 ctas, u32 address, u64 descriptor,
                                                      u32 columns, u32 quarters) {
  const SharedMatrix matrix(descriptor);
  matrix.check(site);
  require(lane_of(address) == 0, site, FP4CHECK_NOT_MODELLED("a copy that does not start at lane 0"));
  require_allocated(site, address, columns);
  note_writer(address, columns, 3);
  const u32 first_rank = first_of_group(site, ctas);
  for (u32 rank = first_rank; rank < first_rank + ctas; ++rank) {
    auto& cells = tensor_memory_of(rank).cells;
    for (u32 index = 0; index < columns / 4; ++index) {
#pragma unroll 4
      for (u32 lane = 0; lane < kLanes; ++lane) {
        const uint4 chunk = matrix.chunk(rank, (quarters >> lane / 32 * 4 & 0xF) * 32 + lane % 32, index);
        u32* cell = &cells[lane][address + 4 * index];
        __stcg(cell, chunk.x);
        __stcg(cell + 1, chunk.y);
        __stcg(cell + 2, chunk.z);
        __stcg(cell + 3, chunk.w);
      }
    }
  }
  __threadfence();
}

}  // namespace fp4check::emulator
