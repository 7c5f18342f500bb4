# As vllm, but it tests the block's amax for zero, and not its scale.
name: sglang-norm
global_holds: encode
scale: G*(b*rcp(L))
element: x*if_zero(b, 0, rcp(s*rcp(G)))
