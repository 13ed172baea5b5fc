"""Stands in for sluice: runs it on a store built twice from overlapping pieces of its --input, in a random order.

Unless mail is asked for, it fails if the text gives other bytes.
"""

import hashlib
import pathlib
import sys

from harness import rows, sluice
from store_site import ingest, pieces_of


def latest_records(path, text):
    """A job waits only for as long as its own dump saw, so each piece must show when the whole was saved."""
    def latest_moment(job):
        return job["end_epoch"] or (job["start_epoch"] or job["submit_epoch"] or 0) + (job["elapsed_seconds"] or 0)

    latest = max(rows("jobs", "--input", path), key=latest_moment)["job_id"]
    header, *lines = text.splitlines(keepends=True)
    column = header.rstrip().lower().split("|").index("jobid")
    return "".join(line for line in lines if line.split("|")[column] == latest)


arguments = sys.argv[1:]
place = arguments.index("--input") + 1
text = pathlib.Path(arguments[place]).read_text()
store = pathlib.Path(hashlib.sha256(text.encode()).hexdigest())
if not store.exists():
    ending = latest_records(arguments[place], text)
    for seed in (1, 2):
        for piece in pieces_of(text, 5, seed, ending=ending):
            ingest("--input", piece, store=store)
output = sluice(*arguments[:place], store, *arguments[place + 1:]).stdout
assert "--email" in arguments or output == sluice(*arguments).stdout
sys.stdout.write(output)
