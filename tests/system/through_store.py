"""Stands in for sluice: runs it on a store built twice from overlapping pieces of its --input, in a random order.

Unless mail is asked for, it fails if the text gives other bytes.
"""

import hashlib
import pathlib
import sys

from harness import sluice
from store_site import ingest, pieces_of

arguments = sys.argv[1:]
place = arguments.index("--input") + 1
text = pathlib.Path(arguments[place]).read_text()
store = pathlib.Path(hashlib.sha256(text.encode()).hexdigest())
if not store.exists():
    for seed in (1, 2):
        for piece in pieces_of(text, 5, seed):
            ingest("--input", piece, store=store)
output = sluice(*arguments[:place], store, *arguments[place + 1:]).stdout
assert "--email" in arguments or output == sluice(*arguments).stdout
sys.stdout.write(output)
