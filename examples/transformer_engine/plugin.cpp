// TransformerEngine's amax, and its NVFP4 and MXFP8 quantize and dequantize, through its public C API.
#include <cuda_runtime_api.h>
#include <fp4check/plugin.h>
#include <transformer_engine/cast.h>
#include <transformer_engine/hadamard_transform.h>
#include <transformer_engine/recipe.h>

#include <bit>
#include <cstdint>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

using transformer_engine::DType;
using transformer_engine::TensorWrapper;
using Shape = std::vector<size_t>;

bool is(const fp4check_call* call, const char* key, std::string_view value) {
  return fp4check_find_option(call, key) == value;
}

cudaStream_t stream_of(const fp4check_call* call) { return static_cast<cudaStream_t>(call->stream); }

TensorWrapper floats(const fp4check_call* call, const char* name) {
  const fp4check_tensor* tensor = fp4check_find_tensor(call, name);
  const DType dtype = tensor->dtype == FP4CHECK_BF16  ? DType::kBFloat16
                      : tensor->dtype == FP4CHECK_F16 ? DType::kFloat16
                                                      : DType::kFloat32;
  return {tensor->data, Shape{static_cast<size_t>(tensor->rows), static_cast<size_t>(tensor->cols)}, dtype};
}

// UE5M3, and tensors without an amax, came with TE 2.21.
template <class Types = DType>
constexpr std::optional<Types> ue5m3() {
  if constexpr (requires { Types::kFloat8UE5M3; }) return Types::kFloat8UE5M3;
  return std::nullopt;
}

// The rowwise or the columnwise half of a quantized tensor. `suffix` is that of the latter's names.
void set_half(const fp4check_call* call, const std::string& suffix, bool is_calibrated,
              TensorWrapper& tensor) {
  const fp4check_tensor* data = fp4check_find_tensor(call, ("data" + suffix).c_str());
  if (data == nullptr) return;
  const size_t rows = data->rows;
  const size_t blocks = data->cols / 8;
  const bool is_rowwise = suffix.empty();
  tensor.set_parameter(is_rowwise ? kNVTERowwiseData : kNVTEColumnwiseData, data->data, DType::kFloat4E2M1,
                       Shape{rows, blocks * 16});
  tensor.set_parameter(is_rowwise ? kNVTERowwiseScaleInv : kNVTEColumnwiseScaleInv,
                       fp4check_find_data(call, ("scales" + suffix).c_str()),
                       is(call, "scale_type", "e4m3") ? DType::kFloat8E4M3 : ue5m3().value_or(DType::kByte),
                       Shape{(rows + 127) / 128 * 128, (blocks + 3) / 4 * 4});
  const fp4check_tensor* amax =
      fp4check_find_tensor(call, ((is_calibrated ? "global_in" : "global") + suffix).c_str());
  if (amax == nullptr && is_calibrated) amax = fp4check_find_tensor(call, "global_in");
  if (amax != nullptr)
    tensor.set_parameter(is_rowwise ? kNVTEAmax : kNVTEColumnwiseAmax, amax->data, DType::kFloat32,
                         Shape{static_cast<size_t>(amax->cols)});
}

TensorWrapper nvfp4(const fp4check_call* call) {
  TensorWrapper tensor(NVTE_NVFP4_1D_SCALING);
  for (const char* suffix : {"", "_t"})
    set_half(call, suffix, is(call, "global_source", "calibrated"), tensor);
  tensor.set_with_gemm_swizzled_scales(is(call, "scale_layout", "128x4"));
  tensor.set_row_scaled_nvfp4(is(call, "global_scope", "row"));
  if (is(call, "scale_max", "256")) tensor.set_nvfp4_e4m3_max(256);
  return tensor;
}

// Only the rowwise half: TE does not transpose the columnwise one.
TensorWrapper mxfp8(const fp4check_call* call) {
  const fp4check_tensor* data = fp4check_find_tensor(call, "data");
  const size_t rows = data->rows;
  const size_t cols = data->cols;
  TensorWrapper tensor(NVTE_MXFP8_1D_SCALING);
  tensor.set_rowwise_data(data->data,
                          is(call, "format", "mxfp8-e4m3") ? DType::kFloat8E4M3 : DType::kFloat8E5M2,
                          Shape{rows, cols});
  tensor.set_rowwise_scale_inv(fp4check_find_data(call, "scales"), DType::kFloat8E8M0,
                               Shape{(rows + 127) / 128 * 128, (cols + 127) / 128 * 4});
  tensor.set_with_gemm_swizzled_scales(is(call, "scale_layout", "128x4"));
  return tensor;
}

// What TE's PyTorch quantizer keeps on the device.
constexpr int kHadamardSigns = 0xD7E8;
struct Constants {
  std::uint16_t hadamard[16][16];  // BF16
  std::int64_t random_state[2];
};

Constants* constants() {
  static Constants* const on_device = [] {
    Constants values{.random_state = {2026, 0}};
    for (unsigned i = 0; i < 16; ++i) {
      for (unsigned j = 0; j < 16; ++j)
        values.hadamard[i][j] = ((kHadamardSigns >> i) + std::popcount(i & j)) % 2 == 0 ? 0x3E80 : 0xBE80;
    }
    void* copy = nullptr;
    if (cudaMalloc(&copy, sizeof values) != cudaSuccess ||
        cudaMemcpy(copy, &values, sizeof values, cudaMemcpyDefault) != cudaSuccess ||
        cudaDeviceSynchronize() != cudaSuccess)
      throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
    return static_cast<Constants*>(copy);
  }();
  return on_device;
}

struct Recipe {
  explicit Recipe(const fp4check_call* call) {
    config.set_nvfp4_2d_quantization(is(call, "block", "16x16"));
    config.set_use_fast_math(is(call, "fast_math", "on"));
    config.set_nvfp4_4over6_err_use_fast_math(is(call, "fast_math", "on"));
    config.set_stochastic_rounding(!is(call, "stochastic", "off"));
    config.set_rng_state(random_state.data());
    if (!is(call, "four_over_six", "off"))
      config.set_nvfp4_4over6_mode(is(call, "four_over_six", "mae") ? kNVTENVFP44Over6MinMAE
                                                                    : kNVTENVFP44Over6MinMSE);
  }

  TensorWrapper random_state{constants()->random_state, Shape{2}, DType::kInt64};
  transformer_engine::QuantizationConfigWrapper config;
};

void compute_amax(const fp4check_call* call, const char* name) {
  TensorWrapper output;
  output.set_amax(fp4check_find_data(call, name), DType::kFloat32, Shape{1});
  nvte_compute_amax(floats(call, "x").data(), output.data(), stream_of(call));
}

void amax(const fp4check_call* call) { compute_amax(call, "global"); }

void quantize(const fp4check_call* call) {
  // nvte_quantize_v2 finds each row's amax itself, but expects a tensor's from the caller.
  if (is(call, "global_source", "computed") && is(call, "global_scope", "tensor")) {
    for (const char* name : {"global", "global_t"}) {
      if (fp4check_find_tensor(call, name) != nullptr) compute_amax(call, name);
    }
  }
  nvte_quantize_v2(floats(call, "x").data(), nvfp4(call).data(), Recipe(call).config, stream_of(call));
}

void quantize_with_hadamard(const fp4check_call* call) {
  const TensorWrapper x = floats(call, "x");
  const TensorWrapper output = nvfp4(call);
  if (is(call, "global_source", "computed"))
    nvte_hadamard_transform_amax(x.data(), output.data(), 0, kHadamardSigns, stream_of(call));
  const TensorWrapper matrix(constants()->hadamard, Shape{16, 16}, DType::kBFloat16);
  nvte_quantize_with_hadamard_transform(x.data(), output.data(), matrix.data(), Recipe(call).config,
                                        stream_of(call));
}

// TE takes the groups' sizes on the host, so this waits for them, and cannot be part of a graph.
void grouped_quantize(const fp4check_call* call) {
  const fp4check_tensor* offsets = fp4check_find_tensor(call, "offsets");
  std::vector<std::int32_t> starts(offsets->cols);
  cudaMemcpyAsync(starts.data(), offsets->data, starts.size() * sizeof starts[0], cudaMemcpyDefault,
                  stream_of(call));
  cudaStreamSynchronize(stream_of(call));
  if (starts.back() == 0) return;
  const size_t cols = fp4check_find_tensor(call, "x")->cols;
  const auto bytes = [&](const char* name) { return static_cast<char*>(fp4check_find_data(call, name)); };
  Shape sizes;
  std::vector<TensorWrapper> groups;
  std::vector<NVTETensor> outputs;
  for (size_t g = 0; g + 1 < starts.size(); ++g) {
    const size_t rows = sizes.emplace_back(starts[g + 1] - starts[g]);
    TensorWrapper& group = groups.emplace_back(NVTE_NVFP4_1D_SCALING);
    outputs.push_back(group.data());
    if (rows == 0) continue;
    group.set_rowwise_data(bytes("data") + starts[g] * cols / 2, DType::kFloat4E2M1, Shape{rows, cols});
    group.set_rowwise_scale_inv(bytes("scales") + starts[g] * cols / 16, DType::kFloat8E4M3,
                                Shape{rows, cols / 16});
    group.set_amax(bytes("global_in") + g * sizeof(float), DType::kFloat32, Shape{1});
  }
  const TensorWrapper x(bytes("x"), Shape{static_cast<size_t>(starts.back()), cols}, DType::kBFloat16);
  nvte_group_nvfp4_quantize_with_amax(x.data(), outputs.data(), sizes.data(), sizes.size(),
                                      Recipe(call).config, stream_of(call));
}

void dequantize(const fp4check_call* call) {
  nvte_dequantize(nvfp4(call).data(), floats(call, "y").data(), stream_of(call));
}

void quantize_mxfp8(const fp4check_call* call) {
  nvte_quantize(floats(call, "x").data(), mxfp8(call).data(), stream_of(call));
}

void dequantize_mxfp8(const fp4check_call* call) {
  nvte_dequantize(mxfp8(call).data(), floats(call, "y").data(), stream_of(call));
}

// Releases up to 2.21 refuse NVFP4 in nvte_group_dequantize.
#ifdef TE_HAS_GROUPED_DEQUANTIZE
// TE wants each group's rows beside the offsets, so the prepared buffer holds the offsets and then those.
size_t layout_bytes(const fp4check_call* call) {
  const fp4check_tensor* offsets = fp4check_find_tensor(call, "offsets");
  return offsets != nullptr ? 2 * offsets->cols * sizeof(std::int64_t) : 0;
}

void prepare_layout(const fp4check_call* call) {
  const fp4check_tensor* offsets = fp4check_find_tensor(call, "offsets");
  if (offsets == nullptr) return;
  std::vector<std::int64_t> layout(2 * offsets->cols);
  cudaMemcpyAsync(layout.data(), offsets->data, layout_bytes(call) / 2, cudaMemcpyDefault, stream_of(call));
  cudaStreamSynchronize(stream_of(call));
  for (std::int64_t g = 0; g + 1 < offsets->cols; ++g)
    layout[offsets->cols + g] = (layout[g + 1] - layout[g]) / fp4check_find_tensor(call, "y")->cols;
  cudaMemcpyAsync(call->prepared, layout.data(), layout_bytes(call), cudaMemcpyDefault, stream_of(call));
  cudaStreamSynchronize(stream_of(call));
}

void grouped_dequantize(const fp4check_call* call) {
  const fp4check_tensor* y = fp4check_find_tensor(call, "y");
  const size_t groups = std::stoul(fp4check_find_option(call, "groups"));
  const Shape shape{static_cast<size_t>(y->rows), static_cast<size_t>(y->cols)};
  const size_t elements = shape[0] * shape[1];
  transformer_engine::GroupedTensorWrapper input(groups, shape, NVTE_NVFP4_1D_SCALING);
  transformer_engine::GroupedTensorWrapper output(groups, shape);
  input.set_rowwise_data(fp4check_find_data(call, "data"), DType::kFloat4E2M1, Shape{elements});
  input.set_rowwise_scale_inv(fp4check_find_data(call, "scales"), DType::kFloat8E4M3, Shape{elements / 16});
  if (const fp4check_tensor* amax = fp4check_find_tensor(call, "global"))
    input.set_amax(amax->data, DType::kFloat32, Shape{static_cast<size_t>(amax->cols)});
  output.set_rowwise_data(y->data, floats(call, "y").dtype(), Shape{elements});
  for (auto* tensor : {&input, &output}) {
    if (layout_bytes(call) == 0) break;
    tensor->set_tensor_offsets(call->prepared, DType::kInt64, Shape{groups + 1});
    tensor->set_first_dims(static_cast<std::int64_t*>(call->prepared) + groups + 1, DType::kInt64,
                           Shape{groups});
  }
  nvte_group_dequantize(input.data(), output.data(), stream_of(call));
}

#endif

// TE reports errors by throwing, even from its C API.
template <void (*Op)(const fp4check_call*)>
fp4check_status launch(const fp4check_call* call) try {
  Op(call);
  return FP4CHECK_OK;
} catch (const std::exception& error) {
  return fp4check_say(call, FP4CHECK_ERROR, error.what());
}

// TE does not check: on an older GPU it launches a kernel that only reports an error.
fp4check_status needs_blackwell(const fp4check_call* call, void** /*state*/) try {
  int device = 0;
  int major = 0;
  if (cudaGetDevice(&device) != cudaSuccess ||
      cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device) != cudaSuccess) {
    return fp4check_say(call, FP4CHECK_ERROR, cudaGetErrorString(cudaGetLastError()));
  }
  if (major < 10)
    return fp4check_say(call, FP4CHECK_UNSUPPORTED, "TE's kernel needs compute capability 10.0");
  constants();  // A launch may not allocate.
  return FP4CHECK_OK;
} catch (const std::exception& error) {
  return fp4check_say(call, FP4CHECK_ERROR, error.what());
}

// TE's own callers skip empty tensors.
const std::string kAnyTensor = "dtype=bf16,f16,f32 rows_min=1 cols_min=16 ";
const std::string kScales =
    ue5m3() ? "scale_type=e4m3,ue5m3 global_scope=tensor,row,none " : "global_scope=tensor,row ";
const std::string kQuantizer = "linear_scales=padded global_source=computed,calibrated ";

const std::string kPlain =
    kAnyTensor + kScales + kQuantizer +
    "orientation=rowwise,columnwise,both block=1x16,16x16 stochastic=off,cvt_rs "
    "except=global_scope:row+global_source:calibrated,global_scope:row+orientation:columnwise,global_scope:"
    "row+orientation:both";
// Its kernels for other tensors ignore the flag.
const std::string kFastMath =
    kQuantizer +
    "fast_math=on orientation=rowwise,both rows_min=32 rows_multiple=32 cols_min=32 cols_multiple=32";
const std::string kFourOverSix =
    kAnyTensor + kQuantizer +
    "four_over_six=mae,mse fast_math=off,on scale_max=largest,256 orientation=rowwise,both block=1x16,16x16";
const std::string kHadamard =
    kQuantizer +
    "rht=on rht_sum=hopper rht_nan=propagated alignment.data=32 alignment.data_t=32 "
    "orientation=columnwise,both scale_layout=linear,128x4 stochastic=off,cvt_rs fast_math=off,on "
    "rows_min=64 rows_multiple=64 cols_min=128 cols_multiple=128";
const std::string kGrouped =
    "global_source=calibrated stochastic=off,cvt_rs outputs=allocated groups_max=64 group_rows_multiple=128 "
    "cols_min=128 cols_multiple=128";
const std::string kDequantizer = kAnyTensor + kScales +
                                 "linear_scales=padded scale_layout=linear,128x4 scale_max=largest,256 "
                                 "except=scale_type:ue5m3+scale_max:256";

const std::string kMxfp8 =
    "format=mxfp8-e4m3,mxfp8-e5m2 dtype=bf16,f16,f32 rows_min=1 cols_min=32 linear_scales=padded "
    "scale_layout=linear,128x4 ";
const std::string kMxfp8Quantizer = kMxfp8 + "scale_rule=rceil";

template <void (*Op)(const fp4check_call*)>
fp4check_kernel on_blackwell(const char* name, const char* op, const std::string& claims) {
  return {.size = sizeof(fp4check_kernel),
          .name = name,
          .op = op,
          .claims = claims.c_str(),
          .launch = launch<Op>,
          .create = needs_blackwell};
}

const fp4check_kernel kKernels[] = {
    {sizeof(fp4check_kernel), "te_amax", "amax", kAnyTensor.c_str(), launch<amax>},
    on_blackwell<quantize>("te_quantize", "quantize", kPlain),
    on_blackwell<quantize>("te_fast_math", "quantize", kFastMath),
    on_blackwell<quantize>("te_four_over_six", "quantize", kFourOverSix),
    on_blackwell<quantize_with_hadamard>("te_hadamard", "quantize", kHadamard),
    on_blackwell<grouped_quantize>("te_grouped_quantize", "grouped_quantize", kGrouped),
    {sizeof(fp4check_kernel), "te_dequantize", "dequantize", kDequantizer.c_str(), launch<dequantize>},
    on_blackwell<quantize_mxfp8>("te_mxfp8_quantize", "quantize", kMxfp8Quantizer),
    on_blackwell<dequantize_mxfp8>("te_mxfp8_dequantize", "dequantize", kMxfp8),

#ifdef TE_HAS_GROUPED_DEQUANTIZE
    {.size = sizeof(fp4check_kernel),
     .name = "te_grouped_dequantize",
     .op = "grouped_dequantize",
     .claims = "dtype=bf16,f16,f32 offsets=given,none offsets_type=i64 offsets_unit=elements "
               "global_scope=tensor,shared,none "
               "rows_min=128 group_rows_multiple=128 cols_min=128 cols_multiple=128 prepares=offsets",
     .launch = launch<grouped_dequantize>,

     .prepared_bytes = layout_bytes,
     .prepare = launch<prepare_layout>},
#endif
};
constexpr fp4check_plugin kPlugin{sizeof kPlugin, FP4CHECK_ABI_VERSION, kKernels, std::size(kKernels)};

}  // namespace

const fp4check_plugin* fp4check_get_plugin() { return &kPlugin; }
