#!/usr/bin/env python3
"""manual_from_help.py FOLDER [EMULATOR...] PROGRAM

Writes FOLDER/man1/ and FOLDER/completion/ from the --help of a program and of each command that it lists.
"""

from __future__ import annotations

import dataclasses
import os
import pathlib
import re
import shutil
import subprocess
import sys

# Names, a placeholder, and the start of the text. Newer CLI11 indents further, and pads after the comma. A word that
# starts in the column of the texts (see ArgumentParser) is no placeholder.
OPTION = re.compile(r" {2,11}(-[\w-]+(?:, *-[\w-]+)*|[A-Z]+\b)(?: (?<!^.{34})(\S+))?(?: +(.*))?")


@dataclasses.dataclass
class Option:
    names: list[str]
    placeholder: str
    text: str


@dataclasses.dataclass
class Help:
    words: list[str]
    summary: str = ""
    usage: str = ""
    examples: list[str] = dataclasses.field(default_factory=list)
    groups: dict[str, list[Option]] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    commands: dict[str, str] = dataclasses.field(default_factory=dict)

    def options(self) -> list[Option]:
        return [option for group in self.groups.values() for option in group if option.names[0].startswith("-")]

    def listed(self, heading: str) -> list[str]:
        """The names of a note such as "Columns: a, b."."""
        found = re.search(rf"\b{heading}[a-z ]*: ([^.]*)\.", " ".join(self.notes))
        return re.findall(r"\w+", found[1]) if found else []


def output_of(command: list[str]) -> str:
    # A build may itself run under a launcher, whose variables would make the program start MPI.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("OMPI_COMM_", "PMIX_"))}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def parse(words: list[str], text: str) -> Help:
    page = Help(words)
    usage = re.search(rf"^(?:Usage: )?{' '.join(words)} (\[OPTIONS\].*)", text, re.MULTILINE)
    if not usage:
        sys.exit(f"{' '.join(words)} --help has no usage line")
    summary, _, examples = text[:usage.start()].partition("Examples:")
    page.summary, page.usage = " ".join(summary.split()), usage[1].strip()
    page.examples = [line.strip() for line in examples.splitlines() if line.strip()]
    group: list[Option] = []
    lines = [line.rstrip() for line in text[usage.end():].splitlines() if line.strip()]
    for line, following in zip(lines, lines[1:] + [""]):
        if command := re.fullmatch(rf" *{' '.join(words)} ([a-z][a-z-]*)(?: [A-Z.]+(?= ))* +([A-Z].*)", line):
            page.commands[command[1]] = command[2]
        elif line.endswith(":") and OPTION.fullmatch(following):
            group = page.groups.setdefault(line[:-1], [])
        elif option := OPTION.fullmatch(line):
            group.append(Option(re.split(", *", option[1]), option[2] or "", option[3] or ""))
        elif group and line.startswith(" " * 12):
            group[-1].text = f"{group[-1].text} {line.strip()}".strip()
        elif not line.startswith("Commands"):
            page.notes.append(line)
    return page


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def man_page(page: Help, version: str, family: list[Help]) -> str:
    name = "-".join(page.words)
    lines = [f'.TH {name.upper()} 1 "" "{version}" "sluice manual"', ".nh", ".ad l",
             ".SH NAME", name.replace("-", "\\-") + " \\- " + roff(page.summary)[2:],
             ".SH SYNOPSIS", f"\\fB{roff(' '.join(page.words))}\\fR {roff(page.usage)}"]
    if page.notes:
        lines += [".SH DESCRIPTION", *map(roff, page.notes)]
    if page.examples:
        lines += [".SH EXAMPLES", ".nf", *map(roff, page.examples), ".fi"]
    if page.commands:
        lines.append(".SH COMMANDS")
    for command, text in page.commands.items():
        lines += [".TP", f"\\fB{roff(command)}\\fR", roff(text)]
    lines.append(".SH OPTIONS")
    for heading, group in page.groups.items():
        if heading.lower() != "options" or heading != next(iter(page.groups)):
            lines.append(f".SS {roff(heading)}")
        for option in group:
            names = ", ".join(f"\\fB{roff(name)}\\fR" for name in option.names)
            lines += [".TP", f"{names} \\fI{roff(option.placeholder)}\\fR", roff(option.text)]
    lines += [".SH EXIT STATUS", "0 when done, 1 on failure, 2 for wrong usage or configuration.", ".SH SEE ALSO"]
    lines += [f".BR {roff('-'.join(other.words))} (1)," for other in family if other is not page]
    return "\n".join(lines + ["the manual in share/doc/ under the installation's prefix.", ""])


def completion(family: list[Help]) -> str:
    program = family[0].words[0]
    function = "_" + program.replace("-", "_")
    cases = []
    for page in reversed(family):
        options = " ".join(name for option in page.options() for name in option.names)
        pattern = page.words[1] if page.words[1:] else "*"
        keys, columns = " ".join(page.listed("Keys")), " ".join(page.listed("Columns"))
        cases.append(f"    {pattern}) options='{options}' keys='{keys}' columns='{columns}' ;;\n")
    job_columns = " ".join(name for page in family for name in page.listed("Columns of jobs"))
    return f"""# Made from {program} --help. Where nothing is offered, bash completes file names.
{function}() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} options keys columns names=
    case ${{COMP_WORDS[1]}} in
{"".join(cases)}    esac
    COMPREPLY=()
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
    --by) names=$keys ;;
    --sort | --columns) names=$columns ;;
    --where) names='{job_columns}' ;;
    esac
    if [[ $names ]]; then
        # In a list, only the last item is completed.
        mapfile -t COMPREPLY < <(compgen -P "${{word%"${{word##*,}}"}}" -W "$names" -- "${{word##*,}}")
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
    elif ((COMP_CWORD == 1)); then
        mapfile -t COMPREPLY < <(compgen -W "{" ".join(family[0].commands)} $options" -- "$word")
    fi
}}
complete -o default -F {function} {program}
"""


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    folder, command = pathlib.Path(sys.argv[1]), sys.argv[2:]
    program = pathlib.Path(command[-1]).name
    top = parse([program], output_of(command + ["--help"]))
    family = [top] + [parse([program, name], output_of(command + [name, "--help"])) for name in top.commands]
    version = output_of(command + ["--version"]).strip()

    shutil.rmtree(folder / "man1", ignore_errors=True)
    for part in ("man1", "completion"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for page in family:
        (folder / "man1" / f"{'-'.join(page.words)}.1").write_text(man_page(page, version, family), encoding="utf-8")
    (folder / "completion" / program).write_text(completion(family), encoding="utf-8")


if __name__ == "__main__":
    main()
