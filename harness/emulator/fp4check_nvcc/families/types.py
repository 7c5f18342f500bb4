"""The floating-point types, as the runtime numbers them."""

TYPES = {
    name: number
    for number, name in enumerate(
        ["e2m1", "e2m3", "e3m2", "e4m3", "e5m2", "f16", "bf16", "f32", "ue4m3", "ue8m0"]
    )
}
