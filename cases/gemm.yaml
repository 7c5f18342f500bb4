# The inputs one_binade (the default), small_scales, one_hot, special_scales, largest and zeros leave only one
# possible result, so they hold every kernel to every bit.

# Values
- op: gemm
  name: determined
  why: Scales from the whole range, NaN and zero scales, E4M3's top bit, the largest sums and an amax of 0.
  tier: smoke
  options: {shape: 19x40x208}
  axes: {input: [one_binade, one_hot, special_scales, largest, zeros], scale_type: &scales [e4m3, ue5m3]}

- op: gemm
  name: accumulation
  why: Sums that round. A claimed model is held to every bit, and any other kernel to the derived bound.
  tier: smoke
  options: {shape: 19x40x400, alpha: given}
  axes: {input: [full_range, cancelling, normal], scale_type: *scales}

- op: gemm
  name: weight_only
  why: A in BF16, with all its bits in use, and rows beyond FP16's range.
  tier: smoke
  options: {shape: 19x40x208, a_type: bf16}
  axes: {input: [one_binade, one_hot, full_range]}

- op: gemm
  name: formats
  why: Every input in every format, on a shape that every kernel takes.
  options: {shape: 128x128x256, scale_layout: 128x4}
  axes:
    input: [one_binade, small_scales, one_hot, special_scales, largest, zeros, full_range, cancelling, normal]
    a_type: &lefts [nvfp4, bf16]
    scale_type: *scales
    dtype: &floats [f32, bf16, f16]

- op: gemm
  name: unscaled
  why: Without global scales, the factor is alpha alone.
  tier: smoke
  options: {shape: 16x32x64, global_scope: none}
  axes: {alpha: &terms [none, given], scale_type: *scales}

- op: gemm
  name: one_global
  why: A missing global scale counts as none, whichever operand lacks it.
  options: {shape: 16x32x64}
  axes: {no_global: [a, b], scale_type: *scales}

- op: gemm
  name: alpha_only
  why: Kernels that take one factor from the caller, as in serving stacks, meet every input too.
  options: {shape: 33x128x256, scale_layout: 128x4, global_scope: none, alpha: given}
  axes:
    input: [one_binade, small_scales, one_hot, special_scales, full_range, normal]
    a_type: *lefts
    dtype: [bf16, f16]

# Epilogue
- op: gemm
  name: outputs
  why: Raw sums pass FP16's range and results do not. Each term is scaled once, and rounded once.
  tier: smoke
  options: {shape: 19x48x128, alpha: given, beta: given, bias: given}
  axes: {dtype: [f32, bf16, f16, nvfp4], input: [one_binade, normal]}

- op: gemm
  name: plain_outputs
  why: Without C and bias, a library may use an epilogue of its own.
  tier: smoke
  options: {shape: 19x48x128, alpha: given}
  axes: {dtype: [bf16, f16]}

- op: gemm
  name: betas
  why: With a beta of 0, C holds NaN and is not read. A beta of 1 may have its own code, and a tiny one is not 0.
  tier: smoke
  options: {shape: 19x40x64, beta: given, dtype: bf16}
  axes: {given_beta: [zero, one, tiny]}

- op: gemm
  name: factors
  why: An amax or an alpha of 0 beside data that is not, and results that overflow or underflow FP16.
  tier: smoke
  options: {shape: 19x40x64, alpha: given, dtype: f16}
  axes: {given_factor: [zero_amax, zero_alpha, huge, tiny]}

- op: gemm
  name: epilogues
  why: Each term on its own and with the others, with K whole and with K long enough to be split.
  axes:
    shape: [21x48x128, 5x32x2048]
    input: [small_scales, normal]
    dtype: [f32, bf16, f16]
    alpha: *terms
    beta: *terms
    bias: *terms

- op: gemm
  name: addend_types
  why: C and the bias need not have the output's type.
  options: {shape: 21x43x128, beta: given, bias: given}
  axes: {dtype: *floats, c_type: *floats, bias_type: *floats}

- op: gemm
  name: mixed_addends
  why: D, C and the bias each have a type that the others do not.
  tier: smoke
  options: {shape: 21x43x64, beta: given, bias: given, dtype: f32, c_type: bf16, bias_type: f16}

- op: gemm
  name: requantized
  why: An NVFP4 output is the quantized FP32 result, with zero padding in its tiled scales.
  options: {dtype: nvfp4, alpha: given}
  axes:
    shape: [130x80x128, 3x32x2048]
    input: [small_scales, full_range]
    scale_type: *scales
    scale_layout: &layouts [linear, 128x4, 8x4]
    global_scope: [tensor, none]

# Shapes and layouts
- op: gemm
  name: layouts
  why: Each block has its own scale, and padding rows and columns come in every combination.
  tier: smoke
  axes: {shape: [1x1x16, 131x133x80], scale_layout: *layouts}

- op: gemm
  name: tile_corners
  why: One step under and over the kernel's tile.
  tier: smoke
  axes: {shape: [tile-1xtile-1xtile-1, tile+1xtile+1xtile+1]}

- op: gemm
  name: tile_edges
  why: Each edge of the kernel's tile on its own, and several tiles.
  axes:
    shape: [tilextilextile, tile-1xtilextile, tile+1xtilextile, tilextile-1xtile, tilextile+1xtile,
            tilextilextile-1, tilextilextile+1, 2tile+1x2tile+1x2tile+1, 1x2tile-1x3tile-1]
    a_type: *lefts
    scale_layout: [linear, 128x4]
    dtype: [f32, bf16]

- op: gemm
  name: heights
  why: Kernels choose their tiles by M, and each height of tile has its own instruction.
  axes:
    shape: [1x264x272, 8x264x272, 17x264x272, 32x264x272, 33x264x272, 64x264x272, 65x264x272, 128x264x272,
            129x264x272, 256x264x272, 257x264x272, 520x136x144]
    input: [one_binade, full_range]

- op: gemm
  name: split_k
  why: Few tiles and a long K make kernels split it; the last split is short.
  tier: smoke
  axes: {shape: [3x24x2320], input: [small_scales, full_range]}

- op: gemm
  name: past_16_bits
  why: Each dimension in turn is more than 16 bits can count.
  input: one_hot
  axes: {shape: [65552x1x16, 1x65552x16, 2x2x65552]}

- op: gemm
  name: long_k
  why: Pipelines wrap around many times, and splits come in many numbers.
  axes:
    shape: [16x64x1024, 40x72x1040, 70x40x4112, 140x24x2048, 2x16x16384]
    input: [small_scales, one_hot, cancelling]
    a_type: *lefts

- op: gemm
  name: in_place
  why: Rows of scales at multiples of 16 bytes, which kernels may copy as they lie; with N ragged, and K in each state of a stage.
  options: {dtype: bf16, bias: given, scale_type: ue5m3}
  axes:
    shape: [5x200x256, 20x300x320, 3x130x1408, 2x64x2048]
    scale_layout: [linear, 128x4]
    input: [special_scales, full_range]

- op: gemm
  name: full_gpu
  why: Enough tiles to fill a GPU, so that kernels choose each of their larger tiles, with K whole and split.
  tier: exhaustive
  input: full_range
  options: {coverage: crossing, dtype: bf16, a_type: bf16}
  axes:
    shape: [30x17000x256, 30x8192x4096, 60x33000x1024, 60x8192x4096, 120x8192x4096, 120x33000x1024, 250x8192x8192,
            500x4096x1024, 2000x4096x320, 250x6000x1344, 60x1040x1344, 120x520x7168, 128x2112x7168, 60x3000x14336,
            120x3000x7168, 1024x520x4096]
    scale_layout: [linear, 128x4]

- op: gemm
  name: many_tiles
  why: More tiles than a GPU has multiprocessors, so that a persistent kernel takes several in turn.
  axes: {shape: [3x70001x32, 70001x3x32, 1540x3080x32]}

- op: gemm
  name: strides
  why: The left columns of wider matrices; what lies between rows is neither used nor written.
  tier: smoke
  options: {shape: 19x48x80, strides: padded, beta: given, bias: given}
  axes: {a_type: *lefts, dtype: [bf16]}

- op: gemm
  name: more_strides
  why: The same without C and bias, and for the other outputs.
  options: {shape: 35x48x144, strides: padded}
  axes: {a_type: *lefts, dtype: [f32, bf16, nvfp4], scale_layout: [linear, 128x4]}

- op: gemm
  name: empty
  why: No rows, no columns, and an empty sum, which leaves the bias.
  tier: smoke
  options: {bias: given}
  axes: {shape: [0x16x32, 5x0x32, 5x24x0]}

- op: gemm
  name: models
  why: Shapes of GPT-2 and Llama layers.
  options: {input: normal, dtype: bf16, scale_layout: 128x4}
  axes: {shape: [16x2304x768, 1x1024x4096], a_type: *lefts}

- op: gemm
  name: cube
  why: Every output of a large product, with scales from the whole range.
  tier: exhaustive
  input: full_range
  options: {shape: 2048x2048x2048, scale_layout: 128x4}
  axes: {scale_type: *scales}

- op: gemm
  name: large_models
  why: A Llama 3 70B layer in decoding and in prefill, judged on rows and columns that cross every tile.
  tier: exhaustive
  checks: [exact]
  input: small_scales
  options: {coverage: crossing, dtype: bf16, scale_layout: 128x4}
  axes: {shape: [16x28672x8192, 8192x8192x8192]}

- op: gemm
  name: huge
  why: More than 2^32 elements in B. Row 798,916 of this width is the first past 2^31.
  tier: exhaustive
  checks: [exact]
  input: small_scales
  options: {coverage: crossing}
  axes: {shape: [1x1597900x2688]}

# The training recipe
- op: gemm
  name: row_scope
  why: A has an amax for each row of D, and B one for each column.
  tier: smoke
  options: {global_scope: row, shape: 19x43x208}
  axes: {row_globals: [ab, a], input: [one_binade, normal]}

- op: gemm
  name: row_scope_epilogues
  why: Each element's own factor meets alpha, C, the bias and every output type.
  options: {global_scope: row, shape: 131x272x64, alpha: given, beta: given, bias: given}
  axes: {dtype: [f32, bf16, f16, nvfp4], input: [one_binade, normal], scale_type: *scales}

- op: gemm
  name: row_scope_operands
  why: Only B has an amax for each row, with K empty, short, and long enough to be split.
  options: {global_scope: row, row_globals: b}
  axes: {a_type: *lefts, shape: [5x24x0, 128x128x256, 3x300x4096]}

- op: gemm
  name: lowered_scale_max
  why: Four-over-six lowers M, which the factor must follow.
  options: {shape: 19x40x208, scale_max: 256}
  axes: {input: [one_binade, normal], scale_type: *scales, global_scope: [tensor, none]}

# With --data, this runs once for every quantized layer, which gives N and K.
- op: gemm
  name: packed_checkpoint
  why: A quantized checkpoint's weights and scales, under the few tokens of decoding.
  tier: smoke
  input: packed_checkpoint
  options: {shape: 16x16x16}
  axes: {a_type: *lefts}

# Drawn for each kernel, within its claims
- {op: gemm, name: drawn, tier: smoke, drawn: {small: 6, large: 3, long: 3, waves: 2, tall: 1, far: 2}}
- {op: gemm, name: drawn_more, drawn: {small: 24, large: 10, long: 6, waves: 4, tall: 2, far: 4, huge: 2}}
