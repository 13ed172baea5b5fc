"""One letter for each user: what it says, how often it comes, and who else reads which part of it."""

import csv
import pathlib
import random
import re

import pytest

import plain_site
from harness import DAY, HOUR, NOW, ROOT, SLUICE, rows, sluice, write
from killing import killed_at_each_step
from mail_site import arguments, configure, mail, text_of
from plain_site import dump, job

WEEK = 7 * DAY
TWO_SCREENS = 48
ON = "one-letter-per-user: true\n"
PLACE = "cluster: lab, partitions: [gpu]"
GPU = f"low-gpu-efficiency-1: {{{PLACE}, eff_thres_pct: 15, absolute_thres_hours: 50, eff_target_pct: 50}}\n"
CPU = f"low-cpu-efficiency-1: {{{PLACE}, eff_thres_pct: 55, absolute_thres_hours: 50, eff_target_pct: 85}}\n"
BOTH = ["--low-cpu-efficiency"]
CONTACTS = "account-contacts: {physics: pi-physics@example.org, biology: pi-biology@example.org}\n"
PLAIN = {**plain_site.SECTIONS, "excessive-time-cpu": "absolute_thres_hours: 1, overall_ratio_threshold: 0.2"}


def letters_in(preview):
    found = re.findall(r"^To: (\w+)@.*?\n\n(.*?)(?=\n=== Not sent|\Z)", preview, re.MULTILINE | re.DOTALL)
    assert len(found) == len(dict(found))
    return dict(found)


def letters_about(records, *options):
    sections = "".join(f"{name}-1: {{{', '.join(filter(None, ['cluster: lab, partitions: [main]', keys]))}}}\n"
                       for name, keys in PLAIN.items())
    write("config.yaml", f"sender: rc@example.org\nemail-domain-name: example.org\nviolation-logs-path: logs\n{ON}"
          + sections)
    return letters_in(sluice(*(f"--{name}" for name in PLAIN), "--input", dump(records), "--email", "--dry-run",
                             "--now", NOW, *options).stdout)


def flat(text):
    return " ".join(text.split())


def assert_fits_two_screens(text):
    assert len(text.splitlines()) <= TWO_SCREENS
    assert max(map(len, text.splitlines())) <= 80


def logged(folder, user="idle"):
    path = pathlib.Path("logs", folder, f"{user}.csv")
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def inbox(smtp):
    texts = {message["To"].split("@")[0]: f"{message['Subject']}\n{text_of(message)}" for message in smtp.messages}
    assert len(smtp.take()) == len(texts)
    return texts


def weeks_mailed(history, smtp, weeks_of_waste, top=ON):
    for week in weeks_of_waste:
        history.add("idle", ended=NOW + week * WEEK - HOUR)
    configure(smtp, GPU, top)
    return [week for week in weeks_of_waste if mail(later=week * WEEK) and smtp.take()]


def test_the_demos_letters_fit_on_two_screens(site):
    example = (ROOT / "config" / "config.yaml").read_text()
    write("config.yaml", ON + re.sub(r"(?m)^ +email_file:.*\n", "", example).replace("/var/lib/sluice/", ""))
    flags = [f"--{name}" for name in re.findall(r"(?m)^([a-z-]+)-1:", example) if "cancel" not in name]
    letters = letters_in(sluice(*flags, "--input", site / "history.psv", "--telemetry", site / "nic1", "--telemetry",
                                site / "nic2", "--now", NOW, "--email", "--dry-run").stdout)
    assert {"u102", "u105"} <= set(letters)
    for text in letters.values():
        assert_fits_two_screens(text)
    assert letters["u102"].splitlines()[2] == 'The one change that would help most: keep the GPUs busier in "train".'
    assert "The GPUs were busy 12% of the time" in letters["u102"]
    assert "#SBATCH --cpus-per-task=10 " in letters["u102"]


def test_an_array_of_5000_tasks_is_one_group_whose_hours_count_once():
    records = []
    for task in range(5000):
        records += job(9000 + task, "ann", hours=3 if task == 4321 else 1, cpu_pct=12.5, JobID=f"77_{task}",
                       memory_gib=20 if task == 17 else 2, JobName="sweep")
    [text] = letters_about(records).values()
    assert_fits_two_screens(text)
    assert '"sweep" on lab (main): 5000 tasks of array 77, started 10 Mar' in flat(text)
    assert re.findall(r"(\d+) CPU-hours", flat(text)) == [str(7 * 5002)]
    assert "cores were busy" not in flat(text)
    assert re.findall(r"(?m)^#SBATCH (\S+)", text) == ["--nodes=1", "--cpus-per-task=1", "--mem=24G", "--time=03:40:00"]


@pytest.mark.parametrize("seed", range(4))
def test_the_lines_suit_every_job_and_no_layout_changes_the_letter(seed):
    dice = random.Random(seed)
    jobs = [{"hours": dice.randint(1, 9), "cpu_pct": dice.randint(5, 45), "memory_gib": dice.randint(1, 90)}
            for _ in range(30)]
    records = [line for i, each in enumerate(jobs) for line in job(100 + i, "ann", cores=32, JobName=f"md{i}", **each)]
    text = letters_about(records)["ann"]
    asked = dict(re.findall(r"(?m)^#SBATCH --([a-z-]+)=(\d+)", text))
    assert 32 > int(asked["cpus-per-task"]) >= max(32 * each["cpu_pct"] / 100 for each in jobs)
    assert 512 > int(asked["mem"]) >= max(each["memory_gib"] for each in jobs)
    assert 12 > int(asked["time"]) >= max(each["hours"] for each in jobs)
    assert letters_about(records, "--threads", 3)["ann"] == text


def test_a_job_that_ran_out_of_memory_keeps_its_like_from_a_smaller_request():
    records = job(1, "ann", cpu_pct=20, memory_gib=2) + job(2, "ann", cpu_pct=20, State="OUT_OF_MEMORY")
    text = letters_about(records)["ann"]
    assert "--cpus-per-task=2 " in text
    assert "--mem=512G " in text
    assert "would have been enough" not in text
    assert "1 of them ran out of memory" in text
    assert "help most: ask for fewer cores" in text


def test_jobs_that_should_use_fewer_nodes_get_no_lines_for_their_old_number(history, smtp):
    history.add("idle", gpus=2, NNodes=2, cpu_pct=10)
    configure(smtp, CPU + f"multinode-gpu-fragmentation-1: {{{PLACE}, gpus_per_node: 4}}", ON)
    text = mail(*BOTH, "--dry-run", flag="--multinode-gpu-fragmentation").stdout
    assert "cores were busy" in text
    assert re.findall(r"#SBATCH (\S+)", text) == ["--nodes=1", "--gpus=2"]


def test_a_store_gives_the_same_letter():
    records = [line for i in range(9) for line in job(i + 1, "ann", cpu_pct=20, memory_gib=i + 1)]
    text = letters_about(records)["ann"]
    sluice("ingest", "--input", "jobs.psv", "--store", "store")
    assert letters_in(sluice(*(f"--{name}" for name in PLAIN), "--input", "store", "--email", "--dry-run",
                             "--now", NOW).stdout) == {"ann": text}


def test_many_kinds_of_job_still_fit_and_the_rest_are_counted():
    names = [a + b + "x" * 60 for a in "abcdef" for b in "abcde"]
    records = [line for i, name in enumerate(names)
               for line in job(1 + i, "ann", gpus=1, peak=3, cpu_pct=20, memory_gib=2, JobName=name)]
    text = letters_about(records)["ann"]
    assert_fits_two_screens(text)
    assert f"Not shown: {30 - text.count('on lab (main)')} more jobs" in text


def test_each_alert_in_the_letter_has_its_own_history(history, smtp):
    history.add("idle")
    history.add("idle", Partition="big")
    second = GPU.replace("-1", "-2").replace("[gpu]", "[big]")
    configure(smtp, GPU + CPU + second, ON + "letter-opening: From the HPC team.\nletter-signature: |\n  Pat\n  HPC\n")
    mail(*BOTH)
    text = inbox(smtp)["idle"]
    assert "Hello idle,\n\nFrom the HPC team.\n" in text
    assert text.endswith("\nPat\nHPC\n")
    assert [row["Alert-Partitions"] for row in logged("low_gpu_efficiency")] == ["gpu", "big"]
    assert [row["Efficiency"] for row in logged("low_cpu_efficiency")] == ["50"]
    assert "3 held back" in mail(*BOTH, later=HOUR).stderr
    assert smtp.take() == []


def test_a_jobs_name_stays_text(history, smtp):
    history.add("idle", JobName="<b>a&b\x1b[2J" + "é" * 40)
    configure(smtp, GPU, ON)
    mail()
    [message] = smtp.messages
    assert '"<b>a&b\\x1b[2Jéé' in text_of(message)
    assert "\ufffd" not in text_of(message)
    assert "&lt;b&gt;a&amp;b" in message.get_body("html").get_content()
    assert message["Subject"] == "Your jobs: keep the GPUs busier"


def test_repeats_back_off_and_replay_agrees(history, smtp):
    assert weeks_mailed(history, smtp, range(24)) == [0, 1, 3, 7, 15, 23]
    replay = rows("replay", "--low-gpu-efficiency", "--input", "history.psv", "--now", NOW + 23 * WEEK)
    assert replay[0]["emails_sent"] == 6


def test_a_clean_spell_starts_over_and_other_sites_do_not_back_off(history, smtp):
    assert weeks_mailed(history, smtp, [0, 1, 2, 3, 9, 10, 11, 12]) == [0, 1, 3, 9, 10, 12]
    history.add("idle", ended=NOW + 13 * WEEK - HOUR)
    assert "1 held back, since repeats back off" in mail(later=13 * WEEK).stderr
    configure(smtp, GPU.replace("}", ", email_file: email/low.txt}"))
    mail(later=13 * WEEK)
    assert smtp.take() == ["idle@example.org"]


def test_replay_holds_back_the_letters_to_a_snoozed_user(history, smtp):
    assert weeks_mailed(history, smtp, range(4), ON + "snoozed-users: {idle: 2026-03-20}\n") == [2, 3]
    replay = rows("replay", "--low-gpu-efficiency", "--input", "history.psv", "--now", NOW + 3 * WEEK)
    assert (replay[0]["emails_sent"], replay[0]["first"]) == (2, "2026-03-24")


@pytest.mark.parametrize("date", ["2026-03-13", "2026/03/13", "13 March 2026", "13.03.2026", "3/13/2026"])
def test_a_snoozed_user_is_counted_and_mailed_from_the_date(history, smtp, date):
    history.add("idle")
    configure(smtp, GPU + CPU, ON + f"snoozed-users: {{idle: {date}}}\n")
    assert "1 user flagged but snoozed" in mail(*BOTH, later=2 * DAY).stderr
    assert smtp.take() == []
    mail(*BOTH, later=3 * DAY)
    assert smtp.take() == ["idle@example.org"]


@pytest.mark.parametrize("top, problem", [
    (ON + "snoozed-users: {idle: 03/04/2026}", "not a date"), (ON + "snoozed-users: {idle: 26/12/25}", "not a date"),
    (ON + "snoozed-users: {idle: soon}", "not a date"), (ON + "account-contacts: {a: x y}", "not an address"),
    (ON + "account-digests: true", "needs account-contacts"), (ON + "copy-contact-after: 2", "needs account-contacts")])
def test_a_wrong_key_stops_the_run(history, smtp, top, problem):
    configure(smtp, GPU, top)
    assert problem in mail(status=2).stderr


def test_contacts_read_only_their_accounts_jobs(history, smtp):
    for week in range(2):
        ended = NOW + week * WEEK - HOUR
        history.add("idle", Account="physics", JobName="quarks", ended=ended)
        history.add("idle", Account="biology", JobName="genes", hours=60, ended=ended)
        history.add("other", Account="chemistry", JobName="bonds", ended=ended)
    configure(smtp, GPU, ON + CONTACTS + "copy-contact-after: 1\n")
    mail()
    assert set(inbox(smtp)) == {"idle", "other"}
    mail(later=WEEK)
    copies = inbox(smtp)
    assert "The contact of biology and physics gets a copy" in flat(copies["idle"])
    assert "gets a copy" not in flat(copies["other"])
    configure(smtp, GPU, ON + CONTACTS + "account-digests: true\n")
    mail(later=WEEK + HOUR)
    digests = inbox(smtp)
    assert set(digests) == {"pi-physics", "pi-biology"}
    for texts in (copies, digests):
        for contact, own, hours in (("pi-physics", {"physics", "quarks"}, 95),
                                    ("pi-biology", {"biology", "genes"}, 57)):
            assert set(re.findall("physics|biology|chemistry|quarks|genes|bonds", texts[contact])) == own
            assert set(re.findall(r"(\d+) GPU-hours", flat(texts[contact]))) == {str(hours)}
    mail(later=WEEK + DAY)
    assert smtp.take() == []


def test_a_refused_letter_waits_with_its_copies_and_each_admin_reads_their_sections(history, smtp):
    history.add("idle")
    configure(smtp, GPU.replace("}", ", admin_emails: [all@example.org]}")
              + CPU.replace("}", ", admin_emails: [all@example.org, cpu@example.org]}"), ON)
    smtp.refused = {"idle@example.org"}
    mail(*BOTH, status=1)
    mail(*BOTH, status=1, later=HOUR)
    assert (smtp.take(), logged("low_gpu_efficiency")) == ([], [])
    smtp.refused = set()
    mail(later=DAY)
    texts = inbox(smtp)
    assert texts["all"] == texts["idle"]
    assert "GPUs were busy" in flat(texts["idle"])
    assert "GPUs were busy" not in flat(texts["cpu"])
    assert "cores were busy" in flat(texts["cpu"])
    assert len(logged("low_gpu_efficiency")) == len(logged("low_cpu_efficiency")) == 1


def test_the_brake_holds_a_section_out_of_letters_and_digests(history, smtp):
    for number in range(51):
        history.add(f"u{number}", Account="physics")
    configure(smtp, GPU.replace("}", ", num_top_users: 99}"), ON + CONTACTS + "account-digests: true\n")
    assert "mails none" in mail(status=1).stderr
    assert smtp.take() == []


@pytest.mark.slow
def test_no_kill_sends_the_letter_twice_or_leaves_one_history_behind(history, smtp):
    history.add("idle")
    configure(smtp, GPU + CPU, ON)
    for step in killed_at_each_step([SLUICE, *arguments(*BOTH)], ["logs"]):
        mail(*BOTH)
        assert len(smtp.take()) <= 1, step
        assert len(logged("low_gpu_efficiency")) == len(logged("low_cpu_efficiency")) == 1, step


def test_a_filtered_run_sends_no_digest_and_so_does_not_hold_back_the_whole_one(history, smtp):
    history.add("ann", Account="physics")
    history.add("bo", Account="physics")
    configure(smtp, GPU, ON + CONTACTS + "account-digests: true\n")
    mail("-u", "ann")
    assert smtp.take() == ["ann@example.org"]
    mail()
    assert sorted(smtp.take()) == ["bo@example.org", "pi-physics@example.org"]


def test_no_request_is_given_that_cuts_next_to_nothing():
    records = job(1, "ann", cores=128, cpu_pct=20, NNodes=4, NodeList="n[1-4]", AllocTRES="cpu=128,mem=512G,node=4")
    assert "--cpus-per-task" not in letters_about(records)["ann"]
