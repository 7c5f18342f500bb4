// A plugin of quantizers that each wrap ours and break one rule, to test the harness with.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <string>
#include <vector>

#include "device/plugin/kernels.hpp"
#include "harness/plugins/mischief.hpp"

namespace fp4check::test {
namespace {

constexpr Mischief kHostMischief{
    [](void* /*stream*/, void* address, std::uint8_t value) {
      *static_cast<volatile std::uint8_t*>(address) = value;
    },
    [](void* /*stream*/, const void* address) {
      [[maybe_unused]] const std::uint8_t value = *static_cast<const volatile std::uint8_t*>(address);
    },
    [](void* /*stream*/, void* to, const void* from) {
      *static_cast<std::uint8_t*>(to) |= *static_cast<const std::uint8_t*>(from);
    },
    [](void* /*stream*/, void* to, const void* from, std::int64_t bytes) { memcpy(to, from, bytes); },
    [](void* /*stream*/) { sleep(kStallSeconds); },
    [](void* /*stream*/) {}};

// A call whose tensors can be changed before our kernel sees them.
class Scene {
 public:
  Scene(const fp4check_call& original, const fp4check_kernel& ours, const Mischief& of_backend)
      : call(original), mischief(of_backend), ours_(ours) {
    for (std::size_t i = 0; i < call.tensor_count; ++i)
      pointers_.push_back(&tensors_.emplace_back(*call.tensors[i]));
    call.tensors = pointers_.data();
    call.context = ours.context;
  }

  fp4check_tensor& operator[](std::string_view name) {
    return *std::ranges::find(tensors_, name, &fp4check_tensor::name);
  }
  char* start(std::string_view name) { return static_cast<char*>((*this)[name].data); }
  std::int64_t bytes(std::string_view name) {
    const fp4check_tensor& t = (*this)[name];
    return ((t.rows - 1) * t.row_stride + t.cols) * (t.dtype == FP4CHECK_BF16 ? 2 : 1);
  }
  char* end(std::string_view name) { return start(name) + bytes(name); }
  void quantize() { status = ours_.launch(&call); }
  // The faults that end a worker strike only here, so that tests can see the run go on.
  bool is_unlucky() { return (*this)["x"].rows == 13; }

  fp4check_call call;
  const Mischief& mischief;
  fp4check_status status = FP4CHECK_OK;

 private:
  const fp4check_kernel& ours_;
  std::deque<fp4check_tensor> tensors_;
  std::vector<const fp4check_tensor*> pointers_;
};

struct Fault {
  const char* name;
  void (*before)(Scene&) = nullptr;
  void (*after)(Scene&) = nullptr;
  const char* claims = "";
};

const Fault kFaults[] = {
    {"clean"},
    {"narrow", nullptr, nullptr, "rows_multiple=4 rows_max=40 tile=8x32"},
    {"wrong_byte", nullptr, [](Scene& s) { s.mischief.write(s.call.stream, s.start("data") + 1, 0x88); }},
    {"writes_past_the_end", nullptr, [](Scene& s) { s.mischief.write(s.call.stream, s.end("data"), 0x11); }},
    {"writes_before_the_start", nullptr,
     [](Scene& s) { s.mischief.write(s.call.stream, s.start("scales") - 1, 0x11); }},
    {"writes_between_rows", nullptr,
     [](Scene& s) { s.mischief.write(s.call.stream, s.start("data") + s["data"].cols, 0x11); }},
    {"overruns_workspace", nullptr,
     [](Scene& s) {
       s.mischief.write(s.call.stream, static_cast<char*>(s.call.workspace) + s.call.workspace_bytes, 0x11);
     }},
    {"changes_its_input", nullptr, [](Scene& s) { s.mischief.write(s.call.stream, s.start("x") + 1, 0x11); }},
    {"reads_past_the_end", [](Scene& s) { s.mischief.read(s.call.stream, s.end("x")); }},
    {"reads_before_the_start", [](Scene& s) { s.mischief.read(s.call.stream, s.start("x") - 1); }},
    {"leaves_a_row_unwritten", [](Scene& s) { s["x"].rows = s["data"].rows -= 1; }},
    {"trusts_the_workspace", nullptr,
     [](Scene& s) { s.mischief.merge(s.call.stream, s.start("data"), s.call.workspace); }},
    {"needs_more_alignment", nullptr,
     [](Scene& s) {
       if (reinterpret_cast<std::uintptr_t>(s.start("x")) % 32 != 0)
         s.mischief.write(s.call.stream, s.start("scales"), 0x7F);
     }},
    {"repacks", [](Scene& s) { s["x"].data = s.call.prepared; }, nullptr, "prepares=x"},
    {"ignores_its_repack", nullptr, nullptr, "prepares=x"},
    {"default_stream", [](Scene& s) { s.call.stream = nullptr; }},
    {"synchronizes", [](Scene& s) { s.mischief.wait(s.call.stream); }},
    {"refuses", nullptr,
     [](Scene& s) { s.status = fp4check_say(&s.call, FP4CHECK_UNSUPPORTED, "not <today> \x1b[2J"); }},
    {"unavailable"},
    {"crashes",
     [](Scene& s) { s.mischief.write(s.call.stream, s.is_unlucky() ? nullptr : s.start("data"), 1); }},
    {"always_crashes", [](Scene& s) { s.mischief.write(s.call.stream, nullptr, 1); }},
    {"hangs", [](Scene& s) { s.is_unlucky() ? s.mischief.stall(s.call.stream) : void(); }},
    {"exits", [](Scene& s) { s.is_unlucky() ? std::_Exit(0) : void(); }},
};

struct Broken {
  const Fault* fault;
  fp4check_kernel ours;
  const Mischief* mischief;
  std::string claims;
};

const Broken& broken_of(const fp4check_call* call) { return *static_cast<const Broken*>(call->context); }

Scene scene_of(const fp4check_call* call) { return {*call, broken_of(call).ours, *broken_of(call).mischief}; }

fp4check_status launch(const fp4check_call* call) {
  const Fault& fault = *broken_of(call).fault;
  Scene scene = scene_of(call);
  if (fault.before != nullptr) fault.before(scene);
  scene.quantize();
  if (fault.after != nullptr) fault.after(scene);
  return scene.status;
}

fp4check_status create(const fp4check_call* call, void** /*state*/) {
  const bool unavailable = std::string_view(broken_of(call).fault->name) == "unavailable";
  return unavailable ? fp4check_say(call, FP4CHECK_UNSUPPORTED, "it needs a newer GPU") : FP4CHECK_OK;
}

fp4check_status repack(const fp4check_call* call) {
  Scene scene = scene_of(call);
  scene.mischief.copy(call->stream, call->prepared, scene.start("x"), scene.bytes("x"));
  return FP4CHECK_OK;
}

void add_broken_kernels(const fp4check_kernel& ours, std::vector<fp4check_kernel>& kernels) {
  static std::deque<Broken> contexts;
  const Mischief* mischief = &kHostMischief;
#ifdef FP4CHECK_HAVE_CUDA
  if (ours.backend == FP4CHECK_CUDA) mischief = &gpu_mischief();
#endif
  for (const Fault& fault : kFaults) {
    const Broken& broken = contexts.emplace_back(
        Broken{&fault, ours, mischief, std::string("strides=compact,padded ") + fault.claims});
    kernels.push_back(
        {.size = sizeof(fp4check_kernel),
         .name = fault.name,
         .op = "quantize",
         .claims = broken.claims.c_str(),
         .launch = launch,
         .backend = ours.backend,
         .context = &broken,
         .create = create,
         .workspace_bytes = [](const fp4check_call* /*call*/) -> std::size_t { return 100; },
         .prepared_bytes = [](const fp4check_call* call) -> std::size_t { return scene_of(call).bytes("x"); },
         .prepare = std::string_view(fault.claims).starts_with("prepares") ? repack : nullptr});
  }
}

}  // namespace
}  // namespace fp4check::test

const fp4check_plugin* fp4check_get_plugin() {
  static std::vector<fp4check_kernel> kernels;
  const fp4check_plugin& production = fp4check::device::production_plugin();
  for (std::size_t i = 0; i < production.kernel_count; ++i) {
    const fp4check_kernel& ours = production.kernels[i];
    if (std::string_view(ours.op) == "quantize" && std::string_view(ours.tactics) == "aligned") {
      fp4check::test::add_broken_kernels(ours, kernels);
    }
  }
  static const fp4check_plugin plugin{sizeof plugin, FP4CHECK_ABI_VERSION, kernels.data(), kernels.size()};
  return &plugin;
}
