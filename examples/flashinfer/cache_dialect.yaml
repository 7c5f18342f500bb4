# FlashInfer builds with fast math, so a division is a product with an approximate reciprocal.
name: flashinfer-cache
global_holds: decode
scale: flush(flush(b)*rcp(L*D))
element: flush(x)*if_zero(s, 0, rcp(s*D))
dequantize: flush((q*s)*flush(D))
