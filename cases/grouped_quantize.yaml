- op: grouped_quantize
  name: splits
  why: Empty groups first, last, adjacent and all, and rows past the last offset. Each group has its own amax.
  tier: smoke
  options: {shape: 320x80, groups: 5}
  axes:
    split: &splits [uneven, equal, even, empty_first, empty_last, empty_adjacent, empty_around, all_empty, spare_rows]
    scale_layout: [linear, 128x4]

- op: grouped_quantize
  name: small_tiles
  why: The same with 8x4 tiles.
  options: {shape: 320x80, groups: 5, scale_layout: 8x4}
  axes: {split: *splits}

- op: grouped_quantize
  name: formats
  why: Six kinds of split, in every type, amax mode and scale type.
  options: {shape: 768x144, groups: 6}
  axes:
    split: [equal, uneven, aligned, empty_first, empty_adjacent, spare_rows]
    dtype: &floats [bf16, f16, f32]
    global_scope: &scopes [tensor, shared, none]
    scale_type: &scales [e4m3, ue5m3]

- op: grouped_quantize
  name: same_as_per_tensor
  why: Each group's bytes are those of the per-tensor op on that group alone, own scale tiles included.
  tier: smoke
  options: {shape: 301x80, groups: 3, scale_layout: 128x4}
  axes: {dtype: [bf16, f16], global_scope: *scopes, scale_type: *scales}

- op: grouped_quantize
  name: transformer_engine
  why: TransformerEngine's contract, of int64 offsets in elements and multiples of 128 in both dimensions.
  tier: smoke
  options: {shape: 1024x128, groups: 4, offsets_type: i64, offsets_unit: elements}
  axes: {split: [equal, aligned, aligned_with_empty], global_scope: *scopes}

- op: grouped_quantize
  name: transformer_engine_shapes
  why: The same contract, on more shapes and in every type.
  options: {offsets_type: i64, offsets_unit: elements, split: aligned_with_empty}
  axes: {shape: [640x256, 2048x384], groups: [2, 7], dtype: *floats, global_scope: *scopes}

- op: grouped_quantize
  name: group_counts
  why: Counts around a warp and a block, and more groups than rows.
  tier: smoke
  options: {shape: 700x32}
  axes: {groups: [1, 3, 17, 40, 1024], scale_layout: [linear, 128x4]}

- op: grouped_quantize
  name: many_groups
  why: Each side of the powers of two at which a search or a scan changes shape.
  options: {shape: 2500x48}
  axes: {groups: [2, 31, 32, 33, 64, 65, 256, 257, 1023], split: [uneven, spare_rows], scale_layout: [linear, 128x4, 8x4]}

- op: grouped_quantize
  name: offset_kinds
  why: Offsets in rows and in elements, 32 and 64 bits wide.
  tier: smoke
  options: {shape: 150x48, groups: 4, scale_layout: 128x4, split: spare_rows}
  axes: {offsets_type: &types [i32, i64], offsets_unit: [rows, elements]}

- op: grouped_quantize
  name: flashinfer
  why: FlashInfer's scale offsets leave gaps between groups, which belong to none.
  tier: smoke
  options: {shape: 320x80, groups: 5, scale_layout: 128x4, scale_offsets: flashinfer}
  axes: {split: [uneven, equal, empty_first, empty_adjacent, spare_rows]}

- op: grouped_quantize
  name: bad_offsets
  why: Bad offsets touch no memory, and set the status word once for each bad group.
  tier: smoke
  options: {shape: 150x48, groups: 6, offsets_unit: elements, scale_layout: 128x4}
  axes:
    split: [decreasing, past_the_end, negative, late_start, inside_a_row, wild]
    offsets_type: *types

- op: grouped_quantize
  name: bad_row_offsets
  why: The same in rows, with one group and with the most, and with linear scales too.
  options: {shape: 150x48}
  axes: {split: [decreasing, past_the_end, negative, late_start, wild], groups: [1, 1024], scale_layout: [linear, 128x4]}

- op: grouped_quantize
  name: shapes
  why: No rows, one row, each side of the kernel's tile, and row strides.
  tier: smoke
  options: {groups: 3, scale_layout: 128x4}
  axes: {shape: [0x32, 1x16, 4tile-1xtile-1, 4tile+1xtile+1], strides: [compact, padded]}

- op: grouped_quantize
  name: experts
  why: Tokens routed to the experts of real models.
  options: {scale_layout: 128x4, split: spare_rows}
  axes: {shape: [512x2048, 300x7168], groups: [8, 256]}

- op: grouped_quantize
  name: huge
  why: Offsets in elements past 2^32.
  tier: exhaustive
  checks: [exact]
  options: {shape: 1597900x2688, groups: 64, offsets_type: i64, offsets_unit: elements}

- op: grouped_quantize
  name: values
  why: Ties and special values, with an amax for each group; a group of zeros has an amax of 0.
  tier: smoke
  options: {shape: 150x208, groups: 4}
  axes:
    input: &values [e2m1_midpoints, near_e2m1_midpoints, scale_midpoints, near_scale_midpoints, every_scale,
                    signed_zeros, vanishing_blocks, nan, inf, subnormals, zeros, huge, tiny]

- op: grouped_quantize
  name: more_values
  why: The same in every type and scale type.
  options: {shape: 150x208, groups: 4}
  axes: {input: *values, dtype: *floats, scale_type: *scales}

- op: grouped_quantize
  name: thresholds
  why: Each element is on one side or the other of a change of code, under its own group's amax.
  tier: smoke
  input: wide
  options: {shape: 40x128, groups: 8, elements: on_thresholds}
  axes: {dtype: [bf16, f32]}

- op: grouped_quantize
  name: given_amax
  why: A calibrated amax for each group, or one for all.
  tier: smoke
  input: wide
  options: {shape: 150x80, groups: 5, split: empty_adjacent, global_source: calibrated, scale_layout: 128x4}
  axes: {given_amax: [exact, low, zero, tiny], global_scope: [tensor, shared]}

# The training recipe. Columnwise output and 16x16 blocks take groups of a multiple of 16 rows.
- op: grouped_quantize
  name: columnwise
  why: Each group is its own transpose, with its own amax and scale tiles.
  tier: smoke
  input: wide
  options: {orientation: both, shape: 400x80, groups: 5}
  axes: {split: [equal, empty_adjacent, spare_rows], scale_layout: [linear, 128x4]}

- op: grouped_quantize
  name: columnwise_splits
  why: The other splits and layouts, more groups than blocks of rows, and the other kinds of amax.
  input: wide
  options: {orientation: columnwise, shape: 640x144}
  axes:
    groups: [1, 7, 70]
    split: [empty_first, empty_last, all_empty]
    scale_layout: [linear, 8x4]
    global_scope: [tensor, shared]

- op: grouped_quantize
  name: columnwise_transformer_engine
  why: TransformerEngine's contract, with both orientations.
  options: {orientation: both, shape: 1024x128, groups: 4, offsets_type: i64, offsets_unit: elements}
  axes: {split: [equal, aligned, aligned_with_empty], dtype: *floats, global_scope: [tensor, none]}

- op: grouped_quantize
  name: columnwise_bad_offsets
  why: An offset that is not at a multiple of 16 rows is bad too.
  tier: smoke
  options: {orientation: both, shape: 160x48, groups: 4, scale_layout: 128x4}
  axes: {split: [inside_a_row, past_the_end]}

- op: grouped_quantize
  name: hadamard
  why: The transform starts again with each group, whose columnwise amax is taken after it.
  tier: smoke
  options: {rht: on, orientation: both, shape: 400x80, groups: 5, split: empty_adjacent}
  axes: {input: [normal, cancelling], scale_type: *scales}

- op: grouped_quantize
  name: hadamard_amaxes
  why: One amax for all groups, and amaxes that are given.
  options: {rht: on, orientation: both, shape: 1024x128, groups: 4, split: aligned_with_empty, scale_layout: 128x4}
  axes: {global_scope: [tensor, shared], global_source: [computed, calibrated]}

- op: grouped_quantize
  name: stochastic
  why: Random bits follow an element's place in the whole matrix, so no two groups share them.
  tier: smoke
  options: {shape: 400x80, groups: 5, split: spare_rows}
  axes: {stochastic: [te, cvt_rs], orientation: [rowwise, both]}

- op: grouped_quantize
  name: scale_choices
  why: 16x16 blocks and four-over-six, under each group's own amax.
  input: four_or_six_ties
  options: {shape: 400x80, groups: 5, split: empty_first, scale_max: 256, scale_layout: 128x4}
  axes: {block: [1x16, 16x16], four_over_six: [off, mae, mse], orientation: [rowwise, both]}

- op: grouped_quantize
  name: fast_math
  why: Fast math, on groups of any length and under both rules for their scale offsets.
  input: wide
  options: {fast_math: on, shape: 301x80, groups: 5, scale_layout: 128x4}
  axes: {scale_offsets: [packed, flashinfer], split: [uneven, decreasing]}

- op: grouped_quantize
  name: square_bad_offsets
  why: 16x16 blocks refuse a group that would cut one, also without a columnwise output.
  options: {block: 16x16, shape: 160x48, groups: 4, split: inside_a_row}

# Drawn for each kernel, within its claims
- {op: grouped_quantize, name: drawn, tier: smoke, drawn: {small: 3, large: 1, long: 2, far: 1}}
- {op: grouped_quantize, name: drawn_more, drawn: {small: 16, large: 6, long: 6, far: 3}}

- op: grouped_quantize
  name: odd_widths
  why: With few rows, kernels halve a row's threads until they fill the GPU. These widths then leave an odd number.
  tier: smoke
  options: {groups: 3, global_source: calibrated}
  axes: {shape: [5x528, 2x2880, 19x1392]}
