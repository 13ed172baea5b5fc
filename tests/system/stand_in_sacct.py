"""An `sacct` of the test's own, first on the PATH."""

import os
import sys

from harness import History, write

ANSWER = """
import json, sys
options = dict(word.partition("=")[::2] for word in sys.argv[1:])
if "--helpformat" in options:
    print(*{columns})
else:
    print(*sys.argv, *__import__("os").environ.values(), file=open("sacct.seen", "a"))
    names, delimiter = options["--format"].split(","), options["--delimiter"]
    for job in [dict(zip(names, names)), *json.load(open("jobs.json"))]:
        print("".join(str(job.get(name, "")) + delimiter for name in names))
"""


def install(program=ANSWER):
    """By default it prints the jobs in jobs.json, and `sinfo` prints sinfo.txt. Gives the environment for sluice."""
    write("bin/sacct", f"#!{sys.executable}\n" + program.replace("{columns}", repr(History.COLUMNS))).chmod(0o755)
    write("bin/sinfo", "#!/bin/sh\ncat sinfo.txt\n").chmod(0o755)
    write("bin/sacctmgr", "#!/bin/sh\necho 'SlurmDBD configuration:'; echo 'PrivateData = none'\n").chmod(0o755)
    return {"PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}"}


def jobs_of(history):
    return [dict(zip(History.COLUMNS, line.split("|"))) for line in history.lines[1:]]
