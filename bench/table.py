"""The table of results, printed row by row, and whether all is well with it."""

from measuring import verdict


def count(number: int) -> str:
    return f"{number // 1_000_000}M" if number % 1_000_000 == 0 else f"{number:,}"


class Table:
    def __init__(self) -> None:
        self.is_good = True
        print("| Work | sluice | Beside | Its figure | Ratio | Target |\n|---|--:|---|--:|--:|---|", flush=True)

    def row(self, cells: list[str], target: str, is_met: bool) -> None:
        self.is_good &= is_met
        print(f"| {' | '.join(cells)} | {target}, {verdict(is_met)} |", flush=True)

    def require(self, is_good: bool, complaint: str) -> None:
        self.is_good &= is_good
        if not is_good:
            print(f"WRONG ANSWERS: {complaint}", flush=True)

    def speed(self, label: str, seconds: float, peer: str, peer_seconds: float, least: float) -> None:
        ratio = peer_seconds / seconds
        self.row([label, f"{seconds:.3f} s", peer, f"{peer_seconds:.3f} s", f"{ratio:.2f}"], f"at least {least}",
                 ratio >= least)

    def megabytes(self, label: str, megabytes: float, most: float) -> None:
        self.row([label, f"{megabytes:.0f} MB", "", "", ""], f"at most {most} MB", megabytes <= most)

    def multiple(self, label: str, figure: float, base: str, base_figure: float, unit: str, most: float) -> None:
        ratio, digits = figure / base_figure, 3 if unit == "s" else 1
        self.row([label, f"{figure:.{digits}f} {unit}", base, f"{base_figure:.{digits}f} {unit}", f"{ratio:.2f}"],
                 f"at most {most}", ratio <= most)
