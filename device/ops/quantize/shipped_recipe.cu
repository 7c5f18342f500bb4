// The training recipe's functions, as the library ships them.
#include "device/cuda/shipped.cuh"
#include "device/ops/quantize/recipe_amax.hpp"
#include "device/ops/quantize/recipe_quantize.hpp"

namespace fp4check::device {

Status recipe_amax(const ConstMatrix& x, const Groups* groups, const RecipeAmax& result, Workspace workspace,
                   Stream stream) {
  return run_shipped<RecipeAmaxOp>(x, groups, result, workspace, stream);
}

Status recipe_quantize(const ConstMatrix& x, const Groups* groups, const Recipe& recipe,
                       const RecipeOutputs& out, Workspace workspace, Stream stream) {
  return run_shipped<RecipeQuantizeOp>(x, groups, recipe, out, workspace, stream);
}

}  // namespace fp4check::device
