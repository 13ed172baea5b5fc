"""Per-job, per-GPU mean and maximum from telemetry logs with DuckDB and Polars.

usage: gpu_logs.py DIR [JOB...]     (those jobs are computed and timed, but left out of the printed totals)
DIR/intervals.csv     job,node,gpu,t0,t1 (epoch seconds, half-open, disjoint per GPU)
DIR/smi/nodeNN.csv    nvidia-smi CSV with units, UTC, in time order
DIR/prom/nodeNN.prom  dcgm-exporter scrapes with millisecond timestamps, in time order
The variants rely on fixed units and label order, which favours the peers.
"""
import glob
import sys
from typing import Callable

from timing import connect, measure
import polars as pl

DIR = sys.argv[1]
LEFT_OUT = [int(job) for job in sys.argv[2:]]
SMI = sorted(glob.glob(f"{DIR}/smi/*.csv"))
PROM = sorted(glob.glob(f"{DIR}/prom/*.prom"))
METRICS = ["DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_POWER_USAGE"]
c = pl.col


def node_of(path: str) -> int:
    return int(path.rsplit(".", 1)[0][-2:])


def check(df: pl.DataFrame) -> str:
    df = df.filter(~c("job").is_in(LEFT_OUT))
    return f"groups={len(df)} sum_mean={df['u'].sum():.3f} sum_max={df['m'].cast(pl.Int64).sum()}"


# Splitting on the space removes the units without string functions.
def smi_sql(path: str) -> str:
    return f"""SELECT epoch_ms(d + tod) // 1000 AS t, gpu[:-2]::TINYINT AS gpu, u, m, w
      FROM read_csv('{path}', delim=' ', skip=1, header=false, auto_detect=false, quote='', escape='',
        dateformat='%Y/%m/%d', columns={{d:'DATE', tod:'TIME', gpu:'VARCHAR', u:'TINYINT', a:'VARCHAR', m:'INT',
        b:'VARCHAR', total:'INT', e:'VARCHAR', w:'FLOAT', f:'VARCHAR'}})"""


def prom_sql(path: str) -> str:
    return f"""SELECT rest[-13:-4]::BIGINT AS t, gpu::TINYINT AS gpu,
        CASE WHEN k = '{METRICS[0]}{{gpu=' THEN v END AS u, CASE WHEN k = '{METRICS[1]}{{gpu=' THEN v END AS m,
        CASE WHEN k = '{METRICS[2]}{{gpu=' THEN v END AS w
      FROM (SELECT k, gpu, rest, split_part(rest, ' ', 2)::DOUBLE AS v
        FROM read_csv('{path}', delim='"', header=false, auto_detect=false, quote='', escape='', comment='#',
          buffer_size=1000000, max_line_size=4096,
          columns={{k:'VARCHAR', gpu:'VARCHAR', {", ".join(f"x{i}:'VARCHAR'" for i in range(12))}, rest:'VARCHAR'}})
        WHERE k IN ({", ".join(f"'{m}{{gpu='" for m in METRICS)}))"""


JOINS = {
    "asof": "ASOF JOIN iv i ON s.node = i.node AND s.gpu = i.gpu AND s.t >= i.t0 WHERE s.t < i.t1",
    "range": "JOIN iv i ON s.node = i.node AND s.gpu = i.gpu AND s.t >= i.t0 AND s.t < i.t1",
    # One row per interval and hour turns the range join into a hash join.
    "bucket": """JOIN (SELECT *, unnest(range(t0 // 3600, t1 // 3600 + 1)) AS h FROM iv) i
        ON s.node = i.node AND s.gpu = i.gpu AND s.t // 3600 = i.h AND s.t >= i.t0 AND s.t < i.t1""",
}


def duck(files: list[str], source: Callable[[str], str], join: str) -> pl.DataFrame:
    con = connect()
    con.execute(f"CREATE TABLE iv AS FROM read_csv('{DIR}/intervals.csv')")
    samples = " UNION ALL ".join(f"SELECT {node_of(f)} AS node, * FROM ({source(f)})" for f in files)
    return con.sql(f"""SELECT job, i.gpu, count(u) n, avg(u) u, max(u), avg(m), max(m) m, avg(w), max(w)
        FROM ({samples}) s {JOINS[join]} GROUP BY ALL HAVING n > 0""").pl()


def smi_polars(path: str) -> pl.LazyFrame:
    schema = dict(d=pl.String, tod=pl.String, gpu=pl.String, u=pl.Int32, a=pl.String, m=pl.Int32,
                  b=pl.String, total=pl.Int32, e=pl.String, w=pl.Float32, f=pl.String)

    def two(at: int) -> pl.Expr:
        return c("tod").str.slice(at, 2).cast(pl.Int64)

    return pl.scan_csv(path, separator=" ", has_header=False, skip_lines=1, quote_char=None, schema=schema).select(
        "u", "m", "w", gpu=c("gpu").str.head(-1).cast(pl.Int64),
        t=c("d").str.to_date("%Y/%m/%d").cast(pl.Int64) * 86400 + two(0) * 3600 + two(3) * 60 + two(6))


def smi_polars_commas(path: str) -> pl.LazyFrame:
    schema = dict(t=pl.String, gpu=pl.Int64, u=pl.String, m=pl.String, total=pl.String, w=pl.String)

    def cut(name: str, unit: str, to: type) -> pl.Expr:
        return c(name).str.strip_prefix(" ").str.strip_suffix(unit).cast(to)

    return pl.scan_csv(path, has_header=False, skip_lines=1, quote_char=None, schema=schema).select(
        "gpu", cut("u", " %", pl.Int32), cut("m", " MiB", pl.Int32), cut("w", " W", pl.Float32),
        c("t").str.head(19).str.to_datetime("%Y/%m/%d %H:%M:%S", time_unit="ms", cache=False).cast(pl.Int64) // 1000)


def prom_polars(path: str) -> pl.LazyFrame:
    line = c("line")
    rows = pl.scan_lines(path, name="line").filter(line.str.contains(rf"^(?:{'|'.join(METRICS)})\{{"))
    rows = rows.with_columns(v=line.str.head(-14).str.tail(24).str.extract(r" ([^ ]+)$").cast(pl.Float64))
    return rows.select(gpu=line.str.head(40).str.split_exact('"', 1).struct[1].cast(pl.Int64),
                       t=line.str.tail(13).cast(pl.Int64) // 1000,
                       **{n: pl.when(line.str.starts_with(k)).then("v") for n, k in zip("umw", METRICS)})


def polars(files: list[str], source: Callable[[str], pl.LazyFrame], engine: str) -> pl.DataFrame:
    iv = pl.read_csv(f"{DIR}/intervals.csv").sort("t0").partition_by("node", as_dict=True)
    out = []
    for f in files:
        samples = source(f).collect(engine=engine).lazy()
        out.append(samples.join_asof(iv[(node_of(f),)].lazy(), left_on="t", right_on="t0", by="gpu",
                                     check_sortedness=False)
                   .filter(c("t") < c("t1")).group_by("job")
                   .agg(gpu=c("gpu").first(), n=c("u").count(), u=c("u").mean(), umax=c("u").max(),
                        mmean=c("m").mean(), m=c("m").max(), w=c("w").mean(), wmax=c("w").max()).collect())
    return pl.concat(out).filter(c("n") > 0)


for join in JOINS:
    measure(f"smi duckdb {join}", lambda: duck(SMI, smi_sql, join), check)
    measure(f"prom duckdb {join}", lambda: duck(PROM, prom_sql, join), check)
for engine in ("in-memory", "streaming"):
    measure(f"smi polars spaces {engine}", lambda: polars(SMI, smi_polars, engine), check)
    measure(f"smi polars commas {engine}", lambda: polars(SMI, smi_polars_commas, engine), check)
    measure(f"prom polars {engine}", lambda: polars(PROM, prom_polars, engine), check)
