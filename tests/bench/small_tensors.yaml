# What decoding pays for a cast: `fp4check bench --cases` this file, and read the microseconds.
- {op: quantize, name: small_quantize, tactic: &cast fp4check/aligned, options: {global_source: calibrated},
   axes: {shape: &rows [1x8192, 16x8192, 128x8192]}}
- {op: quantize, name: small_quantize_row, tactic: *cast, options: {global_scope: row}, axes: {shape: *rows}}
- {op: rmsnorm_quantize, name: small_rmsnorm_quantize, tactic: *cast, axes: {shape: *rows}}
- {op: activation_quantize, name: small_silu_mul_quantize, tactic: *cast, axes: {shape: *rows}}
