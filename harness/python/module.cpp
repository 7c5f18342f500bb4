// fp4check._core. The package's _core.pyi gives the types.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "build_info.hpp"
#include "checkpoint/audit.hpp"
#include "cli/program.hpp"
#include "cli/single_cases.hpp"
#include "dumps/verification.hpp"
#include "kernels/exit_guard.hpp"
#include "kernels/plugin_calls.hpp"
#include "op/shared_options.hpp"
#include "python/callables.hpp"
#include "python/producers.hpp"

namespace nb = nanobind;

namespace fp4check::python {
namespace {

// The type as safetensors spells it, the shape and the bytes.
using Stored =
    std::tuple<std::string, Indices, nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>>;
using StoredByName = std::map<std::string, Stored>;

std::vector<TensorToWrite> views_of(const StoredByName& tensors) {
  std::vector<TensorToWrite> views;
  for (const auto& [name, stored] : tensors) {
    const auto& [dtype, shape, bytes] = stored;
    views.push_back({name, dtype, shape, {bytes.data(), bytes.size()}});
  }
  return views;
}

// In a call from Python, a tensor that is no part of it is a mistake.
Dump call_of(const Metadata& options, const StoredByName& tensors, bool with_outputs) {
  Dump dump = read_call(SafetensorsFile({}, views_of(tensors)), options, with_outputs);
  if (!dump.ignored.empty())
    reject("{}", unknown_name("tensor", dump.ignored.front(), dump.op->tensor_names()));
  return dump;
}

nb::dict golden(const Metadata& options, const StoredByName& tensors, const std::string& backend) {
  Dump dump = call_of(options, tensors, false);
  const ProblemPointer problem = dump.op->with(dump.options);
  const Expectation expected = [&] {
    const nb::gil_scoped_release no_gil;
    measure_on_gpu(*problem, gpu_reciprocals(backend), dump.inputs);
    return problem->expect(dump.inputs);
  }();
  nb::dict outputs;
  for (const TensorSpec& spec : problem->tensors()) {
    if (!spec.is_output()) continue;
    const TensorToWrite tensor = to_write(spec.name, spec, expected.outputs.at(spec.name).values);
    outputs[spec.name.c_str()] =
        nb::make_tuple(tensor.dtype, tensor.shape, nb::bytearray(tensor.bytes.data(), tensor.bytes.size()));
  }
  return outputs;
}

std::tuple<bool, std::string, Strings> verify_call(const Metadata& options, const StoredByName& tensors,
                                                   const std::string& backend) {
  const Dump dump = call_of(options, tensors, true);
  const nb::gil_scoped_release no_gil;
  const Verification found = verify(dump, gpu_reciprocals(backend));
  Strings warnings;
  for (const std::string& part : found.not_compared) warnings.push_back("not compared: " + part);
  for (const std::string& caveat : found.caveats) warnings.push_back("the pass rests on " + caveat);
  return {found.passed, found.text(shape_text_of(dump.options)), warnings};
}

void save(const std::filesystem::path& path, Metadata options, const StoredByName& tensors) {
  const Dump dump = read_call(SafetensorsFile({}, views_of(tensors)), options, false);
  // The dump must not need the dialect's file.
  if (const std::string key(kDialect.key); options.contains(key)) options[key] = dump.options[key];
  options["fp4check"] = kDumpFormat;
  write_safetensors(path, options, views_of(tensors));
}

std::tuple<std::string, std::string> audit_checkpoint(const std::filesystem::path& path,
                                                      const std::optional<std::filesystem::path>& original,
                                                      const std::optional<std::filesystem::path>& out) {
  const nb::gil_scoped_release no_gil;
  const std::filesystem::path against = original.value_or("");
  if (path.empty() || (original && against.empty())) reject("a path is empty");
  if (out && (checkpoint::lies_within(*out, path) || checkpoint::lies_within(*out, against)))
    reject("{} lies within a checkpoint, which is never written to", out->string());
  const checkpoint::Audit audit = checkpoint::audit(path, against);
  const std::string json = as_json(audit);
  if (out) checkpoint::write_audit(json, *out);
  return {as_text(audit), json};
}

// `load` gives a plugin's entries, or None if it is a shared library.
template <auto kProgram>
int with_callables(const std::vector<std::filesystem::path>& arguments, const std::filesystem::path& cases,
                   const nb::callable& load, const nb::callable& load_producers) {
  Callables callables;
  const auto load_any = [&](const std::filesystem::path& path) {
    const nb::gil_scoped_acquire gil;
    try {
      // Importing a file runs it.
      nb::object entries;
      std::exception_ptr error;
      load_guarded(path, "loading it", [&] {
        try {
          entries = load(path);
        } catch (const nb::python_error&) {
          error = std::current_exception();
        }
      });
      if (error) std::rethrow_exception(error);
      if (!entries.is_none())
        return in_context(path.string(), [&] { return callables.kernels_of(entries, path.parent_path()); });
    } catch (const nb::python_error& error) {
      reject("{}: {}", path.string(), nb::str(error.value()).c_str());
    }
    return load_plugin(path);
  };
  const auto add_ops = [&](const std::filesystem::path& path) {
    const nb::gil_scoped_acquire gil;
    try {
      load_producers(path);
    } catch (const nb::python_error& error) {
      reject("{}: {}", path.string(), nb::str(error.value()).c_str());
    }
  };
  const nb::gil_scoped_release no_gil;
  const std::shared_ptr<void> flush(nullptr,
                                    [](void* /*nothing*/) { static_cast<void>(std::fflush(nullptr)); });
  return static_cast<int>(kProgram({arguments.begin(), arguments.end()}, {cases, load_any, add_ops}));
}

class Suite {
 public:
  using Path = std::filesystem::path;

  Suite(const Path& own_cases, const std::string& tier, const std::optional<Path>& cases,
        const std::optional<Path>& waivers, std::uint64_t seed, int device, const Path& out,
        const std::string& backend, const Path& plugin, const nb::object& entry)
      : cases_({.selection = {.own_folder = own_cases, .tier = tier, .cases = cases.value_or(Path())},
                .plugin = plugin,
                .load_plugin =
                    [&](const Path& path) {
                      return callables_.kernels_of(nb::make_tuple(entry), path.parent_path());
                    },
                .waivers = waivers.value_or(Path()),
                .plan = {.backend = backend, .device = device, .seed = seed, .out = out},
                .command_line = {"fp4check"}}) {}

  [[nodiscard]] Strings ids() const { return cases_.ids(); }

  std::tuple<std::string, std::string> run(const std::string& id) {
    const nb::gil_scoped_release no_gil;
    const auto [status, text] = cases_.run(id);
    return {name_of(status), text};
  }

 private:
  Callables callables_;
  SingleCases cases_;
};

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetString(error.status() == Exit::bad_input ? PyExc_ValueError : PyExc_RuntimeError,
                    printable(error.what()).c_str());
  }
}

}  // namespace
}  // namespace fp4check::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param,readability-identifier-naming)
  using namespace fp4check;
  nb::register_exception_translator(python::translate);
  module.attr("version") = kVersion;
  module.def("golden", python::golden);
  module.def("verify", python::verify_call);
  module.def("save", python::save);
  module.def("add_producer", python::add_producer);
  using Path = std::filesystem::path;
  using nanobind::arg;
  module.def("audit", python::audit_checkpoint, arg(), arg().none(), arg().none());
  nanobind::class_<python::Suite>(module, "Suite")
      .def(nanobind::init<Path, std::string, std::optional<Path>, std::optional<Path>, std::uint64_t, int,
                          Path, std::string, Path, nanobind::object>(),
           arg(), arg(), arg().none(), arg().none(), arg(), arg(), arg(), arg(), arg(), arg())
      .def("ids", &python::Suite::ids)
      .def("run", &python::Suite::run);
  module.def("exit_at_once", exit_at_once);
  module.def("dispatch", python::with_callables<dispatch>);
  module.def("run_program", python::with_callables<run_program>);
}
