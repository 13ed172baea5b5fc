"""Answers as `sacct` would from the dump that DUMP names, whose jobs all lie in the window that is asked for.

Each call appends to the file `sacct-bytes` how many bytes it read and printed.
"""

import os
import pathlib
import sys


def answer(options: dict[str, str]) -> str:
    with open(os.environ["DUMP"]) as lines:
        columns = next(lines).rstrip().split("|")
        if "--helpformat" in options:
            return " ".join(columns) + "\n"
        jobs = [dict(zip(columns, line.rstrip().split("|"))) for line in lines]
    if "--jobs" in options:
        numbers = set(options["--jobs"].split(","))
        jobs = [job for job in jobs if job["JobIDRaw"] in numbers]
    names, delimiter = options["--format"].split(","), options["--delimiter"]
    return "".join(delimiter.join(job[name] for name in names) + delimiter + "\n"
                   for job in [dict(zip(names, names)), *jobs])


def main() -> None:
    printed = sys.stdout.write(answer({word.partition("=")[0]: word.partition("=")[2] for word in sys.argv[1:]}))
    with open("sacct-bytes", "a") as log:
        print(pathlib.Path("/proc/self/io").read_text().split()[1], printed, file=log)


if __name__ == "__main__":
    main()
