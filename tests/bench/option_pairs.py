"""Prints a case file for `fp4check bench --cases`: quantize with each valid pair of options.

Its one argument is the fp4check program, which says what is valid.
"""

import itertools
import json
import subprocess
import sys
import tempfile

PLAIN = {"shape": "8192x8192", "global_source": "calibrated"}
CHANGES = [
    {"dtype": "f16"},
    {"dtype": "f32"},
    {"scale_type": "ue5m3"},
    {"scale_layout": "128x4"},
    {"orientation": "columnwise"},
    {"orientation": "both"},
    {"orientation": "both", "rht": "on"},
    {"block": "16x16"},
    {"global_source": "computed"},
    {"global_scope": "row"},
    {"stochastic": "te"},
    {"four_over_six": "mse"},
    {"fast_math": "on"},
    {"format": "mxfp4"},
    {"format": "mxfp8-e4m3"},
]


def entry_for(changes: dict[str, str]) -> dict[str, object]:
    name = "_".join(f"{key}_{value}" for key, value in changes.items()).replace("-", "_")
    plain = {"shape": PLAIN["shape"]} if "format" in changes else PLAIN
    return {"op": "quantize", "name": name, "tactic": "fp4check/aligned", "options": plain | changes}


def is_valid(entry: dict[str, object]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        print(json.dumps([entry]), file=file, flush=True)
        return (
            subprocess.run([sys.argv[1], "list", "--cases", file.name], capture_output=True).returncode == 0
        )


if __name__ == "__main__":
    for one, other in itertools.combinations(CHANGES, 2):
        if not one.keys() & other.keys() and is_valid(entry := entry_for(one | other)):
            print("-", json.dumps(entry))
