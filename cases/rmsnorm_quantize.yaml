# See also producers/any_producer.yaml.
- op: rmsnorm_quantize
  name: residuals
  why: With a residual and without, on rows of every size and on rows with an outlier.
  tier: smoke
  options: {shape: 24x352, strides: padded}
  axes: {residual: &residuals [none, given], input: [tails, extremes], dtype: [bf16, f16]}

- op: rmsnorm_quantize
  name: parameters
  why: Each usual eps, and a weight that 1 is added to.
  tier: smoke
  options: {shape: 16x128, input: tails}
  axes: {eps: [1e-6, 1e-5, 0.01], weight_offset: [0, 1]}

- op: rmsnorm_quantize
  name: models
  why: The widths of real models, at which kernels change their way of summing.
  options: {scale_layout: 128x4}
  axes: {residual: *residuals, shape: [5x2048, 3x2880, 33x4096, 2x7168, 2x8192, 1x16384, 2x53248], input: [normal, extremes]}

- op: rmsnorm_quantize
  name: tokens
  why: A global scale that is computed for each token, after the residual is added.
  options: {global_scope: row, global_source: computed, residual: given}
  axes: {shape: [1x16, 131x80, 3x4112], scale_layout: [linear, 128x4]}

- {op: rmsnorm_quantize, name: drawn_waves, drawn: {waves: 1, tall: 1}}

- op: rmsnorm_quantize
  name: long_row
  why: A row that keeps every warp of a large block busy.
  tier: smoke
  options: {shape: 1x16384, input: normal}
