// verify and golden.
#include "harness/support/dump_builder.hpp"
#include "harness/support/program.hpp"

namespace fp4check::test {
namespace {

using Change = std::function<void(DumpBuilder&)>;

class Dumps : public ProgramTest {
 protected:
  void save(const Change& change, const std::string& name = "d.safetensors") const {
    DumpBuilder dump = quantize_dump();
    change(dump);
    dump.save(path(name));
  }

  void expect_status(const Change& change, int status, const std::string& words) const {
    save(change);
    expect_rejected("verify d.safetensors", {"d.safetensors", words}, status);
  }

  [[nodiscard]] Bytes stored(const std::string& file_name, const std::string& tensor) const {
    const SafetensorsFile file(path(file_name));
    return file.read(file.tensors().at(tensor));
  }
};

void unchanged(DumpBuilder& /*dump*/) {}

void into_groups(DumpBuilder& dump, const std::vector<std::int32_t>& offsets) {
  dump.metadata["op"] = "grouped_quantize";
  dump.set("offsets", "I32", {std::ssize(offsets)}, offsets);
}

TEST_F(Dumps, EveryWayOfSavingGivesTheSameVerdict) {
  const Change forms[] = {
      unchanged,
      [](DumpBuilder& d) { d.set("data", "F4", {2, 16}, d.tensors["data"].bytes); },
      [](DumpBuilder& d) { d.tensors["scales"].dtype = "F8_E4M3"; },
      [](DumpBuilder& d) { d.tensors["global"].shape = {}; },
      [](DumpBuilder& d) { d.tensors["x"].shape = {2, 1, 16}, d.tensors["data"].shape = {2, 1, 8}; },
      [](DumpBuilder& d) { d.set("scales", "U8", {3, 2}, Bytes{0x7E, 0x7F, 0x38, 0xFF, 1, 2}); },
      [](DumpBuilder& d) {
        d.set("step", "I64", {}, std::vector<std::int64_t>{7}), d.metadata["author"] = "a test";
      },
      [](DumpBuilder& d) { d.metadata["op"] = " Quantize", d.metadata["scale_type"] = "E4M3 "; }};
  for (const Change& form : forms) {
    expect_status(form, 0, "compared: data, global, scales");
    expect_status([&](DumpBuilder& d) { form(d), d.tensors["data"].bytes[8] = 0xF5; }, 1,
                  "x = 2.5 (0x40200000), scale = 1 (0x38): expected 2 (code 4), got 3 (code 5)");
  }
}

TEST_F(Dumps, EachOutputIsCompared) {
  expect_status([](DumpBuilder& d) { d.tensors["scales"].bytes[1] = 0x39; }, 1,
                "scales: 1 of 2 elements differ");
  expect_status([](DumpBuilder& d) { d.tensors["global"].bytes[0] = 1; }, 1,
                "global: 1 of 1 elements differ");
  expect_status([](DumpBuilder& d) { d.tensors["data"].bytes[1] = 0x08; }, 1, "got -0 (code 8)");
}

TEST_F(Dumps, TiledPaddingMustBeZeroUnlessItIsUnspecified) {
  const auto tiled = [](DumpBuilder& d) {
    Bytes tile(512);
    tile[0] = 0x7E;
    tile[16] = 0x38;
    tile[511] = 1;
    d.set("scales", "U8", {512}, tile);
    d.metadata["scale_layout"] = "128x4";
  };
  expect_status(tiled, 1, "first at padding");
  expect_status([&](DumpBuilder& d) { tiled(d), d.metadata["padding"] = "unspecified"; }, 0, "PASS");
}

TEST_F(Dumps, IgnoredTensorsAndUnconfirmedRulesAreNamed) {
  expect_status([](DumpBuilder& d) { d.set("step", "U8", {1}, Bytes{1}); }, 0, "ignored: step");
  ASSERT_EQ(fp4check("golden d.safetensors unscaled --global-scope none").status, 0);
  EXPECT_THAT(fp4check("verify unscaled").output, HasSubstr("no global scale [read]"));
}

TEST_F(Dumps, InconsistentOnesNameTheCause) {
  expect_status([](DumpBuilder& d) { d.tensors.erase("scales"); }, 2, "'scales' is missing");
  expect_status([](DumpBuilder& d) { d.tensors.erase("global"); }, 2, "'global' is missing");
  expect_status([](DumpBuilder& d) { d.tensors["data_T"] = d.tensors["data"]; }, 2, "did you mean 'data_t'");
  expect_status([](DumpBuilder& d) { d.rename("scales", "Scales"); }, 2, "did you mean 'scales'");
  expect_status([](DumpBuilder& d) { d.tensors["data"].shape = {8, 2}; }, 2, "'data' is U8 [8, 2]");
  expect_status([](DumpBuilder& d) { d.tensors["x"].shape = {4, 8}; }, 2, "not a multiple of 16");
  expect_status([](DumpBuilder& d) { d.tensors["x"].shape = {3, 16}; }, 2, "takes 192 bytes");
  expect_status([](DumpBuilder& d) { d.tensors["x"].dtype = "I32"; }, 2, "must be BF16 or F16 or F32");
  expect_status([](DumpBuilder& d) { d.metadata["global_scope"] = "none"; }, 2, "'global'");
  expect_status([](DumpBuilder& d) { d.metadata["scale-type"] = "ue5m3"; }, 2, "did you mean 'scale_type'");
  expect_status([](DumpBuilder& d) { d.metadata["scale_type"] = "e5m2"; }, 2, "unknown scale_type");
  expect_status([](DumpBuilder& d) { d.metadata["fp4check"] = "2"; }, 2, "format '2'");
  expect_status([](DumpBuilder& d) { d.metadata.erase("op"); }, 2, "no 'op'");
}

TEST_F(Dumps, ATruncatedOneIsRefusedAtEveryLength) {
  save(unchanged);
  const std::string whole = read("d.safetensors");
  for (const std::size_t length : {std::size_t{0}, std::size_t{7}, std::size_t{40}, whole.size() - 1}) {
    write("cut.safetensors", whole.substr(0, length));
    expect_rejected("verify cut.safetensors", {"cut.safetensors", "truncated"});
  }
  expect_rejected("verify absent.safetensors", {"absent.safetensors", "No such file"});
}

TEST_F(Dumps, AnUnreadableOneOutranksAFailingOne) {
  save(unchanged, "good");
  save([](DumpBuilder& d) { d.tensors["data"].bytes[0] = 0x17; }, "bad");
  EXPECT_EQ(fp4check("verify good bad").status, 1);
  const Ended ended = fp4check("verify --json absent bad good 2>/dev/null");
  EXPECT_EQ(ended.status, 2);
  const auto line = [](const std::string& file, const std::string& status, const std::string& mismatches) {
    return AllOf(HasSubstr(R"("file":")" + file + '"'), HasSubstr(R"("status":")" + status + '"'),
                 HasSubstr(R"("mismatches":)" + mismatches + ','), HasSubstr(R"("causes":[)"));
  };
  EXPECT_THAT(split(ended.output, "\n"),
              ::testing::ElementsAre(line("absent", "error", "0"), line("bad", "fail", "2"),
                                     AllOf(line("good", "pass", "0"), HasSubstr(R"("causes":[])"))));
}

TEST_F(Dumps, GroupsAreCheckedUpToTheLastOffset) {
  expect_status([](DumpBuilder& d) { into_groups(d, {0, 2}); }, 0, "PASS");
  expect_status([](DumpBuilder& d) { into_groups(d, {0, 1}), d.tensors["data"].bytes[8] = 0; }, 0, "PASS");
  expect_status(
      [](DumpBuilder& d) {
        into_groups(d, {0, 0, 2}), d.set("global", "F32", {2}, std::vector{0.0F, 2688.0F});
      },
      0, "PASS");
  expect_status(
      [](DumpBuilder& d) {
        into_groups(d, {0, 1, 2}), d.set("global", "F32", {2}, std::vector{2688.0F, 2688.0F});
      },
      1, "group 1");
  expect_status([](DumpBuilder& d) { into_groups(d, {0, 2, 1}); }, 2, "they decrease");
  expect_status([](DumpBuilder& d) { into_groups(d, {0, 3}); }, 2, "pass the end");
  expect_status(
      [](DumpBuilder& d) { into_groups(d, {0, 1, 2}), d.set("last_dims", "I32", {2}, std::vector{16, 32}); },
      2, "different last dimensions");
}

TEST_F(Dumps, GoldenFillsInOutputsAndKeepsExtras) {
  save(
      [](DumpBuilder& d) { d = {{{"note", "kept"}}, {{"x", d.tensors["x"]}, {"extra", {"U8", {1}, {9}}}}}; });
  expect_rejected("golden d.safetensors out", {"no 'op'"});
  EXPECT_FALSE(std::filesystem::exists(path("out")));
  ASSERT_EQ(fp4check("golden d.safetensors out --op quantize").status, 0);
  for (const auto& [name, entry] : quantize_dump().tensors)
    EXPECT_EQ(stored("out", name), entry.bytes) << name;
  EXPECT_EQ(stored("out", "extra"), Bytes{9});
  EXPECT_EQ(SafetensorsFile(path("out")).metadata().at("note"), "kept");
}

TEST_F(Dumps, GoldenFlagsOverrideOptionsInPlace) {
  save(unchanged, "d");
  ASSERT_EQ(fp4check("golden d d --scale-type UE5M3 --scale_layout 8x4 --global-scope none").status, 0);
  EXPECT_EQ(stored("d", "scales").size(), 32);
  EXPECT_EQ(stored("d", "scales")[4], 0x78);
  EXPECT_EQ(fp4check("verify d").status, 0);
  const std::string before = read("d");
  expect_rejected("golden d d --dtype bf16", {"'x' is F32"});
  EXPECT_EQ(read("d"), before);
}

TEST_F(Dumps, GoldenDequantizesToTheTypeAskedFor) {
  save([](DumpBuilder& d) { d.tensors.erase("x"), d.metadata["op"] = "dequantize"; }, "d");
  ASSERT_EQ(fp4check("golden d out --dtype f32").status, 0);
  const std::vector<float> y = Tensor(FP4CHECK_F32, 2, 16, stored("out", "y")).floats();
  EXPECT_THAT((std::vector{y[0], y[1], y[16], y[17]}), ::testing::ElementsAre(224, 2688, 2, -6));
}

}  // namespace
}  // namespace fp4check::test
