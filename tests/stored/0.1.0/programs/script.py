"""Uses every name of the Python package. It writes into the working folder."""

import numpy as np

import fp4check

x = np.zeros((1, 16), np.float32)
x[0, :4] = 0.5, 6, 2.5, -3

quantized = fp4check.quantize(x, scale_layout="linear")
assert bytes(quantized["data"][0, :2]) == b"\x71\xd4"
assert list(fp4check.dequantize(quantized, dtype="f32")[0, :4]) == [0.5, 6, 2, -3]
assert fp4check.quantize(x, global_in=2688.0)["scales"][0, 0] == 0x38
assert fp4check.golden("amax", {"x": x})["global"][0] == 6
fp4check.assert_matches("quantize", {"x": x, **quantized}, dialect="te")
fp4check.save_dump("stored.safetensors", "quantize", {"x": x, **quantized})
assert fp4check.__version__


def set_up(call: fp4check.Call) -> None:
    if call.ranks != 1:
        raise fp4check.Unsupported("it has one rank")


@fp4check.kernel("amax", "dtype=f32", backend="host", arrays="numpy", setup=set_up, name="stored")
def amax(call: fp4check.Call) -> None:
    assert call.options["dtype"] == "f32" and tuple(call.shape) == call["x"].shape
    call["global"][:] = np.abs(call["x"][~np.isnan(call["x"])]).max(initial=0)


assert isinstance(amax, fp4check.Kernel) and callable(fp4check.gemm_factor)
report: fp4check.Report = fp4check.run(amax, tier="smoke", filter="amax.*", out="stored-report")
assert report.passed and report.json["verdict"] and (report.folder / "report.json").exists()
