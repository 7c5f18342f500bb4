// What holds for the dumps of every op, present and future.
#include <set>

#include "cases/case.hpp"
#include "dumps/verification.hpp"
#include "harness/support/calls.hpp"
#include "harness/support/dump_builder.hpp"
#include "harness/support/program.hpp"
#include "op/shared_options.hpp"
#include "util/errors.hpp"

namespace fp4check::test {
namespace {

Options options_or_none(const Op& op, const Options::Values& settings) {
  return options_of(op, settings).value_or(Options());
}

class DumpsOfEveryOp : public ProgramTest {
 protected:
  static Options::Values small_call(const Op& op) {
    Options::Values settings{{"shape", dimension_names(op.options()).size() == 2 ? "96x64" : "96x32x96"}};
    if (find_spec(op.options(), "groups") != nullptr) settings["groups"] = "3";
    return settings;
  }

  // Each layout and orientation, alone and with each option that brings tensors of its own.
  static std::vector<Options> variants_of(const Op& op) {
    const Options::Values extras[] = {{},
                                      {{"split", "equal"}},
                                      {{"grouped_along", "k"}},
                                      {{"direction", "backward"}},
                                      {{"global_source", "calibrated"}},
                                      {{"dtype", "nvfp4"}},
                                      {{"source_layout", "128x4"}},
                                      {{"alpha", "given"}, {"bias", "given"}},
                                      {{"beta", "given"}},
                                      {{"a_type", "bf16"}},
                                      {{"stochastic", "te"}, {"random_bits", "philox"}}};
    std::vector<Options> variants;
    for (const std::string layout : {"", "128x4", "8x4"}) {
      for (const std::string orientation : {"", "columnwise", "both"}) {
        for (Options::Values settings : extras) {
          if (!layout.empty()) settings["scale_layout"] = layout;
          if (!orientation.empty()) settings["orientation"] = orientation;
          settings.merge(small_call(op));
          const auto is_allowed = [&](const auto& setting) {
            const OptionSpec* spec = find_spec(op.options(), setting.first);
            return spec != nullptr && spec->try_parse(setting.second);
          };
          try {
            if (std::ranges::all_of(settings, is_allowed)) variants.push_back(options_or_none(op, settings));
          } catch (const Error&) {
            continue;  // The op refuses that combination.
          }
        }
      }
    }
    return variants;
  }

  [[nodiscard]] DumpBuilder saved(const Dump& call) const {
    write_dump(path("whole"), call);
    return DumpBuilder::of(SafetensorsFile(path("whole")));
  }

  // The message of the error, which must be one of bad input.
  static std::string refusal_of(const DumpBuilder& dump) try {
    return verify(read_call(SafetensorsFile(dump.metadata, dump.views()), {}, true), {}).passed ? "it passes"
                                                                                                : "it fails";
  } catch (const Error& error) {
    return error.status() == Exit::bad_input ? error.what() : "another status";
  }

  // Without its last row, or else its last value. Spare room goes first.
  static void cut_short(DumpBuilder::Entry& tensor, bool has_spare_room, bool by_a_row) {
    const std::size_t item = tensor.bytes.size() /
                             (tensor.shape.size() == 1 ? tensor.shape[0] : tensor.shape[0] * tensor.shape[1]);
    while (has_spare_room && tensor.bytes.back() == 0) tensor.bytes.pop_back();
    if (has_spare_room || !by_a_row) tensor.shape = {static_cast<std::int64_t>(tensor.bytes.size() / item)};
    tensor.bytes.resize(tensor.bytes.size() / tensor.shape[0] * (tensor.shape[0] - 1));
    --tensor.shape[0];
  }
};

TEST_F(DumpsOfEveryOp, ATensorThatIsCutShortIsNamed) {
  for (const auto& op : all_ops()) {
    const std::vector<Options> variants = variants_of(*op);
    EXPECT_FALSE(variants.empty()) << op->name();
    for (const Options& options : variants) {
      SCOPED_TRACE(op->name() + " " + changes_from(Options(op->options()), options.all()));
      Dump call = right_call(*op, options);
      const ProblemPointer problem = op->with(options);
      for (const auto& [name, roles] : problem->input_roles(call.inputs)) {
        for (std::size_t i = 0; i < roles.size(); ++i) {
          if (roles[i] == Role::untouched) call.inputs.at(name).set_bits(static_cast<std::int64_t>(i), 0);
        }
      }
      const DumpBuilder whole = saved(call);
      ASSERT_EQ(refusal_of(whole), "it passes");
      const TensorSpecs specs = problem->tensors();
      for (const auto& [name, tensor] : whole.tensors) {
        const TensorSpec* spec = find_tensor(specs, name);
        for (const bool by_a_row : {false, true}) {
          // A call's only matrix, with a row less, is that of another right call.
          if (by_a_row && std::ranges::count(specs, Form::vector, &TensorSpec::form) + 1 == std::ssize(specs))
            continue;
          DumpBuilder cut = whole;
          cut_short(cut.tensors[name], spec != nullptr && spec->has_spare_room, by_a_row);
          EXPECT_THAT(refusal_of(cut), HasSubstr("'" + name + "'")) << name;
        }
      }
    }
  }
}

TEST_F(DumpsOfEveryOp, TheProgramRefusesShortTilesOfAnActivation) {
  const Op& op = op_named("swiglu_quantize");
  const Options::Values settings{{"shape", "96x64"}, {"groups", "3"}, {"scale_layout", "128x4"}};
  DumpBuilder dump = saved(right_call(op, options_or_none(op, settings)));
  dump.set("scales", "U8", {1535}, Bytes(1535));
  dump.save(path("short"));
  expect_rejected("verify short", {"'scales' has 1535 bytes, but the tiles of its groups take 1536"});
}

TEST_F(DumpsOfEveryOp, AnOptionThatTheOpDoesNotHaveIsRefusedUnlessItChangesNothing) {
  const Strings settings[] = {
      {"dialect", "te", "vllm"},       {"rht", "off", "on"}, {"scale_type", "e4m3", "ue5m3"},
      {"accumulate", "any", "hopper"}, {"groups", "1", "4"}, {"ranks", "1", "2"}};
  std::set<std::string> refused;
  for (const auto& op : all_ops()) {
    const DumpBuilder whole = saved(right_call(*op, options_or_none(*op, small_call(*op))));
    for (const Strings& setting : settings) {
      if (find_spec(op->options(), setting[0]) != nullptr) continue;
      DumpBuilder dump = whole;
      dump.metadata[setting[0]] = setting[1];
      EXPECT_EQ(refusal_of(dump), "it passes") << op->name();
      dump.metadata[setting[0]] = setting[2];
      EXPECT_THAT(refusal_of(dump), HasSubstr(op->name() + " has no option " + setting[0]));
      refused.insert(op->name() + " " + setting[0]);
    }
  }
  EXPECT_TRUE(refused.contains("amax dialect"));
}

TEST_F(DumpsOfEveryOp, AMisspeltDialectIsRefusedWhereThereIsNone) {
  const Op& op = op_named("amax");
  for (const auto& [key, value] : Options::Values{{"dialect", "vlm"}, {"dialet", "vllm"}}) {
    DumpBuilder dump = saved(right_call(op, options_or_none(op, small_call(op))));
    dump.metadata[key] = value;
    EXPECT_THAT(refusal_of(dump), HasSubstr("amax has no option " + key));
  }
}

TEST_F(DumpsOfEveryOp, OneOpsDumpIsTheInputOfAnother) {
  const Op& op = op_named("quantize");
  const Options::Values settings{{"shape", "96x64"}, {"scale_layout", "128x4"}, {"padding", "unspecified"}};
  saved(right_call(op, options_or_none(op, settings))).save(path("first"));
  for (const std::string next : {"dequantize", "amax"}) {
    EXPECT_EQ(fp4check("golden first second --op " + next).status, 0) << next;
    EXPECT_EQ(fp4check("verify second").status, 0) << next;
  }
}

TEST_F(DumpsOfEveryOp, EveryInputPatternWorksWithSeveralGroups) {
  std::set<std::string> made;
  for (const auto& op : all_ops()) {
    const OptionSpec* input = find_spec(op->options(), "input");
    for (const std::string& pattern : input != nullptr ? input->values : Strings{}) {
      if (pattern == kCheckpointInput || pattern == kLiteralInput) continue;
      Options::Values settings = small_call(*op);
      settings["input"] = pattern;
      try {
        EXPECT_FALSE(right_call(*op, options_or_none(*op, settings)).outputs.empty());
        made.insert(op->name() + " " + pattern);
      } catch (const Error& error) {
        EXPECT_NE(error.status(), Exit::internal_error) << op->name() << " " << pattern;
      }
    }
  }
  EXPECT_TRUE(made.contains("grouped_dequantize normal"));
}

}  // namespace
}  // namespace fp4check::test
