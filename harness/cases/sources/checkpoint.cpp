#include "cases/sources/checkpoint.hpp"

#include "dumps/dump_tensors.hpp"
#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check {

// Tensors are read only when their case runs, so a checkpoint need not fit in memory.
void add_checkpoint_cases(const std::vector<Case>& templates, const std::filesystem::path& path,
                          CaseList& list) {
  if (templates.empty()) reject("no case has 'input: checkpoint', so none would use this file");
  const auto file = std::make_shared<const SafetensorsFile>(path);
  std::map<std::string, Options> by_shape;
  for (const auto& [name, stored] : file->tensors()) {
    if (const std::string reason = why_not_quantizable(stored); !reason.empty()) {
      list.left_out.push_back({printable(name), printable(reason)});
      continue;
    }
    const DType dtype = float_dtype_of(stored).value_or(FP4CHECK_F32);
    for (Case test : templates) {
      const auto [shared, is_new] = by_shape.insert({test.id + stored.summary(), test.options});
      Options& options = shared->second;
      test.id += "." + printable(name);
      if (is_new) {
        set_text(options, kDtype, name_of(dtype));
        set_shape(options, {stored.rows(), stored.cols()});
        in_context(test.id, [&] { test.op->complete(options); });
      }
      test.options = options;
      test.read_checkpoint_tensor = [file, dtype, tensor = &stored] {
        return Tensor(dtype, tensor->rows(), tensor->cols(),
                      in_context(tensor->file->string(), [&] { return file->read(*tensor); }));
      };
      list.cases.push_back(std::move(test));
    }
  }
  if (list.left_out.size() < file->tensors().size()) return;
  reject("it has no tensor to run{}", list.left_out.empty()
                                          ? ""
                                          : fmt::format("; the first of {}, '{}': {}", list.left_out.size(),
                                                        list.left_out[0].tensor, list.left_out[0].reason));
}

}  // namespace fp4check
