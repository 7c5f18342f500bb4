// An NVFP4 dequantizer for the CPU. It has one bug on purpose, which docs/tutorial.md finds and fixes.
#include <fp4check/plugin.h>

#include <cmath>
#include <cstdint>

namespace {

// An element: a sign bit, and three bits that choose one of eight magnitudes.
float decode_e2m1(unsigned code) {
  constexpr float kMagnitudes[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
  return (code & 8) != 0 ? -kMagnitudes[code & 7] : kMagnitudes[code & 7];
}

// A block scale: a sign bit, four exponent bits with a bias of 7, and three mantissa bits.
float decode_e4m3(unsigned code) {
  if ((code & 0x7F) == 0x7F) return NAN;
  const float sign = (code & 0x80) != 0 ? -1 : 1;
  const int exponent = static_cast<int>(code >> 3) & 15;
  const float fraction = static_cast<float>(code & 7) / 8;
  return sign * std::ldexp(1 + fraction, exponent - 7);
}

void dequantize(const uint8_t* data, const uint8_t* scales, float amax, float* y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const unsigned code = i % 2 == 0 ? data[i / 2] & 15 : data[i / 2] >> 4;
    const float factor = (decode_e4m3(scales[i / 16]) * amax) * (1.0F / (6 * 448));
    y[i] = decode_e2m1(code) * factor;
  }
}

// The plugin starts here.

fp4check_status launch(const fp4check_call* call) {
  const fp4check_tensor* y = fp4check_find_tensor(call, "y");
  dequantize(static_cast<const uint8_t*>(fp4check_find_data(call, "data")),
             static_cast<const uint8_t*>(fp4check_find_data(call, "scales")),
             *static_cast<const float*>(fp4check_find_data(call, "global")), static_cast<float*>(y->data),
             y->rows * y->cols);
  return FP4CHECK_OK;
}

const fp4check_kernel kKernel{.size = sizeof kKernel,
                              .name = "mine",
                              .op = "dequantize",
                              .claims = "dtype=f32",
                              .launch = launch,
                              .backend = FP4CHECK_HOST};
const fp4check_plugin kPlugin{sizeof kPlugin, FP4CHECK_ABI_VERSION, &kKernel, 1};

}  // namespace

const fp4check_plugin* fp4check_get_plugin() { return &kPlugin; }
