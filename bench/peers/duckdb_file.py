"""A filtered per-user group-by over a 14-column job table in DuckDB's own file format, the opening included.

usage: duckdb_file.py build FILE DIR   repeat the history FILE 25 times, shifted in time, into DIR
       duckdb_file.py query DIR        time the query
       duckdb_file.py top DIR          time the sums of `sluice top` on the same file
"""
import base64
import re
import sys
import zlib
from typing import Any

from timing import connect, measure

DIR = sys.argv[-1]
SHIFT = 90 * 86400
QUERY = """SELECT usr, count(*) n, sum(elapsed::BIGINT * gpus) gpu_s, sum(elapsed::BIGINT * util_tenths) used
    FROM jobs WHERE part >= 16 AND elapsed >= 1800 AND ended >= 0 GROUP BY usr"""
TOP = """SELECT usr, count(*) n, sum(elapsed::BIGINT * gpus) gpu_s, sum(elapsed::BIGINT * ncpus) cpu_s,
    sum(elapsed::BIGINT * ncpus) FILTER (cpu_tenths > 0) cpu_measured, sum(cpu_tenths) cpu_used,
    sum(elapsed::BIGINT * gpus) FILTER (cpu_tenths > 0) gpu_measured, sum(elapsed::BIGINT * util_tenths) gpu_used
    FROM jobs WHERE elapsed > 0 GROUP BY usr"""
# FILTER is the plain way to say it, and a product the quick one.
TOP_BY_PRODUCT = re.sub(r"sum\(([^)]*)\) FILTER \(([^)]*)\)", r"sum(\1 * (\2)::TINYINT)", TOP)


def code(column: str, to: str) -> str:
    return f"(dense_rank() OVER (ORDER BY {column}))::{to}"


def total(path: str) -> str:
    return f"coalesce(list_sum(json_extract(j, '$.nodes.*.{path}')::DOUBLE[]), 0)"


def build(history: str) -> None:
    con = connect(f"{DIR}/jobs.duckdb")
    con.execute("SET preserve_insertion_order = true")
    con.create_function("summary", lambda b: zlib.decompress(base64.b64decode(b[4:]), 31).decode()
                        if b.startswith("JS1:H4") else "{}", ["VARCHAR"], "VARCHAR")
    names = ("jobid usr cluster account part cputime elapsed timelimit nnodes ncpus tres "
             "submit eligible started ended qos state blob jobname").split()
    con.execute(f"""CREATE TEMP TABLE one AS SELECT regexp_extract(jobid, '[0-9]+')::UINTEGER jobid,
        {code('usr', 'USMALLINT')} usr, {code('account', 'USMALLINT')} account,
        CASE WHEN part LIKE 'gpu%' OR part = 'hopper' THEN 16 ELSE 0 END::UTINYINT + {code('part', 'UTINYINT')} part,
        {code("split_part(state, ' ', 1)", 'UTINYINT')} state, submit::BIGINT submit,
        coalesce(try_cast(ended AS BIGINT), submit::BIGINT) ended, elapsed::UINTEGER elapsed,
        coalesce(try_cast(timelimit AS UINTEGER), 0)::UINTEGER timelimit, ncpus::UINTEGER ncpus,
        coalesce(try_cast(regexp_extract(tres, 'gres/gpu=([0-9]+)', 1) AS USMALLINT), 0)::USMALLINT gpus,
        ({total('total_time')} * 10)::BIGINT cpu_tenths, {total('used_memory')}::BIGINT mem_used,
        ({total('gpu_utilization.*')} * 10)::UINTEGER util_tenths
      FROM (SELECT *, summary(coalesce(blob, '')) j FROM read_csv('{history}', delim='|', header=true,
        auto_detect=false, quote='', escape='', strict_mode=false,
        columns={{{", ".join(f"{n}: 'VARCHAR'" for n in names)}}}))""")
    con.execute(f"""CREATE TABLE jobs AS SELECT one.* REPLACE ((jobid + k * 1000000)::UINTEGER AS jobid,
        submit + (k - 24) * {SHIFT} AS submit, ended + (k - 24) * {SHIFT} AS ended)
      FROM one, range(25) r(k) ORDER BY ended; CHECKPOINT""")


def query(text: str) -> Any:
    with connect(f"{DIR}/jobs.duckdb", read_only=True) as con:
        return con.sql(text).fetchall()


def check(rows: Any) -> str:
    return f"jobs={sum(row[1] for row in rows)} gpu_s={sum(row[2] for row in rows) / 3600:.1f}h"


if sys.argv[1] == "build":
    build(sys.argv[2])
elif sys.argv[1] == "top":
    measure("store duckdb filter", lambda: query(TOP), check)
    measure("store duckdb product", lambda: query(TOP_BY_PRODUCT), check)
else:
    measure("store duckdb open", lambda: query(QUERY), check)
