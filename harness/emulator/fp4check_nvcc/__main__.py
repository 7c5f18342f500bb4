"""nvcc's stand-in, and the stand-ins for the tools that nvcc then calls."""

import sys

from . import driver, stages
from .errors import Refusal


def main() -> int:
    try:
        return stages.run(sys.argv[2:]) if sys.argv[1:2] == [stages.FLAG] else driver.run(sys.argv[1:])
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
