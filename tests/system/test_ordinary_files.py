"""Files that went through Windows, a spreadsheet or an editor give the clean file's result, or name the cause."""

import pathlib
import re

import pytest

from harness import NOW, History, rows, sluice, write
from mail_site import arguments, configure, mail

SMI = "timestamp,index,utilization.gpu [%],memory.used [MiB]\n" + "".join(
    f"{NOW - 600 + 30 * step},0,{step} %,1500 MiB\n" for step in range(4))
LOG = ("User,Cluster,Alert-Partitions,Partition(s),GPU-Hours,GPU-Rank,Efficiency,Jobs,Email-Sent\n"
       "idle,lab,gpu,gpu,100,2/2,5,2,01/02/2026 12:00:00\nidle,lab,gpu,gpu,100,2/2,5,2,03/09/2026 12:00:00\n")


def each_line(change):
    return lambda text, delimiter: "".join(change(row.split(delimiter), delimiter) + "\n" for row in text.splitlines())


def header(change):
    return lambda text, delimiter: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


OF_ANY_TEXT = {
    "CRLF": lambda text, _: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text, _: "\ufeff" + text,
    "no last newline": lambda text, _: text.rstrip("\n")}
OF_LISTS = {**OF_ANY_TEXT, "blank lines": lambda text, _: "\n" + text.replace("\n", "\n\n")}
OF_TABLES = {
    **OF_LISTS,
    "quotes": each_line(lambda cells, delimiter: delimiter.join(f'"{cell}"' for cell in cells)),
    "semicolons": each_line(lambda cells, _: ";".join(cells)),
    "tabs": each_line(lambda cells, _: "\t".join(cells)),
    "capitals": header(str.upper),
    "small letters": header(str.lower),
    "title": header(lambda line: "Auszug für März\n" + line),
    "shell prompt": header(lambda line: "[root@login ~]# cat saved\n" + line),
    "repeated header": lambda text, _: text + text.partition("\n")[0] + "\n",
    "empty row": lambda text, delimiter: text + delimiter * text.partition("\n")[0].count(delimiter) + "\n"}
FILES = {"history.psv": OF_TABLES, "n1.csv": OF_TABLES, "logs/low_gpu_efficiency/idle.csv": OF_TABLES,
         "config.yaml": OF_LISTS, "holidays.txt": {**OF_LISTS, "title": OF_TABLES["title"]},
         "email/low.txt": OF_ANY_TEXT}


@pytest.fixture(autouse=True)
def site_with_every_file(smtp):
    history = History()
    for user in ("idle", "zoë"):
        history.add(user, JobName="模拟")
    configure(smtp, top="workday-method: file\nholidays-file: holidays.txt")
    write("holidays.txt", "2026-03-11\n2026-12-25\n2026-03-12\n")
    write("n1.csv", SMI)
    write("logs/low_gpu_efficiency/idle.csv", LOG)


def results():
    done = [mail("--dry-run", later=days * 86400) for days in (0, 1, 2)] + [sluice("telemetry", "n1.csv", "--quiet")]
    # A dump without its last newline gets a warning, and the same result.
    return [(each.stdout, re.sub(r".*ends without a newline.*\n|; 1 record incomplete", "", each.stderr))
            for each in done]


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_clean_files_result(name):
    clean, text = results(), pathlib.Path(name).read_text()
    assert [each[0].count("To: ") for each in clean] == [1, 0, 0, 0]
    for form, change in FILES[name].items():
        pathlib.Path(name).write_bytes(change(text, "|" if name.endswith("psv") else ",").encode())
        assert results() == clean, form


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_its_mark_gives_the_clean_files_result(name, encoding):
    clean = results()
    pathlib.Path(name).write_bytes(("\ufeff" + pathlib.Path(name).read_text()).encode(encoding))
    assert results() == clean


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("save, cause", [(lambda text: text.replace("\n", "\r").encode(), "CR alone"),
                                         (lambda text: text.encode("utf-16-le"), "UTF-8")], ids=["CR", "no mark"])
def test_a_form_that_is_not_read_is_refused_with_its_cause(name, save, cause):
    is_read = cause == "CR alone" and name in ("history.psv", "n1.csv", "config.yaml")
    clean = results() if is_read else None
    pathlib.Path(name).write_bytes(save(pathlib.Path(name).read_text()))
    if is_read:
        assert results() == clean
        return
    status = 1 if name.endswith("sv") else 2
    errors = sluice(*arguments("--dry-run", "--telemetry", "n1.csv"), status=status).stderr
    assert any(name in line and cause in line for line in errors.splitlines())


@pytest.mark.parametrize("number", ['"1,500"', "1.500"])
def test_a_number_that_may_have_a_thousands_separator_is_not_guessed_at(number):
    write("n1.csv", SMI.replace("1500 MiB", number))
    assert "memory.used cannot be" in sluice("telemetry", "n1.csv", status=1).stderr
    write("dump.csv", f"JobID,User,Elapsed,ReqMem\n1,a,01:00:00,{number}\n2,a,01:00:00,1.50G\n")
    assert [job["job_id"] for job in rows("jobs", "--input", "dump.csv")] == ["2"]


def test_job_ids_that_were_saved_as_real_numbers_are_named_as_the_cause():
    write("dump.csv", "JobID,User,Elapsed\n101.0,a,01:00:00\n")
    assert "only steps" in sluice("jobs", "--input", "dump.csv").stderr


def test_an_empty_template_is_not_mailed(smtp):
    write("email/low.txt", " \n")
    assert "email/low.txt is empty" in mail(status=2).stderr and not smtp.messages
