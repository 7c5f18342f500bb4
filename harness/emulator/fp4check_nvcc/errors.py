"""What ends a build, worded as a compiler would."""


class Refusal(Exception):
    def __init__(self, why: str, where: str = "fp4check-nvcc") -> None:
        super().__init__(f"{where}: error: {why}")
