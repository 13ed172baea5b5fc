"""How bytes reach the readers: archives, compressions, UTF-16 and strangers. And that all output is UTF-8."""

import bz2
import gzip
import io
import json
import lzma
import os
import pathlib
import random
import shutil
import struct
import tarfile
import zipfile

import pytest

import mail_site
from harness import DATA, DEVICE, HOUR, NOW, NOW_TEXT, SLUICE, appfile, messages, rows, run, sluice, write

HEADER = "JobID|User|State|Start|End|ElapsedRaw|NCPUS|AllocTRES|NodeList|JobName\n"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def dump(*numbers, name="run"):
    return (HEADER + "".join(f"{number}|u{number % 3}|COMPLETED|{NOW - HOUR}|{NOW}|{HOUR}|4|cpu=4,gres/gpu=1|n{number}|"
                             f"{name}\n" for number in numbers)).encode()


def log(percent):
    return b"timestamp,index,utilization.gpu [%]\n" + b"".join(
        b"%d,0,%d %%\n" % (time, percent) for time in range(NOW - HOUR, NOW, 30))


def tar(files, form=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=form) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                entry.size = len(content)
            else:
                entry.type, entry.linkname = content
            archive.addfile(entry, io.BytesIO(content) if entry.size else None)
    return packed.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


PACKERS = {"tar": tar, "GNU tar": lambda files: tar(files, tarfile.GNU_FORMAT), "zip": zipped,
           "tar.gz": lambda files: gzip.compress(tar(files)),
           "tar.xz": lambda files: lzma.compress(tar(files), preset=0),
           "tar.bz2": lambda files: bz2.compress(tar(files)), "zip.gz": lambda files: gzip.compress(zipped(files)),
           "joined tars": lambda files: b"".join(tar({name: content}) for name, content in files.items()),
           "tar in tar": lambda files: tar({"a": b"", "inner": tar(files)}),
           "tar in zip in tar": lambda files: tar({"middle": zipped({"inner": tar(files)})})}
MIXED = {"2026/b.gz": gzip.compress(dump(3, 4, 5)), "2026/a.psv": dump(1, 2, 3),
         "März.xz": lzma.compress(dump(6), preset=0),
         "x" * 120: bz2.compress(dump(7, 1), 1), "e.csv": dump(8).replace(b",gres/gpu=1", b"").replace(b"|", b","),
         "f.txt": dump(9, name="模拟😀").decode().encode("utf-16"), "empty": b"", "README": b"Monthly dumps.\n",
         "__MACOSX/2026/._a.psv": b"\0\5\x16\7\0\2\0\0Mac OS X"}


def save(name, content):
    path = pathlib.Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def folder(name, files):
    for path, content in files.items():
        save(f"{name}/{path}", content)
    return name


def jobs(path, *options, **more):
    return rows("jobs", "--input", path, *options, **more)


def numbers(path):
    return sorted(int(job["job_id"]) for job in jobs(path))


def refusal(path, *options):
    return sluice("jobs", "--input", path, *options, status=1).stderr


@pytest.mark.parametrize("packer", PACKERS)
def test_an_archive_gives_what_its_folder_gives(packer):
    expected = jobs(folder("plain", MIXED))
    assert len(expected) == 9
    archive = save("packed", PACKERS[packer](MIXED))
    assert jobs(archive, env={"LC_ALL": "C"}) == expected
    assert jobs(archive, "--threads", 3) == expected
    with archive.open("rb") as stream:
        assert jobs("-", stdin=stream) == expected


def test_slurmdbd_archives_find_their_steps_and_names_among_the_members():
    files = {path.name: path.read_bytes() for path in (DATA / "captures" / "archive").iterdir()}
    assert jobs(save("packed", PACKERS["tar.gz"](files))) == jobs(DATA / "captures" / "archive")


@pytest.mark.slow
@pytest.mark.parametrize("packer", ["tar", "tar.gz"])
def test_ranks_read_archives_as_one_process_reads_folders(packer):
    dumps, logs = {**MIXED, "big": dump(*range(5, 3000))}, {"n1.csv": log(10), "n2.csv": log(20),
                                                            "README": b"Our logs."}
    expected = sluice("jobs", "--input", folder("dumps", dumps), "--telemetry", folder("logs", logs))
    host = [3, SLUICE, "jobs", "--input", save("dumps.packed", PACKERS[packer](dumps))]
    save("logs.packed", PACKERS[packer](logs))
    for lines in ([host + ["--telemetry", "logs.packed"]], [host, [2, DEVICE, "--telemetry", "logs.packed"]]):
        done = run(*appfile(*lines))
        assert done.stdout == expected.stdout
        assert sum("passed over logs.packed:README" in line for line in messages(done.stderr)) == 1


@pytest.mark.parametrize("packer", ["tar", "zip"])
def test_a_members_path_names_its_node(packer):
    write("config.yaml", "telemetry-nodes: {'rack/third/gpu.csv': n3}\n")
    logs = {"n1.csv": log(10), "rack/n2.csv.xz": lzma.compress(log(20), preset=0), "n1.png": PNG,
            "rack/third/gpu.csv": log(30).decode().encode("utf-16")}
    found = jobs(save("dump", dump(1, 2, 3)), "--telemetry", save("logs", PACKERS[packer](logs)))
    assert [job["gpu_utilization_pct"] for job in found] == [10, 20, 30]


@pytest.mark.parametrize("packer", ["tar", "tar.gz"])
def test_ingest_knows_the_members_that_it_has_read_until_the_archive_changes(packer):
    def ingest():
        done = sluice("ingest", "--store", "store", "--input", "packed")
        return done.stdout + done.stderr

    def pack(middle):
        # The members have one size, one time, and the same 64 KiB at both ends.
        files = {name: dump(*range(1000, 2000), middle + step, *range(2000, 3000)) for step, name in enumerate("ab")}
        save("packed", PACKERS[packer](files))
        os.utime("packed", (middle, middle))

    pack(5000)
    assert "in the store already" not in ingest()
    assert "2 files in the store already" in ingest()
    pack(6000)
    assert "in the store already" not in ingest()
    assert numbers("store") == [*range(1000, 3000), 5000, 5001, 6000, 6001]


def test_thousands_of_members_need_few_open_files():
    save("packed", PACKERS["tar.gz"]({f"{number}.psv": dump(number) for number in range(1, 1501)}))
    done = run("sh", "-c", 'ulimit -n 40; exec "$@"', "sh", SLUICE, "jobs", "--input", "packed", "--format", "jsonl")
    assert len(done.stdout.splitlines()) == 1500


def test_no_path_that_an_archive_names_is_written_or_followed(tmp_path):
    save("outside", dump(9))
    files = {"../up": dump(1), f"{tmp_path}/absolute": dump(2), "folder": (tarfile.DIRTYPE, ""),
             "link": (tarfile.SYMTYPE, "outside"), "hard": (tarfile.LNKTYPE, "../up"), ".old/a": dump(8)}
    save("work/packed", PACKERS["tar.gz"](files))
    before = set(tmp_path.rglob("*"))
    done = sluice("jobs", "--input", "packed", "--format", "jsonl", "--quiet", cwd="work", env={"TMPDIR": "."})
    assert [json.loads(line)["job_id"] for line in done.stdout.splitlines()] == ["1", "2"]
    assert set(tmp_path.rglob("*")) == before
    assert [line.split(": ")[2] for line in messages(done.stderr)] == [
        f"passed over packed:{name}" for name in (".old", "hard", "link")]


def test_a_fault_in_a_member_names_the_archive_the_member_and_the_place():
    save("packed", zipped({"a": dump(1), "inner.tar": tar({"2026/b": dump(2) + b"3|u|COMPLETED|1|2|long|4||n3|a\n"})}))
    assert f"packed:inner.tar:2026/b, byte {len(dump(2))}" in refusal("packed", "--fail-on-bad-records")


@pytest.mark.parametrize("packer", ["tar", "zip", "tar.gz", "tar.xz", "tar.bz2"])
def test_an_archive_that_was_cut_off_fails(packer):
    whole = PACKERS[packer]({name: dump(*range(start, start + 20)) for name, start in (("a", 1), ("b", 21))})
    size = 4096 if packer == "tar" else len(whole)
    for end in {*random.Random(1).sample(range(size // 4, size), 5), size - 1, size // 2}:
        assert "ends too early" in refusal(save("packed", whole[:end])), end


@pytest.mark.parametrize("packer", ["zip", "tar.gz", "tar.xz", "tar.bz2"])
def test_a_changed_byte_never_changes_the_result(packer):
    whole, chance = PACKERS[packer]({"a": dump(*range(1, 40)), "b": dump(50)}), random.Random(2)
    expected, failures = sluice("jobs", "--input", save("packed", whole)).stdout, 0
    for place in [*chance.sample(range(len(whole)), 12), len(whole) - 6]:
        save("packed", whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1:])
        done = run("sh", "-c", '"$@" || echo status $?', "sh", SLUICE, "jobs", "--input", "packed")
        assert done.stdout in (expected, "status 1\n"), place
        failures += done.stdout != expected
    assert failures > 0


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_joined_streams_are_one_file_and_anything_else_after_one_is_damage(compress):
    first, second = compress(dump(1)), compress(dump(2))
    assert numbers(save("dump", first + second)) == [1, 2]
    assert numbers(save("dump", compress(b""))) == []
    for rest in (second[:9], b"?" + second[1:]):
        assert "dump is damaged" in refusal(save("dump", first + rest))


def test_a_password_and_a_spreadsheet_are_named():
    locked = bytearray(zipped({"a.psv": dump(1)}))
    locked[6] |= 1
    locked[locked.rindex(b"PK\1\2") + 8] |= 1
    assert "packed:a.psv is encrypted" in refusal(save("packed", locked))
    workbook = zipped({"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>"})
    assert "jobs.xlsx is a spreadsheet or another office file; save it as CSV" in refusal(
        folder("dumps", {"a": dump(1), "jobs.xlsx": workbook}))


def test_the_limit_on_nesting():
    packed = dump(1)
    for _ in range(4):
        packed = zipped({"inner": packed})
    assert numbers(save("packed", packed)) == [1]
    assert "deeper than the limit of 4" in refusal(save("packed", zipped({"inner": packed})))


def test_a_member_that_claims_too_much_is_refused_unread():
    entry = tarfile.TarInfo("large")
    entry.size = 1 << 40
    assert "256 MiB and 1000 times its own size" in refusal(save("packed",
                                                                 gzip.compress(entry.tobuf() + bytes(1 << 20))))


@pytest.mark.slow
def test_the_limits_on_what_a_small_file_unpacks_to():
    blanks = lzma.compress((b" " * 4095 + b"\n") * 4096, preset=1)
    assert "1000 times its own size" in refusal(save("dump", lzma.compress(dump(1)) + blanks * 17))
    folders = gzip.compress(tar({"a": (tarfile.DIRTYPE, "")})[:512] * 10_000)
    assert "more members than the limit of 1000000" in refusal(save("packed", folders * 101))


def test_utf16_is_read_across_blocks_and_within_a_compression():
    text = dump(*range(1, 1500), name="😀" * 21).decode()
    expected = jobs(save("plain", text.encode()))
    for encoding in ("utf-16-le", "utf-16-be"):
        content = ("\ufeff" + text).encode(encoding)
        assert jobs(save("dump", content), "--threads", 2) == expected
        assert jobs(save("dump", gzip.compress(content, 1))) == expected


@pytest.mark.parametrize("rest", [b"x", struct.pack("<HH", 0xD800, 0x41)])
def test_broken_utf16_fails_with_its_place(rest):
    whole = dump(1).decode().encode("utf-16")
    assert f"dump is damaged near byte {len(whole)}" in refusal(save("dump", whole + rest))


STRANGERS = {
    "README": b"Monthly dumps.\n", "about these files.txt": "Ask Zoë before you remove any.\r\n".encode("utf-16"),
    "README.md": b"# Dumps\nFrom 2024-01 to 2026-03, made by cron:\n\n    0 3 1 * * dump.sh\n\nThe columns are\n"
    + dump(99),
    "notes-2026.txt.gz": gzip.compress(b"March was dumped twice.\n"), "dump": b"#!/bin/sh\nsacct -aP | gzip > $1\n",
    "plot.py": b"import sys\nprint(sys.argv[1])\n", "chart.png": PNG, "report.pdf": b"%PDF-1.7\n1 0 obj\n",
    "config.yaml": b"sender: a@example.org\n", "SHA256SUMS": b"3f" * 32 + b"  2026-03.psv\n",
    "plan.docx": zipped({"word/document.xml": "<document/>"})}
RECORDS = dump(*range(2, 20))[len(HEADER):]
NO_STRANGERS = {
    "no header": ("jobs", RECORDS), "one record": ("jobs.txt", b"2|bob|COMPLETED\n"),
    "unknown columns": ("jobs.txt", b"Nummer;Nutzer;Dauer\n2;bob;5\n"),
    "another delimiter": ("jobs", RECORDS.replace(b"|", b"^")),
    "fixed widths": ("jobs.txt", b"2     bob    normal   COMPLETED\n"),
    "records called README": ("README", b"Of March:\n" + RECORDS),
    "records below a script": ("dump.sh", b"#!/bin/sh\n" + b"true\n" * 60 + RECORDS),
    "sacct's YAML": ("jobs.yaml", b"meta:\n  plugin: a\njobs:\n- account: b\n  job_id: 2\n"),
    "sacct's error": ("jobs.txt", b"sacct: error: Problem talking to the database\n"),
    "words in place of a month": ("2026-03.txt", b"To be done.\n"), "an image in place of a dump": ("b.psv", PNG),
    "damaged gzip": ("README.gz", gzip.compress(RECORDS)[:40]),
    "unknown compression": ("jobs.7z", b"7z\xbc\xaf'\x1c\0\4"),
    "UTF-16 without its mark": ("notes.txt", dump(2).decode().encode("utf-16-le")), "zeros": ("notes", bytes(4096))}


@pytest.mark.parametrize("pack", [lambda files: folder("dumps", files), lambda files: save("dumps", tar(files))],
                         ids=["folder", "archive"])
def test_strangers_are_named_and_passed_over(pack):
    path = pack({**STRANGERS, "a.psv": dump(1)})
    assert numbers(path) == [1]
    said = messages(sluice("jobs", "--input", path, "--quiet").stderr)
    assert sorted(line.split(": ")[2][len("passed over dumps/"):] for line in said) == sorted(STRANGERS)


@pytest.mark.parametrize("case", NO_STRANGERS)
def test_a_file_that_may_hold_records_is_never_passed_over(case):
    name, content = NO_STRANGERS[case]
    said = refusal(folder("dumps", {"a.psv": dump(1), name: content}))
    assert f"error: dumps/{name}" in said


def test_a_stranger_fails_when_it_is_named_or_alone():
    folder("dumps", {"a.psv": dump(1), "README": STRANGERS["README"]})
    assert "error: dumps/README" in refusal("dumps", "--input", "dumps/README")
    folder("others", STRANGERS)
    assert "error: others has no file with records" in refusal("dumps", "--input", "others")
    assert "error: others has no file with records" in refusal("dumps", "--telemetry", "others")
    assert "error: packed has no file with records" in refusal(save("packed", zipped({})))


def test_a_stranger_among_logs_costs_no_node_its_figures_but_a_bad_log_does():
    logs = folder("logs", {"n1.csv": log(10), "n1.png": PNG, "n2.txt": b"No devices were found\n"})
    done = sluice("jobs", "--input", save("dump", dump(1, 2)), "--telemetry", logs, "--format", "jsonl", "--quiet")
    assert [json.loads(line)["gpu_utilization_pct"] for line in done.stdout.splitlines()] == [10, None]
    assert "passed over logs/n1.png: it is an image" in done.stderr
    assert "left out logs/n2.txt" in done.stderr


def broken_names(count):
    chance = random.Random(3)
    pieces = [bytes([byte]) for byte in range(0x80, 0x100)] + ["é😀模".encode(), b"\xed\xa0\x80", b"a"] * 40
    return [b"".join(chance.choices(pieces, k=chance.randint(1, 40))) for _ in range(count)]


@pytest.fixture
def broken_history(history, smtp):
    names = broken_names(12)
    for number in range(len(names)):
        history.add(f"@{number}@", JobName=f"@{number}@", Account=f"@{number}@", QOS=f"@{number}@")
        history.add("alice", JobName=f"@{number}@", NodeList=f"@{number}@")
    content = pathlib.Path("history.psv").read_bytes()
    for number, name in enumerate(names):
        content = content.replace(b"@%d@" % number, name)
    save("history.psv", content)
    mail_site.configure(smtp)
    return names


# `run` decodes standard output and standard error strictly.
@pytest.mark.parametrize("form", ["text", "json", "csv", "html", "prometheus"])
def test_output_is_utf8_whatever_the_input_holds(broken_history, form):
    shutil.copy("history.psv", save(os.fsdecode(b"dumps/caf\xe9"), b""))
    save(os.fsdecode(b"dumps/caf\xe9.png"), PNG)
    commands = [["top", "--by", "user,job_name", "-n", 0], ["--low-gpu-efficiency", "--usage-overview"]]
    commands += [] if form == "prometheus" else [["jobs"], ["1001"], []]
    for command in commands:
        done = sluice(*command, "--input", "dumps", "--now", NOW_TEXT, "--format", form, env={"COLUMNS": "70"})
        assert "\\x" in done.stdout, command
        assert "passed over dumps/caf\\xe9.png" in done.stderr


def test_users_who_differ_in_one_broken_byte_stay_apart():
    save("dump", b"JobID|User|ElapsedRaw|NCPUS\n1|jos\xe9|60|1\n2|jos\xe8|60|1\n3|jos\xc3\xa9|60|1\n")
    assert [job["user"] for job in jobs("dump")] == ["jos\\xe9", "jos\\xe8", "josé"]


def test_letters_are_utf8_and_a_template_that_is_not_is_refused(broken_history, smtp):
    write("email/low.txt", mail_site.TEMPLATE + "<ADVICE>\n")
    mail_site.mail("--report", "--dry-run", status=1)
    mail_site.mail(status=1)
    [letter] = smtp.messages
    assert "\ufffd" not in mail_site.text_of(letter)
    save("email/low.txt", b"<TABLE>\nGr\xfc\xdfe\n")
    assert "low.txt, line 2: this is not UTF-8" in mail_site.mail(status=2).stderr
