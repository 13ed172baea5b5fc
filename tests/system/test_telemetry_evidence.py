"""Telemetry that cannot bear a verdict leaves a job unmeasured, beside an idle job that is still caught.

All of it is synthetic. Job 1 runs on n1 and is the one in question; job 2 runs on n2 and is idle.
"""

import gzip
import pathlib
import time

import pytest

from exporter_site import collect, exporter, records
from harness import DATA, DAY, DEVICE, GIB, HOUR, NOW, SLUICE, appfile, rows, run, sluice, write

START, STEP = NOW - 2 * HOUR, 300
RUN = range(START, NOW + 1, STEP)
CANCEL = """sender: rc@example.org
email-domain-name: "@example.org"
violation-logs-path: history
cancel-zero-gpu-jobs-1:
  cluster: lab
  partitions: [gpu]
  email_file: letter.txt
  sampling_period_minutes: 15
  cancel_minutes: 110
"""


def job(number=1, node="n1", start=START, end=NOW, elapsed=2 * HOUR, gpus=1, state="COMPLETED"):
    return (f"{number}|lab|u{number}|gpu|{state}|{start}|{end}|{elapsed}|1|8|cpu=8,gres/gpu={gpus},mem=64G|{node}|"
            "salloc\n")


def jobs(*lines, state="COMPLETED"):
    end = "Unknown" if state == "RUNNING" else NOW
    header = "JobID|Cluster|User|Partition|State|Start|End|ElapsedRaw|NNodes|NCPUS|AllocTRES|NodeList|JobName\n"
    write("jobs.psv", header + "".join(lines or [job(end=end, state=state)]) + job(2, "n2", end=end, state=state))
    write("logs/n2.prom", scrapes({"DCGM_FI_DEV_GPU_UTIL": 0, "DCGM_FI_DEV_POWER_USAGE": 70}))


def value_at(value, at):
    return value(at) if callable(value) else value


def stamp(at, pattern="%Y/%m/%d %H:%M:%S"):
    return time.strftime(pattern, time.gmtime(at))


def smi(value, times=RUN, lead=0, columns="index, utilization.gpu [%]"):
    return f"timestamp, {columns}\n" + "".join(f"{stamp(at + lead)}, 0, {value_at(value, at)}\n" for at in times)


def scrapes(metrics, times=RUN, labels='gpu="0"'):
    """A metric's name may be followed by a comma and labels of its own."""
    return "".join(f"{name.partition(',')[0]}{{{labels},{name.partition(',')[2]}}} {value_at(value, at)} {at}000\n"
                   for at in times for name, value in metrics.items())


def dump(metrics, labels='gpu="0"'):
    lines = sorted(scrapes(metrics, labels=labels).splitlines(True), key=lambda line: line.split()[0])
    return "".join('{{__name__="{}",{}'.format(*line.split("{")) for line in lines)


def during_job(at):
    return 90 if START <= at < NOW else 0


def figures(*options, column="gpu_utilization_pct", **more):
    return [row[column] for row in rows("jobs", "--input", "jobs.psv", "--telemetry", "logs", *options, **more)]


def warnings(*options):
    return sluice("jobs", "--input", "jobs.psv", "--telemetry", "logs", *options).stderr


def cancelled(more=""):
    write("letter.txt", "<TABLE>\n")
    write("site.yaml", CANCEL + more)
    found = rows("--cancel-zero-gpu-jobs", "--input", "jobs.psv", "--telemetry", "logs", "--config-file", "site.yaml",
                 "--now", NOW + 10)
    return [row["job_id"] for row in found if row.get("action") == "would cancel"]


def idle_sessions():
    return sluice("--idle-gpu-sessions", "--input", "jobs.psv", "--telemetry", "logs", "--now", NOW + 10).stdout


IDLE = {"DCGM_FI_DEV_GPU_UTIL": 0}
SIGNALS = [{"DCGM_FI_PROF_SM_ACTIVE": 0.6}, {"DCGM_FI_PROF_TENSOR_UTIL_RATIO": 0.2}, {"DCGM_FI_DEV_ENC_UTIL": 40},
           {"nvidia_smi_utilization_decoder_ratio": 0.4}, {"DCGM_FI_DEV_BOARD_POWER_WATTS": 301},
           {"DCGM_FI_DEV_ENFORCED_POWER_LIMIT": 250, "DCGM_FI_DEV_POWER_USAGE": 130}]
WORKING_LOGS = [save({**IDLE, **signal}) for signal in SIGNALS for save in (scrapes, dump)] + [
    smi("0 %, 55 %", columns="index, utilization.gpu [%], utilization.decoder [%]"),
    smi("0 %, 650.10 W", columns="index, utilization.gpu [%], power.draw [W]"),
    smi("0 %, 130.00 W, 250.00 W", columns="index, utilization.gpu [%], power.draw [W], power.limit [W]"),
    *("#Date Time gpu pwr sm enc\n" + "".join(f"{stamp(at, '%Y%m%d %H:%M:%S')} 0 {cells}\n" for at in RUN)
      for cells in ("650 0 0", "60 0 30"))]


@pytest.mark.parametrize("log", WORKING_LOGS, ids=range(len(WORKING_LOGS)))
def test_work_in_any_signal_spares_a_job(log):
    write("logs/n1.log", log)
    jobs()
    assert figures() == [None, 0]
    jobs(state="RUNNING")
    assert cancelled() == ["2"]


def test_work_in_another_format_spares_a_job():
    write("logs/n1.csv", smi(0))
    write("logs/n1.prom", scrapes({"DCGM_FI_DEV_POWER_USAGE": 650}))
    jobs(state="RUNNING")
    assert figures() == [None, 0]
    assert cancelled() == ["2"]


@pytest.mark.parametrize("signal", [{"DCGM_FI_PROF_GR_ENGINE_ACTIVE": 0.00004}, {"DCGM_FI_DEV_DEC_UTIL": 0},
                                    {"DCGM_FI_DEV_POWER_MGMT_LIMIT": 1200, "DCGM_FI_DEV_POWER_USAGE": 320}])
def test_the_signals_of_an_idle_card_spare_nothing(signal):
    write("logs/n1.prom", scrapes({**IDLE, **signal}))
    jobs(state="RUNNING")
    assert figures() == [0, 0]
    assert cancelled() == ["1", "2"]


def test_the_site_says_what_power_is_work():
    write("logs/n1.prom", scrapes({**IDLE, "DCGM_FI_DEV_POWER_USAGE": 350}))
    jobs(state="RUNNING")
    assert cancelled("telemetry-working-power-watts: 400\n") == ["1", "2"]


def test_a_pod_that_decodes_is_no_idle_session():
    jobs(state="RUNNING")
    for node, decoder in (("k1", 80), ("k2", 0)):
        write(f"logs/{node}.prom", scrapes({**IDLE, "DCGM_FI_DEV_FB_USED": 900, "DCGM_FI_DEV_DEC_UTIL": decoder},
                                           AROUND[:313], f'gpu="0",namespace="lab",pod="on-{node}"'))
    report = idle_sessions()
    assert "on-k1" not in report
    assert "on-k2" in report


@pytest.mark.parametrize("save", [scrapes, dump])
def test_an_amd_partition_has_the_mean_of_its_dies_and_not_its_cards_figures(save):
    jobs(job(), job(3))
    labels = 'gpu_id="{0}",gpu_partition_id="{0}",gpu_compute_partition_type="qpx",job_id="{1}"'.format
    write("logs/n1.prom", "".join(
        save({"gpu_gfx_activity": card, "gpu_power_usage": 8 * card, 'gpu_gfx_busy_instantaneous,xcc_index="0"': first,
              'gpu_gfx_busy_instantaneous,xcc_index="1"': second}, labels=labels(partition, number))
        for partition, number, card, first, second in ((0, 1, 75, 0, 0), (1, 3, 0, 100, 60))))
    assert sorted(figures()) == [0, 0, 80]


def test_a_mig_instance_is_judged_by_its_engine_and_not_by_its_neighbours_power():
    jobs(job(), job(3))
    write("logs/n1.prom", "".join(
        scrapes({**IDLE, "DCGM_FI_PROF_GR_ENGINE_ACTIVE": engine, "DCGM_FI_DEV_POWER_USAGE": 500},
                labels=f'gpu="0",GPU_I_ID="{number}",hpc_job="{number}"') for number, engine in ((1, 0), (3, 0.9))))
    assert sorted(figures()) == [0, 0, 90]


def test_a_mig_instances_utilization_of_0_is_no_figure():
    jobs()
    write("logs/n1.prom", scrapes(IDLE, labels='gpu="0",GPU_I_ID="1",hpc_job="1"'))
    assert figures() == [None, 0]


@pytest.mark.parametrize("value, mean", [(0.9, 90), (lambda at: 1 if at < START + HOUR else 41, 21)])
def test_dcgms_ratio_is_in_percent_if_it_ever_passes_1(value, mean):
    jobs()
    write("logs/n1.prom", scrapes({"DCGM_FI_DEV_GPU_UTIL_RATIO": value}))
    assert figures() == [mean, 0]


def test_a_gpu_exporter_that_reports_an_error_shows_no_idleness():
    jobs(state="RUNNING")
    write("logs/n1.prom", scrapes({"nvidia_smi_utilization_gpu_ratio": 0, "nvidia_smi_command_exit_code": 255}))
    assert figures() == [None, 0]
    assert cancelled() == ["2"]


@pytest.mark.parametrize("first", ["[N/A]", None])
def test_a_job_with_an_unknown_gpu_is_not_at_0(first):
    jobs(job(gpus=4))
    write("logs/n1.csv", "timestamp, index, utilization.gpu\n" + "".join(
        f"{at}, {gpu}, {value}\n" for at in RUN for gpu, value in enumerate([first, "0", "0", "0"]) if value))
    assert figures() == [None, 0]


V1, V2 = 'cgroup="/slurm/uid_5/job_1"', 'cgroup="/system.slice/slurmstepd.scope/job_1"'


def cgroup(**changes):
    return {"cgroup_cpu_total_seconds": lambda at: 4 * (at - START), "cgroup_memory_rss_bytes": 9 * GIB, **changes}


@pytest.mark.parametrize("save", [scrapes, dump])
def test_the_zeros_beside_an_error_are_passed_over(save):
    def fails(at):
        return at == START + HOUR

    jobs()
    write("logs/n1.prom", save(cgroup(cgroup_cpu_total_seconds=lambda at: 0 if fails(at) else 4 * (at - START),
                                      cgroup_exporter_collect_error=lambda at: int(fails(at))), labels=V2))
    assert figures(column="cpu_efficiency_pct")[0] == 50
    write("logs/n1.prom", save(cgroup(cgroup_cpu_total_seconds=0, cgroup_exporter_collect_error=1), labels=V2))
    assert figures(column="cpu_efficiency_pct")[0] is None


@pytest.mark.parametrize("second_file", ["logs/n1.prom", "logs/n1.later.prom"])
def test_a_counter_that_starts_again_gives_no_figure(second_file):
    jobs()
    write("logs/n1.prom", scrapes(cgroup(), RUN[:12], V2))
    with open(second_file, "a") as log:
        log.write(scrapes(cgroup(cgroup_cpu_total_seconds=lambda at: 4 * (at - RUN[12])), RUN[12:], V2))
    assert figures(column="cpu_efficiency_pct")[0] is None


@pytest.mark.parametrize("labels, gib", [(V2, 1), (V1, 9), ('jobid="1"', 9)])
def test_the_page_cache_is_taken_from_an_rss_that_includes_it(labels, gib):
    jobs()
    write("logs/n1.prom", scrapes(cgroup(cgroup_memory_cache_bytes=8 * GIB), labels=labels))
    assert figures(column="memory_used_bytes")[0] == gib * GIB


@pytest.mark.parametrize("label", ["778", "2", "s8FXKTA79XAR00"])
def test_a_sample_that_names_another_job_is_not_this_ones(label):
    jobs()
    write("logs/n1.prom", scrapes(IDLE, labels=f'gpu="0",hpc_job="{label}"'))
    assert figures() == [None, 0]


def test_a_job_that_was_suspended_is_unmeasured():
    jobs(job(elapsed=HOUR))
    write("logs/n1.csv", smi(lambda at: 90 if at < START + HOUR else 0))
    assert figures() == [None, 0]


@pytest.mark.parametrize("start, end, minutes, mean", [
    ("01:10", "01:50", 40, None), ("01:10", "02:10", 60, None), ("01:10", "02:10", 120, 45), ("00:00", "00:50", 50, 0)])
def test_a_start_in_the_repeated_hour_counts_only_if_its_end_proves_it(start, end, minutes, mean):
    """Clocks in New York go back at 06:00 UTC."""
    change = 1762063200
    jobs(job(start=f"2025-11-02T{start}:00", end=f"2025-11-02T{end}:00", elapsed=60 * minutes))
    times = range(change - 3 * HOUR, change + 3 * HOUR, STEP)
    write("logs/n1.csv", "timestamp, index, utilization.gpu\n" + "".join(
        f"{stamp(at - (4 if at < change else 5) * HOUR)}, 0, {90 if at >= change + 600 else 0}\n" for at in times))
    assert figures(env={"TZ": "America/New_York"})[0] == mean


def test_minor_numbers_are_not_taken_for_the_indexes_of_another_log():
    jobs(job(gpus=2))
    write("logs/n1.csv", "timestamp, index, uuid, utilization.gpu\n" + "".join(
        f"{at}, 0, GPU-a, 0\n{at}, 1, GPU-b, [N/A]\n" for at in RUN))
    write("logs/n1.prom", scrapes({'nvidia_gpu_duty_cycle,minor_number="1",uuid="GPU-a"': 0,
                                   'nvidia_gpu_duty_cycle,minor_number="0",uuid="GPU-b"': 90}, labels='name="A100"'))
    assert figures() == [45, 0]


@pytest.mark.parametrize("second_file", ["logs/a.prom", "logs/b.prom"])
def test_two_uuids_under_one_host_name_are_not_one_gpu(second_file):
    jobs()
    write("logs/a.prom", scrapes(IDLE, labels='gpu="0",Hostname="n1",UUID="GPU-a"'))
    with open(second_file, "a") as log:
        log.write(scrapes({"DCGM_FI_DEV_GPU_UTIL": 90}, labels='gpu="0",Hostname="n1",UUID="GPU-b"'))
    assert figures() == [None, 0]
    assert "node n1: two UUIDs" in warnings()


def test_a_card_that_replaces_another_is_the_same_gpu():
    jobs()
    write("logs/n1.prom", scrapes(IDLE, range(START - DAY, START - HOUR, STEP), 'gpu="0",UUID="GPU-a"') +
          scrapes({"DCGM_FI_DEV_GPU_UTIL": 90}, labels='gpu="0",UUID="GPU-b"'))
    assert figures() == [90, 0]


def test_a_given_node_wins_over_a_label():
    jobs()
    write("logs/first.prom", scrapes({"DCGM_FI_DEV_GPU_UTIL": 90}, labels='gpu="0",Hostname="0a1b2c3d4e51"'))
    write("config.yaml", "telemetry-nodes:\n  first.prom: n1\n")
    assert figures() == [90, 0]
    assert rows("telemetry", "logs/first.prom", "--node", "n7")[0]["node"] == "n7"


@pytest.mark.parametrize("text", [smi(95)[:-2], scrapes({"DCGM_FI_DEV_GPU_UTIL": 95})[:-16]], ids=["csv", "prom"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_last_line_that_was_cut_off_is_left_out(text, pack):
    pathlib.Path("n1.log").write_bytes(pack(text.encode()))
    assert rows("telemetry", "n1.log")[0]["mean_utilization_pct"] == 95


AROUND = range(START - DAY, NOW + DAY, STEP)


@pytest.mark.parametrize("lead, zone, name", [(5.5 * HOUR, "UTC+05:30", "Asia/Kolkata"),
                                              (-10 * HOUR, "UTC-10:00", "Pacific/Honolulu"),
                                              (HOUR, "UTC+01:00", "Europe/Berlin")])
def test_a_log_in_another_zone_is_named_until_the_site_says_which(lead, zone, name):
    jobs()
    write("logs/n1.csv.1", smi(during_job, AROUND[:300], lead))
    write("logs/n1.csv", smi(during_job, AROUND[300:], lead))
    assert figures() == [None, 0]
    assert f"probably {zone};" in warnings()
    assert "telemetry-zones" in sluice("doctor", "--input", "jobs.psv", "--telemetry", "logs", "--now", NOW,
                                       status=1).stdout
    write("config.yaml", f"telemetry-zones:\n  n[0-1]: {name}\n")
    assert figures() == [90, 0]


def test_each_node_of_one_file_has_its_own_zone():
    jobs(job(), job(3, "m1"))
    write("logs/all.csv", "timestamp, hostname, index, utilization.gpu\n" + "".join(
        f"{stamp(at + lead)}, {node}, 0, {during_job(at)}\n" for at in AROUND
        for node, lead in (("n1", 9 * HOUR), ("m1", 0))))
    write("config.yaml", 'telemetry-zones:\n  "n1*": Asia/Tokyo\n')
    assert sorted(figures()) == [0, 90, 90]


def test_an_unknown_zone_is_a_usage_error():
    write("config.yaml", "telemetry-zones:\n  n1: Mars/Olympus\n")
    assert "telemetry-zones must name zones" in sluice("telemetry", write("n1.csv", smi(0)), status=2).stderr


@pytest.mark.parametrize("begins, hours, labels, options", [
    (3, 2, 'gpu="0",pod="a"', []), (3, 1, 'gpu="0"', []), (3, 6, 'gpu="0"', []),
    (-5, 2, 'gpu="0"', ["-S", START - HOUR, "-E", NOW + DAY])])
def test_work_that_others_may_have_done_does_not_excuse_an_idle_job(begins, hours, labels, options):
    jobs()
    write("logs/n1.prom", scrapes({"DCGM_FI_DEV_GPU_UTIL": lambda at: 90 * (0 <= (at - START) / HOUR - begins < hours)},
                                  AROUND, labels))
    assert figures(*options) == [0, 0]


def test_samples_from_the_future_leave_their_node_unmeasured():
    jobs(state="RUNNING")
    write("logs/n1.csv", smi(0, range(START, NOW + 3 * HOUR + 1, STEP)))
    assert cancelled() == ["2"]
    assert "lie in the future, so its time zone is probably UTC+03:00" in warnings("--now", NOW)


def test_without_now_the_future_is_after_the_clock():
    jobs()
    clock = int(time.time())
    write("logs/n1.csv", smi(0) + smi(0, range(clock, clock + 2 * HOUR + 1, STEP)))
    assert figures() == [None, 0]


def test_logs_may_all_go_on_past_a_given_now():
    jobs(state="RUNNING")
    for name in ("logs/n1.csv", "logs/n2.csv"):
        write(name, smi(0, AROUND))
    assert cancelled() == ["1", "2"]


@pytest.mark.parametrize("wrong", [[NOW + 3000 * DAY], [START + HOUR + 7], [NOW + DAY, NOW + DAY + STEP], [DAY]])
@pytest.mark.parametrize("place", [0, 3, 6])
def test_a_wrong_time_stamp_hides_no_later_sample(wrong, place):
    jobs()
    write("logs/n1.csv.1", smi(80, [*RUN[:place], *wrong, *RUN[place:6]]))
    write("logs/n1.csv", smi(80, RUN[6:]))
    assert figures() == [80, 0]
    assert figures(column="gpu_coverage_pct")[0] >= 100 - 100 * STEP / (NOW - START) - 0.01


BAD_LOGS = [(b"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", "holds an error"),
            (gzip.compress(smi(0).encode())[:-30], "n1.log"), (smi("x, y").encode(), "no line can be read"),
            (scrapes({"site_gpu_busy": 40}).encode(), "telemetry-metrics"),
            (smi(40, columns="gpu, load").encode(), "no column")]


@pytest.mark.parametrize("content, cause", BAD_LOGS, ids=range(len(BAD_LOGS)))
def test_an_unusable_log_is_named_and_the_rest_goes_on(content, cause):
    jobs()
    pathlib.Path("logs/n1.log").write_bytes(content)
    command = ["jobs", "--input", "jobs.psv", "--telemetry"]
    assert figures() == [None, 0]
    assert cause in warnings()
    assert cause in sluice(*command, "logs", "--fail-on-bad-records", status=1).stderr
    assert cause in sluice(*command, "logs/n1.log", status=1).stderr
    assert cause in sluice("doctor", *command[1:], "logs", "--now", NOW, status=1).stdout


def test_device_ranks_come_to_the_same_verdicts():
    jobs(job(), job(3, "n3"), job(4, "n4"))
    write("logs/n1.csv.1", smi(during_job, AROUND[:300], 5 * HOUR))
    write("card/n1.csv", smi(during_job, AROUND[300:], 5 * HOUR))
    write("card/n3.csv", "No devices were found\n")
    write("card/n4.prom", scrapes({**IDLE, "DCGM_FI_DEV_POWER_USAGE": 650}))
    command = [SLUICE, "jobs", "--input", "jobs.psv", "--format", "csv", "--telemetry", "logs"]
    launched = run(*appfile([2, *command], [1, DEVICE, "--telemetry", "card"]))
    assert launched.stdout == run(*command, "--telemetry", "card").stdout
    assert "probably UTC+05:00" in launched.stderr
    assert "n3.csv" in launched.stderr


def test_the_collector_keeps_every_signal():
    served = scrapes({**IDLE, "DCGM_FI_PROF_SM_ACTIVE": 0.5, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE": 0.25,
                      "DCGM_FI_DEV_ENC_UTIL": 3, "DCGM_FI_DEV_DEC_UTIL": 4, "DCGM_FI_DEV_POWER_MGMT_LIMIT": 700}, [NOW])
    with exporter(served) as address:
        collect("--exporter", address)
    [gpu] = records()[0]["gpus"]
    assert [gpu[field] for field in ("sm", "tensor", "encoder", "decoder", "power_limit")] == [
        500000, 250000, 30000, 40000, 700000]


def test_the_version_2_fixture_spares_the_job_whose_tensor_cores_work():
    first = rows("telemetry", DATA / "spool_v2", "--fail-on-bad-records")[0]["first_epoch"]
    jobs(*(job(number, start=first, end=first + 60, elapsed=60) for number in (1, 3)))
    write("logs/n1.spool", "").write_bytes((DATA / "spool_v2").read_bytes())
    found = rows("jobs", "--input", "jobs.psv", "--telemetry", "logs")
    assert {row["job_id"]: row["gpu_utilization_pct"] for row in found} == {"1": None, "2": 0, "3": 0}


def test_a_collector_goes_on_in_a_spool_of_version_1():
    pathlib.Path("n1.spool").write_bytes((DATA / "spool_v1").read_bytes())
    with exporter(scrapes(IDLE, [NOW])) as address:
        collect("--exporter", address)
    assert [row["samples"] for row in rows("telemetry", "n1.spool", "--fail-on-bad-records")] == [4, 3]
    assert pathlib.Path("n1.spool").read_bytes()[12] == 2
