# The work and the targets of `fp4check bench`, and of fp4check-bench's gpu/ entries.
# Each `target` is a ratio to the op's baseline, for an H100.
- {op: quantize, name: quantize, target: 1.0, tactic: &cast fp4check/aligned,
   options: {shape: 16384x16384, global_source: calibrated}}
- {op: quantize, name: quantize_ue5m3, target: 1.0, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, scale_type: ue5m3}}
- {op: quantize, name: quantize_128x4, target: 1.0, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, scale_layout: 128x4}}
- {op: quantize, name: quantize_both, target: 0.9, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, orientation: both}}
- {op: quantize, name: quantize_both_f16, target: 0.9, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, orientation: both, dtype: f16}}
- {op: quantize, name: quantize_both_16x16, target: 0.9, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, orientation: both, block: 16x16}}
- {op: quantize, name: quantize_stochastic, target: 0.86, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, stochastic: te}}
- {op: quantize, name: quantize_rht, target: 0.86, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, orientation: both, rht: on}}
- {op: quantize, name: quantize_four_over_six, target: 0.5, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, four_over_six: mae}}
- {op: quantize, name: quantize_row, target: 0.9, tactic: *cast,
   options: {shape: 16384x16384, global_scope: row}}
- {op: quantize, name: quantize_mxfp4, target: 0.95, tactic: *cast,
   options: {shape: 16384x16384, format: mxfp4}}
- {op: quantize, name: quantize_mxfp8, target: 0.95, tactic: *cast,
   options: {shape: 16384x16384, format: mxfp8-e4m3}}
- {op: dequantize, name: dequantize, target: 0.95, tactic: *cast,
   options: {shape: 16384x16384, input: normal}}
- {op: dequantize, name: dequantize_mxfp4, target: 0.95, tactic: *cast,
   options: {shape: 16384x16384, format: mxfp4, input: normal}}
- {op: grouped_quantize, name: grouped_quantize, target: 0.95, tactic: *cast,
   options: {shape: 16384x16384, global_source: calibrated, groups: 256}}
- {op: grouped_dequantize, name: grouped_dequantize, target: 0.95, tactic: *cast,
   options: {shape: 16384x16384, groups: 256, input: normal}}
- {op: rmsnorm_quantize, name: rmsnorm_quantize, target: 0.85, tactic: *cast,
   options: {shape: 16384x8192}}
- {op: activation_quantize, name: silu_mul_quantize, target: 0.85, tactic: *cast,
   options: {shape: 16384x8192}}

- {op: gemm, name: gemm_m16, target: 3.2, tactic: &packed fp4check/hopper_prepared,
   options: {shape: 16x28672x8192, a_type: nvfp4, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_m16_unprepared, target: 2.7, tactic: &auto fp4check/auto,
   options: {shape: 16x28672x8192, a_type: nvfp4, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_m16_weight_only, tactic: *packed,
   options: {shape: 16x28672x8192, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_m128, target: 1.7, tactic: *packed,
   options: {shape: 128x28672x8192, a_type: nvfp4, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_m128_weight_only, tactic: *packed,
   options: {shape: 128x28672x8192, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_1x4096x4096, target: 2.0, tactic: *packed,
   options: {shape: 1x4096x4096, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_16x8192x8192, target: 2.6, tactic: *packed,
   options: {shape: 16x8192x8192, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_64x8192x8192, target: 2.1, tactic: *packed,
   options: {shape: 64x8192x8192, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_256x8192x8192, target: 1.05, tactic: *packed,
   options: {shape: 256x8192x8192, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_512x8192x8192, target: 0.95, tactic: *packed,
   options: {shape: 512x8192x8192, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_1024x4096x14336, target: 0.95, tactic: *packed,
   options: {shape: 1024x4096x14336, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_2048x4096x4096, target: 0.95, tactic: *packed,
   options: {shape: 2048x4096x4096, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_large, target: 0.95, tactic: *auto,
   options: {shape: 8192x8192x8192, a_type: nvfp4, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_large_hopper, tactic: fp4check/hopper,
   options: {shape: 8192x8192x8192, a_type: nvfp4, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_large_weight_only, tactic: *packed,
   options: {shape: 8192x8192x8192, a_type: bf16, dtype: bf16, input: normal, coverage: crossing}}
- {op: gemm, name: gemm_worst_auto, target: 0.85, tactic: *auto,
   options: {a_type: bf16, dtype: bf16, input: normal, coverage: crossing},
   axes: {shape: [1x4096x4096, 16x8192x8192, 64x8192x8192, 256x8192x8192, 512x8192x8192, 1024x4096x14336, 2048x4096x4096]}}
# Groups of 0 to 32 rows; then of any size, with the same mean. Gaussian weights for 64 groups would take too long to make.
- {op: grouped_gemm, name: grouped_gemm, target: 3.7, tactic: *packed,
   options: {shape: 1024x4096x7168, groups: 64, split: moderate, a_type: nvfp4, dtype: bf16, coverage: crossing}}
- {op: grouped_gemm, name: grouped_gemm_weight_only, tactic: *packed,
   options: {shape: 1024x4096x7168, groups: 64, a_type: bf16, dtype: bf16, coverage: crossing}}
