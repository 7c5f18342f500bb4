# See also producers/any_producer.yaml.
- op: grouped_activation_quantize
  name: activations
  why: Each activation, on experts with offsets and with masks.
  options: {shape: 96x160, groups: 4, scale_layout: 128x4}
  axes: {activation: [silu, gelu, gelu_tanh, relu2], gated: ["yes", "no"], masked: ["no", "yes"]}

- op: grouped_activation_quantize
  name: odd_widths
  why: As for grouped_quantize.
  tier: smoke
  options: {groups: 3}
  axes: {shape: [5x528, 2x2880, 19x1392]}
