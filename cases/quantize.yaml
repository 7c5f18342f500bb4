# Values
- op: quantize
  name: ties
  why: Midpoints between E2M1 values go to the even code.
  tier: smoke
  input: e2m1_midpoints
  axes: {dtype: &floats [bf16, f16, f32], shape: [4x16, 129x80], scale_type: &scales [e4m3, ue5m3]}

- op: quantize
  name: near_ties
  why: Beside a midpoint, the order of the operations in the multiplier decides the code.
  tier: smoke
  input: near_e2m1_midpoints
  axes: {dtype: *floats, shape: [64x256, 33x1040], scale_type: *scales}

- op: quantize
  name: scale_ties
  why: Midpoints between scales go to the even code, and beside them the order of the operations decides.
  tier: smoke
  axes: {input: [scale_midpoints, near_scale_midpoints], dtype: *floats, shape: [64x256], scale_type: *scales}

- op: quantize
  name: thresholds
  why: Each element is on one side or the other of a change of code, so one ulp anywhere in its formula shows.
  tier: smoke
  input: wide
  options: {shape: 16x256, elements: on_thresholds}
  axes: {dtype: [bf16, f32], stochastic: [off, te, cvt_rs]}

- op: quantize
  name: more_thresholds
  why: The same in every type, under every kind of global scale, and with fast math.
  input: wide
  options: {shape: 32x256, elements: on_thresholds}
  axes: {dtype: *floats, scale_type: *scales, global_scope: [tensor, row, none], fast_math: [off, on]}

- op: quantize
  name: multiplier_trap
  why: With this amax, G/s and 1/(s*(1/G)) give different codes.
  tier: smoke
  input: literal
  blocks: [[2.125, 0.265625, -0.265625]]
  options: {shape: 1x16}
  axes: {dtype: *floats}

- op: quantize
  name: scale_order_trap
  why: The second scale is 0x7B, and 0x7A if the block amax is divided by 6 first.
  tier: smoke
  input: literal
  blocks: [[1.015625], [0.76171875]]
  options: {shape: 1x32}
  axes: {dtype: *floats}

- op: quantize
  name: unscaled_traps
  why: With the rounded scale 2.5625 gives 3; ties go to 0, 1, 2 and 4; [0.5, 6] is 0x71; a scale of 1.97 is 2.
  tier: smoke
  input: literal
  blocks: [[6.25, 2.5625], [6, 0.25, 1.25, 2.5, 5], [0.5, 6], [11.8125, 1]]
  options: {shape: 1x64, global_scope: none}
  axes: {dtype: *floats, scale_type: *scales}

- op: quantize
  name: saturation_trap
  why: A zero block, and one whose scale underflows, beside an amax of 1.
  tier: smoke
  input: literal
  blocks: [[1], [0], [1e-6, -1e-6, 0]]
  options: {shape: 1x48}
  axes: {dtype: *floats, scale_type: *scales}

- op: quantize
  name: edges
  why: Every scale code, signed zeros, NaN, infinity, subnormals, zero and underflowing blocks, and extreme amaxes.
  tier: smoke
  options: {shape: 37x208}
  axes:
    input: &edges [every_scale, signed_zeros, nan, inf, subnormals, zeros, vanishing_blocks, huge, tiny, wide]
    dtype: *floats
    scale_type: *scales

- op: quantize
  name: unscaled_edges
  why: The same without a global scale.
  options: {shape: 37x208, global_scope: none}
  axes: {input: *edges, dtype: *floats, scale_type: *scales}

- op: quantize
  name: given_amax
  why: A calibrated amax is used as it is, however far it lies from the tensor's own.
  tier: smoke
  input: wide
  options: {shape: 37x208, global_source: calibrated}
  axes:
    given_amax: &amaxes [exact, low, high, few_bits, zero, tiny, huge, infinite]
    scale_type: *scales

- op: quantize
  name: given_amax_types
  why: The same in the other types.
  input: wide
  options: {shape: 37x208, global_source: calibrated}
  axes: {given_amax: *amaxes, dtype: [f16, f32], scale_type: *scales}

- op: quantize
  name: every_value
  why: Every finite 16-bit value, among near and among distant neighbours.
  input: every_value
  options: {shape: 128x1024}
  axes: {dtype: *floats, scale_type: *scales, global_scope: [tensor, none]}

- op: quantize
  name: many_amaxes
  why: One amax hides most one-ulp faults in the scale formulas; each shape here draws another.
  axes:
    input: [near_e2m1_midpoints, near_scale_midpoints]
    dtype: [bf16, f32]
    shape: [16x512, 17x512, 18x512, 19x512, 20x512, 21x512, 22x512, 23x512]
    scale_type: *scales

- op: quantize
  name: unscaled_ties
  why: Without a global scale, ties reach other code.
  options: {shape: 64x256, global_scope: none}
  axes: {input: [e2m1_midpoints, scale_midpoints], dtype: *floats, scale_type: *scales}

- op: quantize
  name: calibrated_values
  why: Every pattern under an amax that is given.
  options: {shape: 64x256, global_source: calibrated}
  axes:
    input: [normal, e2m1_midpoints, near_e2m1_midpoints, scale_midpoints, near_scale_midpoints, every_scale,
            signed_zeros, nan, inf, subnormals, zeros, vanishing_blocks]
    dtype: [bf16]
    scale_layout: [linear, 128x4]

# Shapes and layouts
- op: quantize
  name: layouts
  why: Each block has its own scale, and padding rows and columns come in every combination.
  tier: smoke
  input: wide
  axes:
    shape: [1x16, 16x32, 7x48, 128x64, 129x80, 261x144]
    scale_layout: &layouts [linear, 128x4, 8x4]

- op: quantize
  name: tile_corners
  why: One step under and over the kernel's tile.
  tier: smoke
  input: wide
  axes:
    shape: [tile-1xtile-1, tilextile, tile+1xtile+1]
    scale_layout: [linear, 128x4]

- op: quantize
  name: tile_edges
  why: Each edge of the kernel's tile on its own, and several tiles.
  input: wide
  axes:
    dtype: *floats
    shape: [tile-1xtile, tile+1xtile, tilextile-1, tilextile+1, 1x2tile+1, 2tile+1x16, 2tile-1x3tile+1]
    scale_layout: *layouts
    global_source: &sources [computed, calibrated]

- op: quantize
  name: widths
  why: Kernels choose their tiles by the length of a row.
  input: wide
  axes:
    shape: [131x96, 67x112, 130x128, 65x240, 63x256, 66x272, 33x496, 31x528, 9x1008, 5x2688, 3x16400]
    scale_layout: *layouts
    scale_type: *scales

- op: quantize
  name: aligned
  why: The shapes that every kernel takes, in every format.
  input: wide
  axes:
    dtype: *floats
    shape: [128x128, 256x384]
    scale_type: *scales
    scale_layout: *layouts
    global_source: *sources

- op: quantize
  name: strides
  why: The left columns of a wider matrix; what lies between rows is neither used nor written.
  tier: smoke
  input: wide
  options: {strides: padded}
  axes: {dtype: *floats, shape: [2x16, 35x144], scale_layout: [linear, 128x4]}

- op: quantize
  name: empty
  why: No rows, or rows of no elements. The amax is still written.
  tier: smoke
  axes: {shape: [0x64, 5x0], scale_layout: *layouts}

- op: quantize
  name: tall
  why: More rows than 16 bits, or a grid's second dimension, can count.
  tier: smoke
  options: {shape: 65537x16, scale_layout: 128x4}

- op: quantize
  name: taller
  why: The same for kernels that take several rows in a block.
  axes: {shape: [300001x16], scale_layout: [linear, 128x4]}

- op: quantize
  name: models
  why: Shapes of GPT-2, Llama, Nemotron and DeepSeek weights and activations.
  options: {scale_layout: 128x4}
  axes: {shape: [768x2304, 1x4096, 16x14336, 577x2688, 576x7168], global_source: *sources}

- op: quantize
  name: large_models
  why: Whole weight matrices of Llama 3 and of GPT-2's embedding.
  tier: exhaustive
  options: {scale_layout: 128x4}
  axes: {shape: [14336x4096, 50257x768]}

- op: quantize
  name: huge
  why: More than 2^32 elements. Row 798,916 of this width is the first past 2^31.
  tier: exhaustive
  input: wide
  checks: [exact]
  axes: {shape: [1597900x2688], scale_layout: [128x4]}

# The training recipe. With both orientations, one set of inputs has its pattern along rows and one down columns.
- op: quantize
  name: columnwise
  why: The quantized transpose, alone and fused, with padding in both directions and tiles cut short.
  tier: smoke
  input: wide
  axes: {orientation: &transposes [columnwise, both], shape: [144x80], scale_layout: *layouts}

- op: quantize
  name: columnwise_values
  why: Ties, operation order and special values down columns.
  tier: smoke
  options: {orientation: both, shape: 48x144}
  axes: {input: [e2m1_midpoints, near_e2m1_midpoints, near_scale_midpoints, signed_zeros, vanishing_blocks, inf]}

- op: quantize
  name: columnwise_ue5m3
  why: The same with UE5M3 scales, over all their codes.
  options: {orientation: both, shape: 48x144, scale_type: ue5m3}
  axes: {input: [every_scale, e2m1_midpoints, near_e2m1_midpoints, near_scale_midpoints, vanishing_blocks, nan, inf]}

- op: quantize
  name: columnwise_formats
  why: Every type, with row strides, and one given amax for both orientations.
  tier: smoke
  input: wide
  options: {orientation: both, shape: 144x80, strides: padded, global_source: calibrated, given_amax: low}
  axes: {dtype: *floats}

- op: quantize
  name: columnwise_shapes
  why: No elements, each side of 128 in both directions, and more tiles down than run together.
  input: wide
  options: {orientation: both}
  axes:
    shape: [0x64, 16x0, 16x16, 112x144, 128x128, 256x384, 656x112, 16x1040]
    dtype: [bf16, f32]
    scale_layout: *layouts

- op: quantize
  name: columnwise_edges
  why: The other patterns, in the other types, with and without a global scale.
  options: {orientation: columnwise, shape: 128x128}
  axes:
    input: [e2m1_midpoints, every_scale, nan, subnormals, zeros, huge, tiny]
    dtype: [bf16, f16, f32]
    global_scope: [tensor, none]

- op: quantize
  name: squares
  why: A 16x16 block's amax lies in any one of its rows, and both orientations get the same scale and codes.
  tier: smoke
  options: {block: 16x16, orientation: both, shape: 144x80}
  axes: {input: [wide, near_e2m1_midpoints], scale_type: *scales}

- op: quantize
  name: square_formats
  why: Each orientation alone and both, in every type and layout.
  input: wide
  options: {block: 16x16, shape: 256x384}
  axes: {orientation: [rowwise, columnwise, both], dtype: *floats, scale_layout: *layouts}

- op: quantize
  name: square_edges
  why: Ties and special values in 16x16 blocks.
  options: {block: 16x16, orientation: both, shape: 256x256}
  axes:
    input: [e2m1_midpoints, scale_midpoints, near_scale_midpoints, signed_zeros, vanishing_blocks, nan, inf, zeros]
    dtype: [bf16, f32]

- op: quantize
  name: row_scope
  why: Each row has its own amax, some rows are zero, and the columnwise output has one for each column.
  tier: smoke
  options: {global_scope: row, orientation: both, shape: 144x272}
  axes: {input: [near_e2m1_midpoints, inf], scale_type: *scales}

- op: quantize
  name: row_scope_shapes
  why: Any number of rows, with amaxes that are computed or given.
  input: near_scale_midpoints
  options: {global_scope: row, scale_layout: 128x4}
  axes: {shape: [0x32, 1x16, 131x272, 128x128], dtype: *floats, global_source: *sources}

- op: quantize
  name: row_scope_recipes
  why: Given amaxes for rows and for columns, under each way of choosing a scale.
  input: wide
  options: {global_scope: row, orientation: both, shape: 144x80, global_source: calibrated}
  axes: {four_over_six: [off, mse], rht: [off, on], given_amax: [low, zero]}

- op: quantize
  name: hadamard
  why: The signs, the order of the sums, their rounding to BF16, +0 where they cancel, and the amax after them.
  tier: smoke
  options: {rht: on, orientation: both, shape: 144x80}
  axes: {input: [normal, cancelling, signed_zeros], scale_type: *scales}

- op: quantize
  name: hadamard_edges
  why: Special values pass through the transform, also where it is the only output and its amax is given.
  options: {rht: on, shape: 256x128, scale_layout: 128x4}
  axes: {input: [normal, wide, huge, nan, inf, subnormals, zeros], orientation: *transposes, global_source: *sources}

- op: quantize
  name: stochastic
  why: Each block draws its own bits from the state on the device, whichever tile or orientation it is in.
  tier: smoke
  options: {orientation: both, shape: 144x144}
  axes: {stochastic: &rules [te, cvt_rs], input: [normal, e2m1_midpoints], scale_type: *scales}

- op: quantize
  name: stochastic_edges
  why: Exact values stay, zeros keep their sign, and what passes 6 saturates.
  input: wide
  options: {shape: 37x208, global_source: calibrated}
  axes: {stochastic: *rules, dtype: *floats, given_amax: [exact, low]}

- op: quantize
  name: stochastic_specials
  why: Special values under each rule.
  options: {shape: 128x128}
  axes: {stochastic: *rules, input: [signed_zeros, vanishing_blocks, nan, inf, subnormals], dtype: [bf16, f32]}

- op: quantize
  name: stochastic_bias
  why: Enough elements to show a bias of a hundredth of a gap, and to meet each rule's thresholds exactly.
  checks: [exact]
  options: {shape: 1024x1024}
  axes: {stochastic: *rules, input: [normal, e2m1_midpoints], dtype: [bf16, f32]}

- op: quantize
  name: gradients
  why: The whole recipe for a gradient, which is the transform and stochastic rounding in both orientations.
  options: {rht: on, orientation: both, shape: 256x384, scale_layout: 128x4}
  axes: {stochastic: *rules, fast_math: [off, on], global_scope: [tensor, row]}

- op: quantize
  name: four_over_six
  why: Each measure of error, summed in order; a tie goes to 6; and M is lowered in G and in the error.
  tier: smoke
  options: {shape: 37x208, scale_max: 256}
  axes:
    four_over_six: &measures [mae, mse]
    input: [four_or_six_ties, near_four_or_six_ties, near_scale_midpoints]
    dtype: [bf16, f32]

- op: quantize
  name: four_over_six_squares
  why: The rows' errors are folded in order, and the columnwise output folds those of its own rows.
  tier: smoke
  input: four_or_six_ties
  options: {block: 16x16, orientation: both, shape: 144x144, scale_max: 256}
  axes: {four_over_six: *measures, dtype: [bf16, f32]}

- op: quantize
  name: four_over_six_ue5m3
  why: UE5M3 scales, with their own lowered M.
  tier: smoke
  options: {shape: 37x208, scale_type: ue5m3, scale_max: 65536}
  axes: {four_over_six: *measures, input: [wide, four_or_six_ties]}

- op: quantize
  name: four_over_six_edges
  why: Errors that are NaN, infinite or zero, and a second candidate that saturates because M is not lowered.
  options: {orientation: both, shape: 128x128}
  axes:
    four_over_six: *measures
    input: [every_scale, near_e2m1_midpoints, vanishing_blocks, nan, inf, zeros, huge, tiny]
    block: [1x16, 16x16]

- op: quantize
  name: four_over_six_formats
  why: Every type, with and without a global scale.
  input: four_or_six_ties
  options: {orientation: both, shape: 128x128, scale_max: 256, four_over_six: mse}
  axes: {dtype: *floats, scale_type: *scales, global_scope: [tensor, none]}

- op: quantize
  name: lowered_scale_max
  why: A lowered M changes G, and scales still saturate at the type's largest value.
  input: wide
  options: {shape: 37x208, global_source: calibrated, scale_max: 256}
  axes: {given_amax: [exact, low], scale_type: *scales}

- op: quantize
  name: fast_math
  why: The multiplier is G/s in BF16, at most BF16's largest value, and a product of -0 becomes +0.
  tier: smoke
  options: {fast_math: on, shape: 37x208}
  axes: {input: [near_e2m1_midpoints, signed_zeros, vanishing_blocks], scale_type: *scales}

- op: quantize
  name: fast_math_edges
  why: Fast math on special values, in both orientations and block shapes.
  options: {fast_math: on, orientation: both, shape: 128x128}
  axes: {input: [normal, nan, inf, subnormals, tiny], dtype: [bf16, f32], block: [1x16, 16x16]}

- op: quantize
  name: whole_tiles
  why: A shape with no edges, as training has, for which a fused kernel may have a path of its own.
  tier: smoke
  input: wide
  options: {orientation: both, shape: 1024x512}

- op: quantize
  name: whole_tile_values
  why: Ties and special values on that path.
  options: {orientation: both, shape: 512x256}
  axes:
    input: [e2m1_midpoints, near_e2m1_midpoints, signed_zeros, vanishing_blocks, nan, inf, huge]
    dtype: [bf16, f16]
    block: [1x16, 16x16]

- op: quantize
  name: whole_tile_hadamard
  why: The transform on that path.
  options: {orientation: both, shape: 512x512, rht: on}
  axes: {input: [normal, cancelling, nan, huge]}

- op: quantize
  name: whole_tile_formats
  why: Each type of scale on that path, with row strides and a given amax.
  input: every_scale
  options: {orientation: both, shape: 1024x256, strides: padded, global_source: calibrated, given_amax: low}
  axes: {scale_type: *scales, block: [1x16, 16x16]}

- op: quantize
  name: huge_whole_tiles
  why: More than 2^32 elements on that path.
  tier: exhaustive
  input: wide
  checks: [exact]
  options: {shape: 1525760x2816, orientation: both}

- op: quantize
  name: huge_columnwise
  why: More than 2^32 elements, so that offsets in the transpose pass 2^31 bytes.
  tier: exhaustive
  input: wide
  checks: [exact]
  options: {shape: 1597904x2688, orientation: columnwise, scale_layout: 128x4}

# With --data, these run once for every suitable tensor, in its own type and shape.
- op: quantize
  name: checkpoint
  why: Real weights, with their outliers and their runs of tiny values.
  tier: smoke
  input: checkpoint
  axes: {scale_layout: [linear, 128x4]}

- op: quantize
  name: checkpoint_calibrated
  why: The same for kernels that take their amax from the caller.
  tier: smoke
  input: checkpoint
  options: {global_source: calibrated, scale_layout: 128x4}

# Drawn for each kernel, within its claims
- {op: quantize, name: drawn, tier: smoke, drawn: {small: 6, large: 3, long: 3, waves: 2, tall: 1, far: 2}}
- {op: quantize, name: drawn_more, drawn: {small: 24, large: 10, long: 6, waves: 4, tall: 2, far: 4, huge: 2}}
