"""Summaries from Prometheus and from Jobstats' database, and addresses from LDAP."""

import getpass
import http.server
import json
import pathlib
import threading

import pytest

import stand_in_sacct
from doctor_report import doctor
from harness import GIB, HOUR, NOW, NOW_TEXT, rows, run, sluice, summary, write
from mail_site import configure, mail, text_of
from servers import certificate, free_port, program, prometheus, series, serving

INPUT = ("--input", "history.psv", "--now", NOW_TEXT)


def running_job(history, user, by_label, cpu_per_s=4, gpu_pct=0, until=NOW):
    number = history.add(user, hours=2, ended=NOW, State="RUNNING", End="Unknown", AdminComment="")
    begin, node = NOW - 2 * HOUR, {"cluster": "lab", "instance": f"n{number}:9306", "jobid": number}
    gpu = {"cluster": "lab", "instance": f"n{number}:9445", "minor_number": 2, "jobid": number if by_label else ""}
    lines = series("cgroup_cpu_total_seconds", lambda at: cpu_per_s * (at - begin), begin, until, **node)
    lines += series("cgroup_cpu_total_seconds", 1e6, begin, until, step="0", **node)
    for metric, value in (("cpus", 8), ("memory_total_bytes", 512 * GIB), ("memory_rss_bytes", 48 * GIB),
                          ("memory_shmem_bytes", 16 * GIB)):
        lines += series(f"cgroup_{metric}", value, begin, until, **node)
    for metric, value in (("duty_cycle", gpu_pct), ("memory_used_bytes", GIB), ("memory_total_bytes", 80 * GIB),
                          ("jobId", number)):
        lines += series(f"nvidia_gpu_{metric}", value, begin, until, **gpu)
    return lines


def running_config(url, by_label, include="true"):
    write("jobstats/config.py", f'"""PROM_SERVER = "no"\n"""\nimport os\nPROM_SERVER = "{url}"\n'
                                f"GPU_EXPORTER_JOBID = {by_label}\nNOTES = [\n  1,  # ]\n]\n")
    common = f"cluster: lab, partitions: gpu, include_running_jobs: {include}"
    write("config.yaml", f"jobstats-config-path: jobstats\nzero-cpu-utilization: {{{common}}}\n"
          f"zero-util-gpu-hours: {{{common}, gpu_hours_threshold_user: 0, gpu_hours_threshold_admin: 0}}\n"
          f"too-much-cpu-mem-per-gpu: {{{common}, cpu_mem_per_gpu_limit: 256, cpu_mem_per_gpu_target: 128}}\n")


@pytest.mark.slow
@pytest.mark.parametrize("by_label", [True, False])
def test_running_jobs_are_measured_from_prometheus(history, by_label):
    lines = (running_job(history, "idle-gpu", by_label) + running_job(history, "idle-cpu", by_label, 0, 50)
             + running_job(history, "lost", by_label, 0, 0, until=NOW - 90 * 60))
    history.add("no-series", hours=2, ended=NOW, State="RUNNING", End="Unknown", AdminComment="")
    with prometheus(lines) as url:
        running_config(url, by_label)
        found = rows("--zero-util-gpu-hours", "--zero-cpu-utilization", "--too-much-cpu-mem-per-gpu", *INPUT)
        assert "Left out: 2 running jobs" in sluice("--zero-util-gpu-hours", *INPUT).stdout
        write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
        [review] = rows(1002, "-M", "lab", "--now", NOW_TEXT, env=stand_in_sacct.install())
        assert (review["finding"], review["gpu_utilization_pct"]) == ("running", 50)
        running_config(url, by_label, include="false")
        assert rows("--zero-util-gpu-hours", *INPUT) == []
    assert [(row["alert"][:8], row["user"]) for row in found if row["alert"].startswith("zero")] == [
        ("zero-uti", "idle-gpu"), ("zero-cpu", "idle-cpu")]
    assert {(row["memory_efficiency_pct"], row["memory_gib"]) for row in found[1:-1]} == {(12, 512)}


@pytest.mark.slow
def test_nodes_that_are_scraped_by_ipv6_address_stay_apart(history):
    number = history.add("ana", hours=2, ended=NOW, State="RUNNING", End="Unknown", AdminComment="", NNodes=2)
    begin, lines = NOW - 2 * HOUR, []
    for address, busy_cores in (("[fd00::1]:9306", 4), ("[fd00::2]:9306", 0)):
        node = {"cluster": "lab", "instance": address, "jobid": number}
        lines += series("cgroup_cpu_total_seconds", lambda at: busy_cores * (at - begin), begin, NOW, **node)
        lines += series("cgroup_cpus", 4, begin, NOW, **node)
    with prometheus(lines) as url:
        running_config(url, True)
        write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
        [review] = rows(number, "-M", "lab", "--now", NOW_TEXT, env=stand_in_sacct.install())
    assert round(review["cpu_efficiency_pct"]) == 50


@pytest.mark.slow
def test_a_cgroup_error_or_a_restarted_counter_leaves_a_running_job_unmeasured(history):
    lines = [line for user in ("own", "node", "neighbour", "earlier") for line in running_job(history, user, True, 0)]
    for number, cgroup, ago in ((1001, "/slurm/job_1001", HOUR), (1002, "/slurm", HOUR),
                                (1003, "/slurm/job_10030", HOUR), (1004, "/slurm", 3 * HOUR)):
        lines += series("cgroup_exporter_collect_error", 1, NOW - ago, NOW - ago + 60, cluster="lab",
                        instance=f"n{number}:9306", cgroup=cgroup)
    lines += [line for line in running_job(history, "restarted", True) if not line.startswith("cgroup_cpu_total")]
    lines += series("cgroup_cpu_total_seconds", lambda at: 0.01 * (at < NOW - HOUR), NOW - 2 * HOUR, NOW,
                    cluster="lab", instance="n1005:9306", jobid=1005)
    with prometheus(lines) as url:
        running_config(url, True)
        assert [row["user"] for row in rows("--zero-cpu-utilization", *INPUT)] == ["earlier", "neighbour"]


@pytest.mark.slow
@pytest.mark.parametrize("by_label", [True, False])
def test_another_signal_keeps_a_running_job_from_being_called_idle(history, by_label):
    lines = []
    for number, (user, metric, value) in enumerate([
            ("engine", "graphics_util_percent", 0.8), ("sm", "sm_util_percent", 0.4),
            ("tensor", "any_tensor_util_percent", 0.1), ("hot", "power_usage_milliwatts", 450_000),
            ("idle", "power_usage_milliwatts", 70_000)], 1001):
        lines += running_job(history, user, by_label)
        lines += series(f"nvidia_gpu_{metric}", value, NOW - 2 * HOUR, NOW, cluster="lab", instance=f"n{number}:9445",
                        minor_number=2, jobid=number if by_label else "")
    with prometheus(lines) as url:
        running_config(url, by_label)
        assert [row["user"] for row in rows("--zero-util-gpu-hours", *INPUT)] == ["idle"]
        write("config.yaml", "telemetry-working-power-watts: 500\n" + pathlib.Path("config.yaml").read_text())
        assert {row["user"] for row in rows("--zero-util-gpu-hours", *INPUT)} == {"hot", "idle"}


@pytest.mark.parametrize("mark", [{"warnings": ["remote read failed"]}, {"isPartial": True}])
def test_a_partial_answer_is_not_believed(history, mark):
    class Partial(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            result = [{"metric": {"sluice_job": "0", "sluice_term": term, "instance": "n1", "minor_number": "0"},
                       "value": [NOW, value]} for term, value in (("mean0", "0"), ("slots0", "120"))]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"status": "success", "data": {"result": result}, **extra}).encode())

    running_job(history, "ann", True)
    with http.server.HTTPServer(("127.0.0.1", 0), Partial) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        running_config(f"http://127.0.0.1:{server.server_port}", True)
        extra = {}
        assert "ann" in sluice("--zero-util-gpu-hours", *INPUT).stdout
        extra = mark
        done = sluice("--zero-util-gpu-hours", *INPUT, status=1)
        server.shutdown()
    assert "only part of its answer" in done.stderr
    assert "ann" not in done.stdout.split()


@pytest.mark.slow
def test_a_batch_that_is_too_much_is_halved_and_a_server_that_is_down_fails_only_its_part(history):
    lines = [line for number in range(30) for line in running_job(history, f"u{number}", True)]
    history.add("finished", gpu_pct=0)
    with prometheus(lines, "--query.max-samples=1000") as url:
        running_config(url, True)
        assert len(rows("--zero-util-gpu-hours", *INPUT)) == 31
    with prometheus(lines[:2000], "--query.max-samples=5") as url:
        running_config(url, True)
        assert "answered 422" in sluice("--zero-util-gpu-hours", *INPUT, status=1).stderr
    done = sluice("--zero-util-gpu-hours", *INPUT, status=1)
    assert "cannot be reached" in done.stderr and "finished" in done.stdout


@pytest.mark.parametrize("answer, blamed", [
    ("lab|64|2|16|n[1-2]\nlab|32|2|16|n3\nfar|64|2|16|n3\nrubbish\nlab|0|0|0|n4\n", ["cores", "unlisted"]),
    ("", ["cores", "threads", "unlisted"]), (None, ["cores", "threads", "unlisted"])])
def test_sinfo_tells_which_nodes_have_two_threads_a_core(history, answer, blamed):
    for user, node in (("threads", "n2"), ("cores", "n3"), ("unlisted", "n4")):
        history.add(user, gpus=0, cpu_pct=49, NodeList=node)
    write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
    if answer is not None:
        write("sinfo.txt", answer)
    write("config.yaml", "low-cpu-efficiency-1: {cluster: lab, partitions: gpu, eff_thres_pct: 60,\n"
                         "  absolute_thres_hours: 1, eff_target_pct: 90}")
    found = rows("--low-cpu-efficiency", "--now", NOW_TEXT, env=stand_in_sacct.install())
    assert sorted(row["user"] for row in found) == blamed


def test_code_in_config_py_is_not_run_or_guessed_at(history):
    running_config("http://127.0.0.1:1", True)
    with open("jobstats/config.py", "a") as file:
        file.write('if open("ran", "w"):\n    PROM_SERVER = "http://127.0.0.1:2"\n')
    assert "line 10: PROM_SERVER is not a plain value" in sluice("--zero-util-gpu-hours", *INPUT, status=2).stderr
    assert not pathlib.Path("ran").exists()


@pytest.mark.slow
def test_summaries_come_from_the_database_and_else_from_admin_comment(history):
    in_table = summary({"n1": {"gpu_utilization": {"0": 77}}})
    jobs = [history.add("a", AdminComment=""), history.add("b", gpu_pct=11), history.add("c", AdminComment="")]
    history.add("a", hours=3, ended=NOW - 120 * HOUR, JobID=jobs[0], State="REQUEUED", AdminComment="")
    setup = write("setup.sql", f"""CREATE DATABASE jobstats;
        CREATE USER reader@'127.0.0.1' IDENTIFIED BY 's3cret';
        GRANT SELECT ON jobstats.* TO reader@'127.0.0.1';
        CREATE TABLE jobstats.job_summary (cluster VARCHAR(40), jobid BIGINT, admin_comment LONGTEXT,
                                           total_time DOUBLE, created_at DATETIME DEFAULT '2026-03-10');
        INSERT INTO jobstats.job_summary (cluster, jobid, admin_comment, total_time)
            VALUES ('lab', {jobs[0]}, '{in_table}', 360000), ('other', {jobs[2]}, '{in_table}', NULL);\n""")
    port, here = free_port(), pathlib.Path.cwd()
    common = ["--no-defaults", f"--datadir={here}/db", "--innodb-log-file-size=8M"]
    run(program("mariadb-install-db"), *common, "--skip-test-db")
    with serving([program("mariadbd"), *common, f"--user={getpass.getuser()}", "--bind-address=127.0.0.1",
                  "--skip-name-resolve", f"--port={port}", f"--socket={here}/s", f"--init-file={here / setup}"], port):
        write("config.yaml", "use-external-db: true\njobstats-config-path: .")
        write("my.cnf", f"[client]\nhost=127.0.0.1\nport={port}\nuser=reader\npassword=s3cret\n")
        login = f"'host': '127.0.0.1', 'port': {port},\n  'user': 'reader',  # read only\n  'password': 's3cret',"
        for keys in (login, "'port': 3306, 'config_file': 'my.cnf'"):
            write("config.py", f"EXTERNAL_DB_CONFIG = {{\n  'enabled': True,\n  {keys}\n}}\n")
            assert [row["gpu_utilization_pct"] for row in rows("jobs", *INPUT)] == [None, 77, 11, None]
        run(program("mariadb"), "--no-defaults", f"--socket={here}/s", "jobstats", "-e",
            "ALTER TABLE job_summary ADD updated_at DATETIME; UPDATE job_summary SET created_at = '2025-01-01'")
        assert [row["gpu_utilization_pct"] for row in rows("jobs", *INPUT)] == [None, None, 11, None]
        run(program("mariadb"), "--no-defaults", f"--socket={here}/s", "jobstats", "-e",
            "UPDATE job_summary SET updated_at = '2026-03-10'")
        assert [row["gpu_utilization_pct"] for row in rows("jobs", *INPUT)] == [None, 77, 11, None]
        write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
        assert rows(jobs[0], env=stand_in_sacct.install())[0]["gpu_utilization_pct"] == 77
        write("my.cnf", f"[client]\nhost=127.0.0.1\nport={port}\nuser=reader\npassword=wrong\n")
        assert "Access denied" in sluice("jobs", *INPUT, status=1).stderr
    write("config.py", "EXTERNAL_DB_CONFIG = {'enabled': False}\n")
    assert "using AdminComment" in sluice("jobs", *INPUT).stderr


def test_the_doctor_warns_if_sinfo_fails(history):
    history.add("ann")
    write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
    report = doctor("--now", NOW_TEXT, env=stand_in_sacct.install())
    assert "hardware threads are unknown: sinfo failed" in report.said("slurm", "warning")


@pytest.mark.slow
def test_addresses_and_names_from_ldap(history, smtp):
    (cert, key), port = certificate(), free_port()
    pathlib.Path("db").mkdir()
    write("slapd.conf", "".join(f"include /etc/ldap/schema/{name}.schema\n" for name in
                                ("core", "cosine", "inetorgperson"))
          + f"TLSCertificateFile {cert}\nTLSCertificateKeyFile {key}\nmoduleload back_mdb\ndatabase mdb\n"
            "suffix dc=test\nrootdn cn=admin,dc=test\nrootpw s3cret\ndirectory db\nrequire authc\n")
    long_address = "a" * 60 + "@" + "b" * 40 + ".example"
    run(program("slapadd"), "-f", "slapd.conf", input=(
        "dn: dc=test\nobjectClass: domain\ndc: test\n\ndn: uid=known,dc=test\nobjectClass: inetOrgPerson\n"
        f"uid: known\ncn: x\nsn: x\ndisplayName:: w4ltaWxlIFguIFRlc3Q=\nmail: {long_address}\n"))
    for user in ("known", "stranger"):
        history.add(user)
    write("password", "s3cret\n")
    configure(smtp, top=f"email-method: ldap\ngreeting-method: ldap\nldap-server: 127.0.0.1:{port}\n"
                        "ldap-dn: cn=admin,dc=test\nldap-base-dn: dc=test\nldap-password-file: password")
    with serving([program("slapd"), "-d", "0", "-f", "slapd.conf", "-h", f"ldaps://127.0.0.1:{port}"], port):
        assert "LDAP at" in mail(status=1).stderr and not smtp.messages
        assert "LDAP at" in doctor(*INPUT, status=1).said("ldap")
        assert "ldap" in doctor(*INPUT, env={"LDAPTLS_CACERT": str(cert)}).names("ok")
        assert "stranger has no valid address" in mail(status=1, env={"LDAPTLS_CACERT": str(cert)}).stderr
    assert text_of(smtp.messages[0]).startswith("Hi Émile (known),") and smtp.take() == [long_address]
