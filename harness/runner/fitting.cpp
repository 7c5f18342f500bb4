#include "runner/fitting.hpp"

#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

Options options_for(const Case& test, const Kernel& kernel) {
  Options options = test.options;
  if (!test.tile_shape.empty()) {
    in_context(test.id, [&] {
      set_text(options, kShape, resolve_tile_shape(test.tile_shape, *test.op, options, kernel.claims.tile()));
      test.op->complete(options);
    });
  }
  return options;
}

Options fitted_to(const Kernel& kernel, const Case& test, const Options& options) try {
  if (test.replayed_inputs || !kernel.claims.exclusion(options)) return options;
  const bool is_generated = !test.read_checkpoint_tensor;
  Strings stated = test.stated;
  if (!is_generated) stated.emplace_back(kDtype.key);
  const Options fitted = kernel.claims.fitted(options, stated, is_generated);
  return kernel.claims.exclusion(fitted) ? options : fitted;
} catch (const Error&) {
  return options;
}

}  // namespace

Fitting fit(const RunPlan& plan, const Case& test, const Kernel& kernel) {
  const Options written = options_for(test, kernel);
  const Options options = plan.fits_cases ? fitted_to(kernel, test, written) : written;
  return {options, changes_from(written, options.all()),
          changes_from(written, features_of(*test.op, options))};
}

}  // namespace fp4check
