"""Reads what `sluice doctor` found."""

import json

from harness import SLUICE, run


class Report:
    def __init__(self, *command, **options):
        self.done = run(*command, **options)
        self.checks, self.ranks = (json.loads(self.done.stdout)[key] for key in ("checks", "ranks"))
        assert all(bool(check["remedy"]) == (check["status"] in ("warning", "failed")) for check in self.checks)
        assert bool(self.names("failed")) == (self.done.returncode == 1)

    def names(self, status):
        return {check["check"] for check in self.checks if check["status"] == status}

    def said(self, name, status="failed"):
        return "\n".join(check["message"] for check in self.checks
                         if (check["check"], check["status"]) == (name, status))


def doctor(*arguments, **options):
    return Report(SLUICE, "doctor", "--format", "json", *arguments, **options)
