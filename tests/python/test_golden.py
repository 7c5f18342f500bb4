"""The golden models, dumps and the assertion, on NumPy and PyTorch tensors."""

import re

import ml_dtypes
import numpy as np
import pytest
from conftest import ROOT
from safetensors import safe_open

import fp4check

BLOCK = np.array([[0.5, 6, 2.5, -3] + [0] * 12], np.float32)
X = np.random.default_rng(1).normal(size=(130, 64)).astype(ml_dtypes.bfloat16)


def test_known_bytes():
    quantized = fp4check.quantize(BLOCK, global_scope="none")
    assert {name: array.tobytes().hex() for name, array in quantized.items()} == {
        "data": "71d4" + "00" * 6,
        "scales": "38",
    }
    assert fp4check.dequantize(quantized, global_scope="none")[0, :4].tolist() == [0.5, 6, 2, -3]
    operands = {f"{side}_{name}": array for side in "ab" for name, array in quantized.items()}
    assert fp4check.golden("gemm", operands | {"alpha": 2.0}, accumulate="hopper")["d"].tolist() == [[98.5]]


def test_a_calibrated_global_scale_by_position_or_by_name():
    amax = np.array([5376], np.float32)
    assert fp4check.quantize(BLOCK, amax)["scales"].tobytes().hex() == "30"
    assert fp4check.quantize(BLOCK, global_in=amax)["scales"].tobytes().hex() == "30"


def test_strides_batches_and_empty_tensors():
    data = fp4check.quantize(X)["data"]
    assert (fp4check.quantize(np.asfortranarray(X))["data"] == data).all()
    assert (fp4check.quantize(X.reshape(2, 65, 64))["data"] == data).all()
    assert (fp4check.quantize(X[::-1])["data"] == data[::-1]).all()
    assert (fp4check.quantize(X.repeat(2, axis=1)[:, ::2])["data"] == data).all()
    assert fp4check.quantize(X[:0])["data"].shape == (0, 32)


def test_options_are_python_values():
    quantized = fp4check.quantize(X[:128], rht=True, global_scope="tensor", scale_layout="128x4")
    assert quantized["data_t"].shape == (64, 64) and quantized["scales"].shape == (512,)
    assert fp4check.dequantize(fp4check.quantize(X), dtype=X.dtype).dtype == ml_dtypes.bfloat16
    assert fp4check.dequantize(fp4check.quantize(X), dtype=np.float16).dtype == np.float16


def test_the_assertion_names_the_cause():
    tensors = {"x": X, **fp4check.quantize(X)}
    fp4check.assert_matches("quantize", tensors)
    tensors["data"] = tensors["data"] << 4 | tensors["data"] >> 4
    with pytest.raises(AssertionError, match=r"(?s)data: \d+ of 8320 elements differ.*cause: nibble-order"):
        fp4check.assert_matches("quantize", tensors)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"scales": None}, {}, "'scales' is missing"),
        ({"amax": 1.0}, {}, "unknown tensor 'amax'"),
        ({"x": X.astype(np.float64)}, {}, "'x' is F64"),
        ({"x": X.astype(">f4")}, {}, "'x' is of type >f4"),
        ({"data": np.zeros((32, 130), np.uint8)}, {}, "'data' is U8 [32, 130]"),
        ({}, {"scale_layuot": "128x4"}, "scale_layuot"),
        ({}, {"dialect": "torch"}, "unknown dialect"),
    ],
)
def test_a_mistake_is_an_error_and_no_pass(change, options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        fp4check.assert_matches("quantize", {"x": X, **fp4check.quantize(X)} | change, **options)


def test_a_saved_dump_opens_in_safetensors_and_verifies(shell):
    tensors = {"x": BLOCK, **fp4check.quantize(BLOCK, scale_layout="128x4", dialect="torchao")}
    fp4check.save_dump("call.safetensors", "quantize", tensors, scale_layout="128x4", dialect="torchao")
    with safe_open("call.safetensors", "np") as file:
        assert all((file.get_tensor(name) == array).all() for name, array in tensors.items())
    assert "PASS" in shell("verify", "call.safetensors")


def test_reciprocals_in_place_of_divisions_are_named():
    x = np.random.default_rng(2).normal(size=(512, 512)).astype(ml_dtypes.bfloat16)
    golden = fp4check.quantize(x, dialect="torchao")
    scales = golden["scales"].view(ml_dtypes.float8_e4m3fn).astype(np.float32)

    def with_multipliers(ulps):
        multipliers = ((1 / golden["global"] / scales).view(np.int32) + ulps).view(np.float32)
        codes = (
            (x.astype(np.float32) * multipliers.repeat(16, axis=1))
            .astype(ml_dtypes.float4_e2m1fn)
            .view(np.uint8)
        )
        return {"x": x, **golden, "data": codes[:, ::2] | codes[:, 1::2] << 4}

    fp4check.assert_matches("quantize", with_multipliers(0), dialect="torchao")
    by_code = golden["scales"].astype(np.int32) % 3 * 3 - 3
    for ulps, cause in [(by_code, "cause: division-by-reciprocal"), (by_code * 20000, "no known fault")]:
        with pytest.raises(AssertionError, match=cause):
            fp4check.assert_matches("quantize", with_multipliers(ulps), dialect="torchao")


def test_pytorch_tensors_give_the_same_bytes():
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(X.astype(np.float32)).bfloat16().requires_grad_()
    quantized = fp4check.quantize(x.T.contiguous().T, global_in=x.abs().max().float())
    assert quantized["data"].numpy().tobytes() == fp4check.quantize(X)["data"].tobytes()
    assert fp4check.dequantize(quantized, dtype=torch.bfloat16).dtype == torch.bfloat16
    assert fp4check.quantize(x[:0])["data"].shape == (0, 32)
    typed = {
        "data": quantized["data"].view(torch.float4_e2m1fn_x2),
        "scales": quantized["scales"].view(torch.float8_e4m3fn),
    }
    fp4check.assert_matches("quantize", {"x": x, **quantized, **typed})


def test_the_two_versions_agree():
    assert f'version = "{fp4check.__version__}"' in (ROOT / "pyproject.toml").read_text()
