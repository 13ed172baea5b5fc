"""The diagnoses and the two alerts that rest on profiles: true cases, near misses and missing data."""

import re
import shutil

import pytest

from diagnosis_site import (CARDS, ENDED, HUNG, IDLE, IDS, RUNNING, SLACK, add_job, check_every_letter, every_letter,
                            letters_in, make_site, telemetry_of)
from harness import DEVICE, HOUR, NOW, ROOT, SLUICE, appfile, rows, run, sluice, write
from mail_site import configure, text_of
from plain_site import dump


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return make_site(tmp_path_factory.mktemp("cases"))


def sources(folder, now=NOW):
    return ["--input", folder / "jobs.psv", *telemetry_of(folder), "--now", now]


@pytest.fixture(scope="module")
def reviews(cases):
    return {row["user"]: row for row in rows(*IDS.values(), *sources(cases))}


@pytest.fixture(scope="module")
def letters(cases):
    return sluice(*every_letter(cases), *telemetry_of(cases)).stdout


def test_each_job_gets_the_diagnoses_that_its_profile_shows_and_no_other(reviews):
    expected = {user: names for user, (_, _, names) in ENDED.items()}
    expected.update({user: ["stalled"] * bool(signs) for user, (_, _, signs) in RUNNING.items() if user != "stale"})
    assert {user: (reviews[user]["diagnoses"] or "").split() for user in expected} == expected


@pytest.mark.parametrize("user, name, hours", [("head", "idle_start", 6), ("tail", "idle_end", 9),
                                               ("one", "some_idle_gpus", 30), ("starved", "starved_gpus", 7.5),
                                               ("sm", "low_sm", 8.6)])
def test_the_hours_at_stake(reviews, user, name, hours):
    assert reviews[user]["finding"] == name
    assert reviews[user][f"{name}_gpu_hours"] == pytest.approx(hours, abs=0.1)


def test_the_request_fits_the_diagnosis(reviews, letters):
    for user, wanted, unwanted in (("tail", "--time=01:15:00    # if it ends", "--time=10"),
                                   ("tail", "--cpus-per-task=4", "--cpus-per-task=1"),
                                   ("tail-timeout", "--time=02:25:00", "--time=20"),
                                   ("starved", "--gpus=1", "--cpus-per-task"), ("one", "--gpus=1", "--gpus=4")):
        for text in (reviews[user]["sbatch"], letters_in(letters, "Low GPU")[user]):
            assert wanted in text
            assert unwanted not in text


def test_a_job_that_stalled_is_not_told_to_ask_for_more_time(reviews):
    assert "--time" not in (reviews["hung-timeout"]["sbatch"] or "")


def test_the_remedy_for_an_idle_end_follows_what_the_cores_did(reviews):
    assert "look for a sleep" in reviews["tail"]["diagnoses_text"]
    assert "Move its last steps" in reviews["tail-timeout"]["diagnoses_text"]


def test_every_job_fits_one_screen_of_ascii_with_its_plot(cases):
    texts = re.split(r"\n(?=Job \d)", sluice(*IDS.values(), *sources(cases), env={"LC_ALL": "C"}).stdout)
    assert len(texts) == len(IDS)
    for text in texts:
        assert text.isascii()
        assert "_ idle" in text
        assert len(text.splitlines()) <= 25
        assert max(len(line) for line in text.splitlines() if "[" not in line) <= 80


def test_a_gap_is_not_drawn_as_idleness(cases):
    assert "GPU use     |==========?========|  over 10.0h; ? unknown" in sluice(IDS["one-gap"], *sources(cases)).stdout


def test_an_array_counts_its_tasks_by_diagnosis(tmp_path):
    users = [*ENDED, "tail", "tail"]
    dump([{**add_job(tmp_path, str(100 + index), "ann", ENDED[user][0], **ENDED[user][1]), "JobID": f"100_{index}"}
          for index, user in enumerate(users)])
    text = sluice("100", *sources(tmp_path)).stdout
    assert re.search(r"  5 left GPUs idle at the end \(49\.\d GPU-hours\); see sluice 100_4\n", text)
    assert len(text.splitlines()) <= 45


def test_letters_tell_the_true_cases_and_no_other(letters):
    check_every_letter(letters)


def test_the_tag_is_empty_without_a_profile(cases, history):
    history.add("idle", Partition="main")
    text = letters_in(sluice(*every_letter(cases)[:-1], "history.psv").stdout, "Low GPU")["idle"]
    assert text.strip().startswith("# Enough")


@pytest.mark.slow
@pytest.mark.parametrize("hosts, devices", [(1, 2), (3, 1)])
def test_the_layout_never_changes_a_letter_or_a_review(cases, letters, hosts, devices):
    cards = [[1, DEVICE, "--telemetry", cases / card]
             for card in CARDS] if devices == 2 else [[1, DEVICE, *telemetry_of(cases)]]
    assert run(*appfile([hosts, SLUICE, *every_letter(cases)], *cards)).stdout == letters
    review = [*IDS.values(), "--input", cases / "jobs.psv", "--now", NOW]
    assert run(*appfile([hosts, SLUICE, *review], *cards)).stdout == sluice(*review, *telemetry_of(cases), "--threads",
                                                                            3).stdout


@pytest.mark.slow
def test_a_store_gives_the_same_diagnoses_without_the_logs(cases):
    sluice("ingest", "--store", "store", "--input", cases / "jobs.psv", *telemetry_of(cases))
    for task in ([IDS[user] for user in ENDED], ["--idle-gpu-tails"]):
        assert sluice(*task, "--input", "store", "--now", NOW).stdout == sluice(*task, *sources(cases)).stdout


def test_both_alerts_need_no_configuration_and_count_what_they_cannot_judge(cases):
    tails = rows("--idle-gpu-tails", *sources(cases))
    assert [(row["user"], row["idle_gpu_hours"]) for row in tails] == [
        ("all", pytest.approx(14, abs=0.11)), ("tail", 9), ("tail-timeout", 8)]
    text = sluice("--stalled-gpu-jobs", *sources(cases)).stdout
    assert re.search(r"hung-nodes .* 60 +tensor,power,traffic", text)
    assert "Left out: 5 running jobs without fresh samples of two signs." in text


def test_an_alert_without_a_section_is_named_when_it_cannot_mail(cases, smtp):
    configure(smtp)
    done = sluice("--idle-gpu-tails", "--email", "--config-file", "config.yaml", *sources(cases), status=2)
    assert "--idle-gpu-tails: --email is refused" in done.stderr


def test_under_one_letter_a_stall_is_told_apart_and_to_a_snoozed_user_too(cases, smtp):
    top = "one-letter-per-user: true\nsnoozed-users: {hung-nodes: 2030-01-01, tail-timeout: 2030-01-01}"
    options = ["--idle-gpu-tails", "--stalled-gpu-jobs", "--email", "--config-file", "config.yaml", *sources(cases)]
    configure(smtp, "stalled-gpu-jobs-1: {enabled: true}\nidle-gpu-tails-1: {enabled: true}", top)
    sluice(*options)
    texts = {message["To"].split("@")[0]: text_of(message) for message in smtp.messages}
    assert "may have stalled" in texts["hung-nodes"]
    assert "The GPUs sat idle at the end, for up to 9.0h" in texts["tail"]
    assert "tail-timeout" not in texts
    configure(smtp, "stalled-gpu-jobs-1: {enabled: true}", top)
    assert "--idle-gpu-tails: --email is refused" in sluice(*options, status=2).stderr


def test_old_samples_show_no_stall(cases):
    assert rows("--stalled-gpu-jobs", *sources(cases, NOW + HOUR)) == []


def test_a_job_whose_cores_starve_its_gpu_is_not_told_to_take_fewer(tmp_path):
    dump([add_job(tmp_path, "1", "starved", [(120, {**SLACK, "cores": 7.8})]),
          add_job(tmp_path, "2", "fed", [(120, {})])])
    write("site.yaml", "too-many-cores-per-gpu-1:\n"
          "  {cluster: lab, partitions: [main], cores_per_gpu_limit: 4, cores_per_gpu_target: 4}\n")
    assert [row["user"]
            for row in rows("--too-many-cores-per-gpu", "--config-file", "site.yaml", *sources(tmp_path))] == ["fed"]


def test_the_owner_is_warned_once_for_each_run_on_any_day_and_nothing_is_cancelled(tmp_path, smtp):
    write("holidays", "2026-03-10\n")
    configure(smtp, f"stalled-gpu-jobs-1: {{email_file: {ROOT}/config/email/stalled_gpu_jobs.txt}}",
              top="workday-method: file\nholidays-file: holidays")
    write("bin/scancel", "#!/bin/sh\n: >cancelled\n").chmod(0o755)

    def warned(now, *jobs):
        for card in CARDS:
            shutil.rmtree(card, ignore_errors=True)
            (tmp_path / card).mkdir()
        dump([add_job(tmp_path, number, "ann", [(60, {}), ((now - start) // 60 - 60, HUNG)], ended=now, State="RUNNING",
                      TimelimitRaw=9999) for number, start in jobs]
             + [add_job(tmp_path, "10", "bob", [(5, IDLE)]), add_job(tmp_path, "11", "bob", [(5, IDLE)])])
        sluice("--stalled-gpu-jobs", "--email", "--days", 1, "--config-file", "config.yaml", *sources(tmp_path, now),
               env={"PATH": f"{tmp_path}/bin"})
        texts = [re.findall(r"scancel -M lab (\d+)", text_of(message)) for message in smtp.messages]
        smtp.take()
        return texts

    first, second, requeued = ("1", NOW - 2 * HOUR), ("2", NOW - HOUR), ("1", NOW + 30 * HOUR)
    assert warned(NOW, first) == [["1"]]
    assert warned(NOW + HOUR, first, second) == [["2"]]
    assert warned(NOW + 29 * HOUR, first, second) == []
    assert warned(NOW + 32 * HOUR, requeued, second) == [["1"]]
    assert not (tmp_path / "cancelled").exists()
