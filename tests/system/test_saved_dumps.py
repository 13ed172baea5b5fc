"""Dumps that were appended to, saved by a spreadsheet or given their own header, and the advice on refusal."""

import datetime
import gzip
import json
import pathlib
import random
import re
import shlex

import pytest

from harness import DEVICE, SLUICE, appfile, rows, run, sluice, write

MARCH_3 = 1772496120  # at 00:02
COLUMNS = ["JobID", "User", "Account", "State", "Submit", "Start", "ElapsedRaw", "NCPUS", "TotalCPU", "JobName"]


def stamp(epoch, form):
    return datetime.datetime.fromtimestamp(epoch, datetime.timezone.utc).strftime(form)


def dump(days, form="%Y-%m-%dT%H:%M:%S", columns=COLUMNS, delimiter="|", first=1):
    """A job with one step for each of `days`, which count from 3 March."""
    lines = [columns]
    for number, day in enumerate(days, first):
        time = stamp(MARCH_3 + 86400 * day, form)
        job = dict(zip(COLUMNS, [number, f"u{number % 7}", "lab", "COMPLETED", time, time, 3600, 4, "01:00:00", "fit"]))
        step = {**job, "JobID": f"{number}.batch", "User": ""}
        lines += [[str(record[name]) for name in columns] for record in (job, step)]
    return "".join(delimiter.join(line) + "\n" for line in lines)


def jobs(*more, name="dump.txt", **options):
    return rows("jobs", "--fail-on-bad-records", "--input", name, *more, **options)


def refusal(text, *more):
    write("dump.txt", text)
    return sluice("jobs", "--input", "dump.txt", *more, status=1).stderr


def starts(*more, **options):
    return [(job["start_epoch"] - MARCH_3) / 86400 for job in jobs(*more, **options)]


def test_each_spelling_of_a_date_is_read_when_only_the_last_record_shows_the_order():
    days = [1] * 200 + [14]
    for form in ("%d/%m/%Y %H:%M", "%-m/%-d/%y %-I:%M %p", "%d.%m.%Y %H:%M:%S", "%d-%m-%Y %H:%M", "%d/%m/%y %H:%M",
                 "%d-%b-%y %H:%M", "%B %d, %Y %I:%M:%S %p"):
        write("dump.txt", dump(days, form))
        assert starts("--threads", 4) == days, form
    assert starts(name="-", input=dump(days, "%d/%m/%Y %H:%M")) == days


def test_year_last_dates_are_found_far_below_year_first_ones():
    write("dump.txt", dump([0] * 2000) + dump([1, 14], "%d/%m/%Y %H:%M", first=2001))
    assert starts("--threads", 3) == [0] * 2000 + [1, 14]


@pytest.mark.parametrize("form, choice", [("%d/%m/%Y %H:%M", 0), ("%m/%d/%Y %H:%M", 1), ("%d-%m-%y %H:%M", 0)])
def test_dates_that_show_no_order_are_read_with_the_option_that_the_message_names(form, choice):
    message = refusal(dump([1, 2], form))
    assert f'line 2 has "{stamp(MARCH_3 + 86400, form)}"' in message
    assert starts(*re.findall(r"--date-order \w+-first", message)[choice].split()) == [1, 2]


@pytest.mark.parametrize("form", ["%y/%m/%d %H:%M", "%y-%m-%d %H:%M"])
def test_a_short_year_that_stands_first_is_not_taken_for_a_day(form):
    assert "the year may be first or last" in refusal(dump([1, 2], form))


def test_an_option_that_the_file_contradicts_is_refused_with_the_right_one():
    message = refusal(dump([1, 14], "%d/%m/%Y %H:%M"), "--date-order", "month-first")
    assert 'line 4 has "17/03/2026 00:02"' in message
    assert starts(*message.split()[-2:]) == [1, 14]


def test_a_file_with_both_orders_is_refused_with_a_line_of_each():
    message = refusal(dump([14], "%d/%m/%Y %H:%M") + dump([15], "%m/%d/%Y %H:%M", first=2), "--date-order", "day-first")
    assert 'line 2 has "17/03/2026 00:02", with the day first, and line 5 has "03/18/2026 00:02"' in message


def gpu_log(form, day):
    return "timestamp,index,utilization.gpu [%]\n" + "".join(
        f"{stamp(MARCH_3 + 86400 * day + 60 * minute, form)},0,{minute % 100} %\n" for minute in range(1500))


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S", "%-m/%-d/%y %-I:%M %p"])
def test_a_gpu_log_shows_its_order_or_takes_the_option(form):
    for day in (9, 1):
        write("clean/n1.csv", gpu_log("%Y/%m/%d %H:%M:%S", day))
        write("n1.csv", gpu_log(form, day))
        option = []
        if day == 1:
            message = sluice("telemetry", "n1.csv", status=1).stderr
            option = re.findall(r"--date-order \w+-first", message)[form.startswith("%-m")].split()
        assert rows("telemetry", "n1.csv", *option) == rows("telemetry", "clean/n1.csv")


@pytest.mark.slow
def test_a_device_rank_gets_the_option_while_the_hosts_start_over():
    write("n1.csv", gpu_log("%d/%m/%Y %H:%M", 1))
    write("dump.txt", "JobID|User|Start|End|NodeList|AllocTRES\n1|a|04/03/2026 00:02|04/03/2026 01:42|n1|gres/gpu=1\n")
    host = [2, SLUICE, "jobs", "--input", "dump.txt", "--date-order", "day-first", "--format", "jsonl"]
    job = json.loads(run(*appfile(host, [1, DEVICE, "--telemetry", "n1.csv"])).stdout)
    assert job["gpu_utilization_pct"] == pytest.approx(49.5, abs=1)


def appended_dumps(seed):
    """Writes dumps of several layouts to parts/, and the same end to end to dump.txt."""
    chance, text = random.Random(seed), ""
    for part in range(6):
        columns = chance.sample(COLUMNS, len(COLUMNS))
        if part % 2:
            columns.remove("Account")
        piece = dump([part] * chance.choice([1, 40, 900]), "%s", columns, chance.choice("|;,\t"), 1000 * part + 1)
        write(f"parts/{part}", piece)
        text += piece
    write("dump.txt", text)
    return text


@pytest.mark.parametrize("seed", range(3))
def test_appended_dumps_give_what_their_own_files_give(seed):
    text = appended_dumps(seed)
    pathlib.Path("dump.gz").write_bytes(gzip.compress(text.encode()))
    apart = jobs(name="parts")
    assert len(apart) == text.count(".batch")
    assert jobs("--threads", 1) == apart
    assert jobs("--threads", 5) == apart
    assert jobs(name="dump.gz") == apart
    assert jobs(name="-", input=text) == apart


@pytest.mark.slow
def test_appended_dumps_under_mpi_and_through_a_store():
    appended_dumps(3)
    apart = sluice("jobs", "--input", "parts", "--format", "csv").stdout
    assert run("mpirun", "-np", 3, SLUICE, "jobs", "--input", "dump.txt", "--format", "csv").stdout == apart
    for _ in range(2):
        run("mpirun", "-np", 3, SLUICE, "ingest", "--store", "store", "--input", "dump.txt", "--fail-on-bad-records")
        assert sluice("jobs", "--input", "store", "--format", "csv").stdout == apart


def test_a_table_a_quoted_csv_and_dumps_with_secret_delimiters_follow_each_other():
    table = "JobID  User  \n------ ----- \n{}      ann   \n"
    secret = "JobID{0}User{0}JobName{0}\n{1}{0}ann{0}x\nJobID|User\ny{0}\n"
    write("dump.txt", table.format(1) + '"JobID","User"\n"2","ann"\n' + secret.format("\x1f#&", 3) +
          secret.format("\x1f@~", 4) + table.format(5))
    assert [(job["job_id"], job["user"]) for job in jobs()] == [(str(number), "ann") for number in range(1, 6)]


def test_a_header_that_may_be_a_jobs_name_is_refused_and_either_remedy_works():
    text = "JobID|User|Account|JobName\n1|ann|lab|x\nJobID|Account|User|JobName\n2|bob|lab|y\n"
    line = int(re.search(r"move line (\d+)", refusal(text))[1])
    lines = text.splitlines(keepends=True)
    write("dump.txt", "".join(lines[:line - 1] + lines[line:]))
    assert [job["user"] for job in jobs()] == ["ann", "bob"]
    write("parts/1", "".join(lines[:line - 1]))
    write("parts/2", "".join(lines[line - 1:]))
    assert [job["user"] for job in jobs(name="parts")] == ["ann", "lab"]


def test_a_part_that_lacks_a_needed_column_is_named_by_its_line():
    write("dump.txt", dump([1]) + "JobID|User\n9|ann\n")
    assert "dump.txt (from line 4) has no Start or End column" in sluice("jobs", "--input", "dump.txt", "-d", 1,
                                                                         status=2).stderr


def test_columns_with_names_of_their_own_are_read_with_the_fields_that_the_message_offers():
    message = refusal("job_id,user,cpus_asked,gpus_asked,began,ended,seconds\n"
                      "7,kai,4,2,2026-03-03 00:02:00,2026-03-03 01:02:00,3600\n")
    assert '"cpus_asked", "gpus_asked", "began", "ended", "seconds"' in message
    option = re.search(r"--fields=\S+", message)[0]
    assert [job["user"] for job in jobs(option)] == ["kai"]
    for name in ("NCPUS", "AllocGRES", "Start", "End", "ElapsedRaw"):
        option = option.replace(",-", "," + name, 1)
    [job] = jobs(option)
    assert (job["cores"], job["gpus"], job["start_epoch"], job["elapsed_seconds"]) == (4, 2, MARCH_3, 3600)


def test_an_id_under_another_name_is_read_once_it_is_named():
    option = re.search(r"--fields=\S+", refusal("number;user\n7;kai\n"))[0]
    assert [job["job_id"] for job in jobs(option.replace("=-", "=JobID"))] == ["7"]


def test_a_header_without_an_id_gets_the_command_that_adds_it():
    columns = re.search(r"sacct -P -o (\S+)", refusal(dump([1], columns=COLUMNS[1:])))[1].split(",")
    write("dump.txt", dump([1], columns=columns))
    assert starts() == [1]


@pytest.mark.parametrize("more", [[], ["--fields", "JobID,State"]])
def test_a_table_without_headings_is_not_sent_after_an_option_that_cannot_help(more):
    message = refusal("         151  COMPLETED \n   151.batch  COMPLETED \n", *more)
    assert "fixed-width table without its headings" in message
    assert not re.search("--fields|--delimiter", message)


@pytest.mark.parametrize("delimiter", ";\t")
def test_text_without_a_header_is_read_with_the_delimiter_that_the_message_names(delimiter):
    fields = ["--fields", ",".join(COLUMNS)]
    for more in ([], fields):
        message = refusal(dump([1], delimiter=delimiter).partition("\n")[2], *more)
        assert starts(*fields, *shlex.split(message[message.index("--delimiter"):])) == [1]


@pytest.mark.parametrize("column, value, cause, mended", [
    ("Start", "46084.0013888889", "count of days; save the column as dates", "3 Mar 2026 00:02"),
    ("Start", "1.77E+09", "rounded away; save the column as plain digits", MARCH_3),
    ("ElapsedRaw", "3.600", "thousands or decimals; save the column as plain digits", 3600),
    ("Elapsed", "01:00", "save the column as hours:minutes:seconds", "1:00:00"),
    ("Elapsed", "9999-00:00:00", "lasted over the limit of 400000000 seconds", "1:00:00"),
    ("AllocNodes", "30000000", "over the limit of 20000000", 3)])
def test_a_bad_value_is_named_with_its_cause(column, value, cause, mended):
    message = refusal(f"JobID,{column}\n1,{value}\n")
    assert f'{column} is "{value}"' in message
    assert cause in message
    write("dump.txt", f"JobID,{column}\n1,{mended}\n")
    assert len(jobs()) == 1


@pytest.mark.parametrize("text", [
    "JobID, User, NCPUS, JobName\n7, ann, 1200, a b\n", "JobID|User|NCPUS|JobName \n7|ann|1200|a b \n",
    "JobID,User,NCPUS,JobName\r7,ann,1.2E+03,a b\r", 'JobID,User,NCPUS,JobName\n7,ann,"1,200",a b\n',
    "JobID;User;NCPUS;JobName\n7;ann;1.200;a b\n", "JobID,JobIDRaw,User,NCPUS,JobName\n7.0,7.0,ann,1200.0,a b\n"])
def test_numbers_and_blanks_as_spreadsheets_save_them(text):
    write("dump.txt", text)
    assert [(job["job_id"], job["cores"], job["job_name"]) for job in jobs()] == [("7", 1200, "a b")]


def test_the_fence_below_a_pasted_dump_is_not_part_of_a_name():
    write("dump.txt", "```\nJobID,User,ElapsedRaw,JobName\n1,ana,60,fit\n```\n")
    assert [job["job_name"] for job in jobs()] == ["fit"]


def test_cores_come_from_cpu_time_only_where_it_divides_evenly():
    write("dump.txt", "JobID|CPUTimeRAW|ElapsedRaw\n1|240|60\n2|0|0\n3|250|60\n")
    assert [job["cores"] for job in jobs()] == [4, None, None]


def test_an_empty_partition_is_a_step_only_below_its_job():
    write("dump.txt", "JobID,Partition,ElapsedRaw\n1,cpu,60\n1,,50\n2,,70\n2,,60\n")
    assert [job["elapsed_seconds"] for job in jobs()] == [60, 70]


def without_header(text):
    return text.partition("\n")[2]


@pytest.mark.parametrize("delimiter", ["|", ";", ",", "\t", "    ", "\x1f#&"])
@pytest.mark.parametrize("below", [dump([1]), "JobID  User \n----- ----- \n9       bob \n", '{"jobs": []}\n'],
                         ids=["delimited", "table", "json"])
def test_records_with_other_columns_above_a_dump_are_no_title(delimiter, below):
    above = without_header(dump([1, 2], columns=["JobID", "User", "State"], delimiter=delimiter, first=5))
    message = refusal("March\n" + above + below, "--fail-on-bad-records")
    assert 'dump.txt, line 2: "5' in message
    assert "move such lines to a file of their own" in message


@pytest.mark.parametrize("title", ["2026, March", "2026,,,,,", "Jobs;187\nUsers;12\nYear;2026", "$ sacct -j 1,2,3 -P",
                                   "2026  report", "HPC;MARCH;2026", "Exported,2026-03-01,187"])
def test_a_title_may_hold_numbers(title):
    write("dump.txt", title + "\n" + dump([1]))
    assert starts() == [1]


def with_last_delimiter(text, delimiter):
    return text.replace("\n", delimiter + "\n")


SWAPPED = ["JobID", "Account", "User", *COLUMNS[3:]]
NAME_INSIDE = ["JobID", "JobName", "User", "Account", "State", "ElapsedRaw"]
CUT_AND_APPENDED = {
    "swapped columns": (dump([1]), dump([2, 3], columns=SWAPPED, first=2)),
    "another delimiter": (dump([1]), dump([2, 3], delimiter=";", first=2)),
    "tabs": (dump([1]), dump([2, 3], delimiter="\t", first=2)),
    "name inside": (dump([1], columns=NAME_INSIDE),
                    dump([2, 3], columns=["JobID", "JobName", "Account", "User", "State", "ElapsedRaw"], first=2)),
    "secret delimiters": (with_last_delimiter(dump([1], delimiter="\x1f#&"), "\x1f#&"),
                          with_last_delimiter(dump([2, 3], delimiter="\x1f@~", first=2), "\x1f@~")),
    "quoted": ('"JobID","User","Account"\n"1","u1","lab"\n"1.0","","lab"\n', '"JobID","Account","User"\n"2","x","u"\n'),
    "tables": ("JobID  User Account \n----- ----- ------- \n1        u1     lab \n1.0             lab \n",
               "JobID Account  User \n----- ------- ----- \n2         lab    u2 \n")}


@pytest.mark.slow
@pytest.mark.parametrize("case", CUT_AND_APPENDED)
def test_a_dump_appended_to_one_that_was_cut_off_is_refused_with_its_line(case):
    first, second = CUT_AND_APPENDED[case]
    for cut in range(1, len(first.splitlines()[-1].lstrip('"')) + 1):
        message = refusal(first[:-cut] + second, "--threads", 1 + cut % 4)
        assert f"dump.txt, line {len(first.splitlines())}: a record runs into the header" in message, cut


def test_a_cut_record_and_the_dump_below_it_are_read_once_they_are_apart():
    first, second = CUT_AND_APPENDED["secret delimiters"]
    assert "line 4: a record runs into the header" in refusal(first[:-3] + "\n" + second)
    write("parts/1", first[:-3] + "\n")
    write("parts/2", second)
    said = sluice("jobs", "--input", "parts").stderr
    assert "3 jobs read, 1 rejected" in said
    assert "lacks its last delimiter" in said


def test_a_name_that_ends_like_a_header_is_only_a_name():
    names = ["xJobID;User", "a|JobID|User", "JobID,User\nmore", "f(1, 2, 3)\ng(4, 5, 6)"]
    write("dump.txt", "JobID|User|State|ElapsedRaw|NCPUS|JobName\n" +
          "".join(f"{number}|ann|FAILED|1|1|{name}\n" for number, name in enumerate(names, 1)))
    assert [job["job_name"] for job in jobs()] == names


@pytest.mark.parametrize("lines, cause", [(without_header(dump([2], delimiter=";")), "with another delimiter"),
                                          ("word\n" * 21, "1 field where")], ids=["records", "many"])
def test_records_and_long_runs_of_lines_do_not_continue_a_name(lines, cause):
    assert cause in refusal(dump([1]) + lines, "--quiet", "--fail-on-bad-records")


def test_each_part_shows_its_own_order_of_dates():
    day_first = dump([1, 14], "%d/%m/%Y %H:%M")
    write("dump.txt", day_first + dump([2, 15], "%m/%d/%Y %H:%M", COLUMNS[:-1], first=3))
    assert starts() == [1, 2, 14, 15]
    message = refusal(day_first + dump([2], "%m/%d/%Y %H:%M", COLUMNS[:-1], first=3))
    assert 'line 7 has "03/05/2026 00:02"' in message
    assert "the part from line 6" in message


FAILED = "sacct: error: slurmdbd: Connection refused\n"


@pytest.mark.parametrize("text, warning", [("", "is empty"), (dump([]), "has a header but no records"),
                                           (FAILED + dump([2], first=2), "may lack jobs")], ids=range(3))
@pytest.mark.parametrize("command", [["jobs"], ["ingest", "--store", "store"]], ids=["jobs", "ingest"])
def test_a_month_that_may_have_failed_is_named(text, warning, command):
    write("dumps/1.psv", dump([1]))
    write("dumps/2.psv", text)
    assert f"warning: dumps/2.psv {warning}" in sluice(*command, "--input", "dumps", "--quiet").stderr


@pytest.mark.parametrize("header", [dump([]), "JobID  User \n----- ----- \n"], ids=["delimited", "table"])
def test_an_error_above_a_bare_header_fails_the_run(header):
    write("dumps/1.psv", dump([1]))
    write("dumps/2.psv", FAILED + header)
    message = sluice("jobs", "--input", "dumps", status=1).stderr
    assert "error: dumps/2.psv" in message
    assert "Connection refused" in message


@pytest.mark.parametrize("text", [FAILED, "/bin/sh: 1: sacct: not found\n", "dump.sh: line 3: no space, giving up\n"])
@pytest.mark.parametrize("more", [[], ["--fields", "JobID,State"]], ids=["plain", "fields"])
def test_the_advice_for_crons_errors_is_to_move_them_away(text, more):
    message = refusal(text, *more)
    assert "move it away" in message
    assert not re.search("--fields|--delimiter", message)
