#include "ops/registry.hpp"

#include "util/errors.hpp"

namespace fp4check {

const Ops& all_ops() {
  static const Ops all = [] {
    Ops list;
    for (const bool grouped : {false, true}) {
      ops::add_amax_ops(list, grouped);
      ops::add_quantize_ops(list, grouped);
      ops::add_dequantize_ops(list, grouped);
      if (!grouped) ops::add_scale_ops(list);
    }
    ops::add_group_ops(list);
    ops::add_gemm_ops(list);
    ops::add_dot_ops(list);
    ops::add_activation_ops(list);
    ops::add_parallel_ops(list);
    ops::add_layer_ops(list);
    return list;
  }();
  return all;
}

const Op& op_named(std::string_view name) {
  Strings names;
  for (const auto& op : all_ops()) {
    if (op->name() == normalized(name)) return *op;
    names.push_back(op->name());
  }
  reject("{}", unknown_name("op", name, names));
}

}  // namespace fp4check
