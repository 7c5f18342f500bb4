# What other suites run: Gaussian inputs on aligned, compact shapes. The options are many, to be fair to them.
- op: quantize
  name: plain
  options: {global_source: calibrated}
  axes: {shape: [128x128, 256x1024], dtype: [bf16, f16, f32], scale_type: [e4m3, ue5m3], scale_layout: [linear, 128x4]}

- op: quantize
  name: recipe
  options: {global_source: calibrated, shape: 256x1024, orientation: both}
  axes: {dtype: [bf16, f32], block: [1x16, 16x16], four_over_six: [off, mae, mse]}

- op: quantize
  name: hadamard
  options: {global_source: calibrated, shape: 256x1024, orientation: both, rht: on}
  axes: {fast_math: [off, on]}

- op: grouped_quantize
  name: aligned
  options: {global_source: calibrated, shape: 1024x128, groups: 4, split: aligned}
  axes: {orientation: [rowwise, both], scale_layout: [linear, 128x4]}

- op: gemm
  name: plain
  input: normal
  options: {alpha: given, scale_layout: 128x4}
  axes: {shape: [32x128x256, 128x256x1024], dtype: [f32, bf16, f16], a_type: [nvfp4, bf16]}

- op: gemm
  name: epilogue
  input: normal
  options: {alpha: given, beta: given, bias: given, scale_layout: 128x4}
  axes: {shape: [32x128x256, 128x256x1024], dtype: [f32, bf16], global_scope: [tensor, row]}

- op: grouped_gemm
  name: aligned
  input: normal
  options: {alpha: given, scale_layout: 128x4, shape: 512x128x512, groups: 4, split: even}
  axes: {dtype: [f32, bf16], grouped_along: [m, k]}
