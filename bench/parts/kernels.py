"""sluice's own kernels beside the general way. time-kernels prints a table of its own."""

import subprocess

from measuring import BUILD
from racing import Bench


def run(bench: Bench) -> None:
    subprocess.run([BUILD / "time-kernels"], check=True)
