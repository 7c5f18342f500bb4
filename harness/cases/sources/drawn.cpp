#include "cases/sources/drawn.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

// With fewer, their pitch would be more than CUDA's own copies take.
constexpr std::int64_t kLeastFarRows = 16;

template <class Items>
auto pick(const Items& items, Random& random) {
  return std::data(items)[random.between(0, std::ssize(items) - 1)];
}

class Drawer {
 public:
  Drawer(const Claims& claims, const Draw& draw, std::int64_t multiprocessors, Random& random)
      : claims_(claims),
        op_(claims.op()),
        size_(draw.size),
        number_(draw.number),
        multiprocessors_(multiprocessors),
        random_(random),
        options_(op_.options()) {}

  // Each option leaves its default with the chance `variety`, in hundredths. Throws Error if the draws do not
  // go together.
  Options draw(std::int64_t variety) {
    draw_choices(variety);
    if (size_ == "far") {
      if (find_spec(op_.options(), kStrides.key) == nullptr) reject("the op's rows have no strides");
      set_text(options_, kStrides, "padded");
    }
    draw_shape(variety > 30);
    options_ = claims_.fitted(options_, {}, true);
    draw_placing();
    op_.complete(options_);
    if (claims_.exclusion(options_) || work(shape_of(options_)) > 16 * most_work() ||
        bytes_of(op_.with(options_)->tensors()) > (size_ == "small" || size_ == "far" ? 4 : 64) << 20)
      reject("it is not within the claims, or too large");
    return options_;
  }

 private:
  [[nodiscard]] bool is_repeated() const { return size_ == "waves" || size_ == "tall" || size_ == "huge"; }

  void draw_choices(std::int64_t variety) {
    // It decides which other options there are.
    if (const OptionSpec* spec = find_spec(op_.options(), kFormat.key)) {
      const Strings formats = claims_.values_of(*spec, format_of(options_));
      options_.set(spec->key,
                   formats.size() > 1 && random_.one_in(2) ? pick(formats, random_) : formats.front());
    }
    const reference::BlockFormat& format = format_of(options_);
    for (const OptionSpec& spec : op_.options()) {
      if (spec.role == OptionSpec::Role::trait || spec.form != OptionSpec::Form::choice ||
          spec.key == kFormat.key || !spec.applies_to(format))
        continue;
      const bool is_feature = spec.role == OptionSpec::Role::feature;
      Strings values = is_feature ? claims_.values_of(spec, format) : spec.values;
      std::erase_if(values, [](const std::string& value) {
        return value == kLiteralInput || value == kCheckpointInput || value == kPackedInput;
      });
      // Special values hide much, and some are slow to make, so the cases that are about size have few.
      const std::int64_t chance = is_feature               ? variety * (spec.is_of_storage ? 3 : 2) / 2
                                  : size_ == "small"       ? variety
                                  : spec.values.size() > 2 ? variety / 3
                                                           : 0;
      options_.set(spec.key, random_.between(1, 100) <= chance ? pick(values, random_) : values.front());
    }
  }

  // The golden model's: elements, or for a GEMM products and what each output costs.
  [[nodiscard]] static double work(const Indices& shape) {
    const double elements = static_cast<double>(shape[0]) * static_cast<double>(shape[1]);
    return shape.size() == 2 ? elements
                             : elements * (static_cast<double>(shape[2]) / 64 + 2) +
                                   static_cast<double>((shape[0] + shape[1]) * shape[2]);
  }

  [[nodiscard]] double most_work() const {
    return size_ == "large" ? 0x1p21 : size_ == "long" ? 0x1p20 : size_ == "small" ? 0x1p16 : 0x1p18;
  }

  // At a multiple of a power of two or of the number of multiprocessors, or a few steps from one.
  std::int64_t near_threshold(std::int64_t least_bits, std::int64_t most_bits, std::int64_t step) {
    const std::int64_t bits = random_.between(least_bits, most_bits);
    std::int64_t size = std::int64_t{1} << bits;
    if (random_.one_in(2)) size = size / 4 * random_.between(3, 7);
    if (multiprocessors_ > 0 && size >= multiprocessors_ && random_.one_in(6))
      size = multiprocessors_ *
             static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size / multiprocessors_)));
    const std::int64_t steps =
        pick(std::array<std::int64_t, 8>{0, 0, 0, 1, 1, -1, 2, random_.between(-9, 9)}, random_);
    return std::max((size + step - 1) / step + steps, std::int64_t{1}) * step;
  }

  void draw_shape(bool is_early) {
    const Strings names = dimension_names(op_.options());
    const bool has_groups = find_spec(op_.options(), kGroups.key) != nullptr;
    // Each dimension in turn, and the number of groups; first past 2^16, then anywhere from 2^13.
    const std::int64_t dimensions = std::ssize(names) + (has_groups ? 1 : 0);
    const std::int64_t stretched = size_ == "long" ? dimensions - 1 - (number_ - 1) % dimensions : -1;
    const std::int64_t least_stretch = number_ <= dimensions && is_early ? 17 : 13;
    Indices shape(names.size());
    for (int attempt = 0;
         attempt == 0 || work(shape) > most_work() || (size_ == "large" && work(shape) < most_work() / 8);
         ++attempt) {
      if (attempt == 200) reject("no shape fits");
      for (std::int64_t i = 0; i < std::ssize(names); ++i) {
        const std::int64_t step = names[i] == "K" || random_.one_in(3) ? format_of(options_).block_length : 1;
        shape[i] = i == stretched                      ? near_threshold(least_stretch, 17, step)
                   : size_ == "large"                  ? near_threshold(names.size() > 2 ? 4 : 7, 12, step)
                   : size_ == "far" && names[i] != "K" ? std::max(near_threshold(4, 5, step), kLeastFarRows)
                   : size_ == "tall"                   ? near_threshold(0, 6, step)
                                                       : near_threshold(is_repeated() ? 5 : 0, 11, step);
      }
    }
    // An odd number of rows or tiles, so that no kernel's stride between its own tiles meets the same values
    // again.
    if (is_repeated())
      shape[0] = options_.holds("scale_layout", "linear") || options_.find("scale_layout") == nullptr
                     ? pick(std::array{37, 67, 131}, random_)
                     : 5 * 128;
    set_shape(options_, shape);
    if (has_groups)
      set_text(
          options_, kGroups,
          std::to_string(stretched == std::ssize(names) ? near_threshold(8, names.size() > 2 ? 10 : 14, 1)
                                                        : near_threshold(0, 6, 1)));
    if (has_groups && names.size() > 2 &&
        std::stod(*text_at(options_, kGroups)) * static_cast<double>(shape[1] * shape[2]) > 4 * most_work())
      reject("the experts' weights are too large");
  }

  void draw_placing() {
    const TensorSpecs specs = op_.with(options_)->tensors();
    const std::int64_t with_rows = std::ranges::count_if(specs, &TensorSpec::has_rows);
    Placing placing;
    if (with_rows > 0 && has_padded_strides(options_) && random_.one_in(size_ == "far" ? 4 : 2))
      placing.only_padded = random_.between(1, with_rows);
    if (with_rows > 0 && random_.one_in(2)) placing.only_misaligned = random_.between(1, with_rows);
    if (size_ == "far") placing.far_rows = random_.one_in(4) ? 31 : 32;
    const Indices shape = shape_of(options_);
    const std::int64_t widest = *std::max_element(shape.begin() + 1, shape.end());
    const bool is_gpu = multiprocessors_ > 0;
    std::int64_t rows = 0;
    if (size_ == "waves")
      rows = (is_gpu ? multiprocessors_ * random_.between(1 << 16, 1 << 17) : 1 << 18) / widest;
    // A grid has at most 65535 blocks in y and z.
    if (size_ == "tall") rows = 65536 * (is_gpu ? pick(std::array{32, 128, 128, 256}, random_) : 1) + 1;
    if (size_ == "huge" && is_gpu)
      rows = (std::int64_t{1} << (random_.one_in(2) ? 31 : 32)) / widest + 2 * shape[0];
    if (is_repeated()) placing.repeats = rows / shape[0] + 1;
    if (is_repeated() && placing.repeats == 1) reject("there is nothing to repeat");
    options_ = text_of(placing, options_);
    const double whole =
        std::accumulate(shape.begin(), shape.end(), static_cast<double>(placing.repeats), std::multiplies());
    const std::int64_t most_bytes = size_ == "huge" ? 12LL << 30 : size_ == "tall" ? 2LL << 30 : 100 << 20;
    if (is_repeated() && (whole > (!is_gpu           ? 0x1p25
                                   : size_ == "huge" ? 0x1p38
                                                     : 0x1p33) ||
                          bytes_of(op_.with(repeated_out(options_))->tensors()) > most_bytes))
      reject("it would take too long");
  }

  const Claims& claims_;
  const Op& op_;
  std::string size_;
  std::int64_t number_;
  std::int64_t multiprocessors_;
  Random& random_;
  Options options_;
};

}  // namespace

Strings checks_for_size(const std::string& size) {
  if (size == "far" || size == "huge" || size == "tall") return {"exact"};
  if (size == "waves") return {"exact", "memory", "isolation"};
  return size == "small" ? kCheckNames : Strings{"exact", "memory"};
}

std::optional<Options> draw_call(const Claims& claims, const Draw& draw, std::int64_t multiprocessors,
                                 Random random) {
  constexpr std::int64_t kAttempts = 120;
  for (std::int64_t attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      return Drawer(claims, draw, multiprocessors, random).draw(std::max<std::int64_t>(60 - attempt, 10));
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

std::vector<Options> neighbours_of(const Claims& claims, const Options& options) {
  // Kernels that differ only in their traits get the same ones, and so share the golden results.
  Random random =
      Random(0).fork(shape_text_of(options) + changes_from({}, features_of(claims.op(), options)));
  std::vector<Options> neighbours;
  const auto add = [&](Options other, const Strings& kept) {
    try {
      other = claims.fitted(other, kept, true);
    } catch (const Error&) {
      return false;
    }
    const bool is_new = !claims.exclusion(other) && other.all() != options.all();
    if (is_new) neighbours.push_back(other);
    return is_new;
  };
  Placing placing = placing_of(options);
  placing.only_padded = 0;
  const Options plain = text_of(placing, options);
  for (const bool is_larger : {true, false}) {
    Indices shape = shape_of(options);
    const std::size_t dimension = random.between(0, std::ssize(shape) - 1);
    const std::int64_t block = format_of(options).block_length;
    shape[dimension] = is_larger ? shape[dimension] + 128 : shape[dimension] / 2 / block * block;
    Options other = plain;
    set_shape(other, shape);
    if (shape[dimension] > 0) add(other, {});
  }
  std::vector<std::pair<std::string, std::string>> changes;
  for (const OptionSpec& spec : claims.op().options()) {
    for (const std::string& value :
         spec.role == OptionSpec::Role::feature ? claims.values_of(spec, format_of(options)) : Strings{}) {
      if (options.holds(spec.key, value)) continue;
      if (spec.key == kStrides.key) add(with_traits(plain, {{spec.key, value}}), {spec.key});
      if (spec.key != kStrides.key) changes.emplace_back(spec.key, value);
    }
  }
  for (int attempt = 0; attempt < 4 && !changes.empty(); ++attempt) {
    const auto [key, value] = pick(changes, random);
    if (add(with_traits(plain, {{key, value}}), {key})) break;
  }
  return neighbours;
}

}  // namespace fp4check
