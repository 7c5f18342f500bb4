# It has every key of a dialect file.
name: stored
based_on: modelopt
global_holds: decode
global: A/R
scale: E_up(clamp_min(t, 2^-6))
element: x/(s*D)
dequantize: q*(s*D)
where:
  t: b/(L*D)
