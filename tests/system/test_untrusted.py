"""sluice runs with privileges, on text that users choose and in folders that others can write to."""

import json
import os
import pathlib
import re
import stat

import pytest

import stand_in_sacct
from harness import DEVICE, NOW, NOW_TEXT, SLUICE, History, rows, run, sluice, write
from mail_site import SECTION, configure, mail, text_of
from store_site import ingest

ESCAPES = "\x1b]0;x\x07\x1b[2J\x9b2J\x08\x7f"
LOG = pathlib.Path("logs/low_gpu_efficiency/idle.csv")


def all_flags():
    flags = re.findall(r"^ +(--[a-z-]+)", sluice("--help").stdout.partition("Alerts")[2].split("\n\n")[0], re.M)
    assert len(flags) > 20
    return [flag for flag in flags if "cancel" not in flag and not flag.endswith("ies")]


def test_no_name_reaches_a_terminal_or_a_letter_as_an_escape(history, smtp):
    names = {column: column + ESCAPES for column in ("Account", "Partition", "QOS", "Cluster")}
    for user in ("idle", "idle" + ESCAPES):
        for shape in ({"gpu_pct": 0}, {"gpus": 0, "cpu_pct": 0}, {"State": "PREEMPTED"}, {"State": "PENDING"}):
            job = history.add(user, hours=900, JobName="interactive" + ESCAPES, **names, **shape)
    job = history.add("idle", JobName=ESCAPES, NodeList="n1", **names)
    write("n1.prom", f'DCGM_FI_DEV_FB_USED{{UUID="GPU{ESCAPES}",Hostname="n{ESCAPES}",pod="p{ESCAPES}"}} 5 {NOW}000\n'
                     f"bad{ESCAPES}\n")
    configure(smtp, SECTION.replace("[gpu]", "['*']").replace("lab", json.dumps(names["Cluster"])))
    source = ["--input", "history.psv", "--telemetry", "n1.prom"]
    shown = [sluice(*command) for command in (
        [*all_flags(), *source, "--config-file", write("none.yaml", "")], ["jobs", *source], ["explain", job, *source],
        ["replay", "--low-gpu-efficiency", "--input", "history.psv"], ["telemetry", "n1.prom"])]
    shown += [mail("--dry-run", status=1), mail(status=1), sluice("--low-gpu-efficiency", "--check", "--now", NOW_TEXT)]
    texts = [done.stdout + done.stderr for done in shown] + [text_of(smtp.messages[0]), LOG.read_text()]
    assert all("\\x1b" in text for text in texts[:3] + texts[4:6])
    assert [text for text in texts if re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)] == []


@pytest.mark.parametrize("user", ["../idle", "a/b", ".hidden", "-f", "a b", "a@x.org,b", "a>b", "a\rBcc: b", "*)(a=*"])
def test_a_user_name_reaches_no_path_or_header(history, smtp, user):
    history.add(user)
    configure(smtp)
    assert "the name is not safe" in mail(status=1).stderr
    assert not smtp.messages and not list(pathlib.Path().rglob("*.csv"))


def test_a_job_name_cannot_forge_a_record_or_stop_a_live_run(history):
    history.add("victim")
    [forged] = stand_in_sacct.jobs_of(history)
    order = ("JobID Cluster User Account Partition QOS State Submit Eligible Start End ElapsedRaw TimelimitRaw NNodes "
             "NCPUS AllocTRES NodeList TRESUsageInTot AdminComment JobName").split()
    names = [f"x{end}\n" + "".join(forged[name] + end for name in order) + "\n" for end in ("\x1f", "|")] + [
        "x\nJobID|User|State\n", "x\nJobID User\n----- ----\n", 'x\n{"jobs": []}\n', "x\nsacct: error: no\n", "x\n77\n",
        "x\nJobId=7 UserId=victim(1) JobState=COMPLETED Partition=gpu StartTime=1 EndTime=2\n", 'x"\n"', "\r"]
    for name in names:
        write("jobs.json", json.dumps([{**forged, "JobID": job, "User": "sly", "JobName": name} for job in (1, 2)]))
        jobs = rows("jobs", "--now", NOW_TEXT, "--fail-on-bad-records", env=stand_in_sacct.install())
        assert [(job["job_id"], job["user"]) for job in jobs] == [("1", "sly"), ("2", "sly")], name


def test_passwords_reach_no_child_and_no_message(history, smtp):
    history.add("idle")
    write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
    configure(smtp, top="smtp-user: me\nsmtp-password: hunter1\nldap-password: hunter2\nsmtp-passwrod: hunter3")
    env = {**stand_in_sacct.install(), "JOBSTATS_SMTP_PASSWORD": "hunter4"}
    said = [sluice(*command, "--now", NOW_TEXT, "-v", env=env, status=1)
            for command in (["--low-gpu-efficiency", "--email"], ["doctor"])]
    assert "hunter" not in "".join(done.stdout + done.stderr for done in said) + open("sacct.seen").read()


def test_passwords_cross_no_rank(history, smtp):
    history.add("idle")
    configure(smtp, top="smtp-user: me\nsmtp-password: hunter1\nldap-password: hunter2")
    run("mpirun", "-n", 1, SLUICE, "--low-gpu-efficiency", "--input", "history.psv", ":", "-n", 1, "strace", "-f",
        "-s", 1 << 20, "-o", "calls", "-e", "trace=readv,recvfrom,recvmsg", SLUICE,
        env={"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"})
    received = pathlib.Path("calls").read_text()
    assert "eff_thres_pct" in received and "hunter" not in received


@pytest.mark.parametrize("kind", ["link", "dangling link", "pipe"])
@pytest.mark.parametrize("place", [LOG, LOG.with_name(".idle.intent"), pathlib.Path("logs/.lock")], ids=str)
def test_nothing_planted_in_the_mail_history_is_followed(history, smtp, place, kind):
    history.add("idle")
    configure(smtp)
    precious = write("precious", "") if kind == "link" else pathlib.Path("precious")
    LOG.parent.mkdir(parents=True)
    os.mkfifo(place) if kind == "pipe" else place.symlink_to(precious.absolute())
    assert f"{place} is not a plain file" in mail(status=1).stderr
    assert not smtp.messages and (precious.read_text() == "" if kind == "link" else not precious.exists())


def test_a_linked_folder_of_logs_is_followed_only_where_no_one_else_could_have_made_it(history, smtp):
    history.add("idle")
    configure(smtp)
    os.mkdir("elsewhere")
    os.mkdir("logs")
    LOG.parent.symlink_to("../elsewhere")
    os.chmod("logs", 0o775)
    assert "is a link in a folder that others can write to" in mail(status=1).stderr and not os.listdir("elsewhere")
    os.chmod("logs", 0o755)
    mail()
    assert os.listdir("elsewhere") == ["idle.csv"]


def test_a_store_a_spool_and_the_debug_files_are_not_written_through_links(history):
    history.add("idle")
    ingest("--input", "history.psv")
    os.rename("store/manifest.txt", "precious")
    before = pathlib.Path("precious").read_text()
    for link in ("store/manifest.txt", "DEBUG_RAW.csv", "spool"):
        os.symlink(os.path.abspath("empty" if link == "spool" else "precious"), link)
    history.add("other")
    for command in ([SLUICE, "ingest", "--store", "store", "--input", "history.psv"],
                    [SLUICE, "--usage-overview", "--input", "history.psv", "--dump-files"],
                    [DEVICE, "collect", "--spool", "spool", "--exporter", "http://127.0.0.1:1/", "--count", 1]):
        assert "is not a plain file" in run(*command, status=1).stderr
    assert pathlib.Path("precious").read_text() == before and not os.path.exists("empty")


def test_nothing_is_made_world_writable_whatever_the_umask(smtp):
    History().add("idle")
    configure(smtp)
    write("report", "").chmod(0o666)
    mail("--output", "report", umask=0)
    ingest("--input", "history.psv", umask=0)
    run(DEVICE, "collect", "--spool", "spool", "--exporter", "http://127.0.0.1:1/", "--count", 1, umask=0)
    made = [*(pathlib.Path(name) for name in ("logs", "store", "spool", "report")), *pathlib.Path("logs").rglob("*"),
            *pathlib.Path("store").iterdir()]
    assert len(made) > 9 and [path for path in made if path.stat().st_mode & stat.S_IWOTH] == []
