"""Compares `sluice explain` with the reports, for every job."""

import collections
import json

from harness import rows, sluice


def check_against_reports(flags, common):
    """Gives the number of verdicts that flag a job."""
    jobs = rows("jobs", *common)
    explained = rows("explain", *{job["job_id"] for job in jobs}, *flags, *common)
    assert {(job["cluster"], job["job_id"]) for job in jobs} <= {(job["cluster"], job["job_id"]) for job in explained}
    flagged = collections.defaultdict(list)
    for job in explained:
        for verdict in job["verdicts"]:
            assert verdict["flagged"] == (verdict["decided_by"] is None), (job["job_id"], verdict)
            if verdict["flagged"]:
                flagged[verdict["alert"], verdict["section"]].append(job)
    for report in json.loads(sluice(*flags, *common, "--format", "json").stdout)["reports"]:
        theirs = flagged[report["alert"], report["section"]]
        listed = [row for row in report["rows"] if row.get("flagged", True)]
        assert {row["user"] for row in listed} == {job["user"] for job in theirs}, report["section"]
        if listed and "job_id" in listed[0]:
            assert sorted(row["job_id"] for row in listed) == sorted(job["job_id"] for job in theirs)
        elif listed:
            assert sum(row["jobs"] for row in listed) == len(theirs), report["section"]
    return sum(map(len, flagged.values()))
