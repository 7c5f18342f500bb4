// Quantize under the training recipe, per tensor and grouped.
#pragma once

#include "device/plugin/call.hpp"
#include "fp4check/device/recipe.hpp"

namespace fp4check::device {

// Whether a call of quantize asks for more than rowwise rounding to nearest.
bool needs_recipe(const Call& call);
Status launch_recipe(const Call& call, bool grouped);
Recipe recipe_of(const Call& call);
RecipeOutputs recipe_outputs_of(const Call& call, bool grouped);

}  // namespace fp4check::device
