"""Installed into a prefix or from a package, the programs work away from the source tree."""

import os
import pathlib
import re
import shlex
import shutil
import subprocess

import pytest

from harness import BUILD, DEVICE, IS_ROOT, ROOT, SLUICE, appfile, run, sluice, write
from servers import program as program_path

pytestmark = pytest.mark.slow

MAILING = ["--now", "2026-03-10T12:00:00Z", "--low-gpu-efficiency", "--email", "--dry-run"]


def inputs(site):
    return ["--input", site / "history.psv", "--telemetry", site / "nic1", "--telemetry", site / "nic2"]


def mail_from_the_checkout(site):
    text = sluice(*MAILING, *inputs(site), "--config-file", ROOT / "config" / "config.yaml").stdout
    assert "To: u102@example.org" in text
    return text


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def options_in(text):
    names = re.findall(r"^ {1,11}(?:-\w, *)?((?:--[a-z][a-z0-9-]*(?:, *(?=--))?)+)", text, re.MULTILINE)
    return set(re.findall(r"--[a-z0-9-]+", " ".join(names)))


def commands_of(program):
    listed = re.findall(rf"^ *{program.name} ([a-z][a-z-]*)\b.* [A-Z]", run(program, "--help").stdout, re.MULTILINE)
    return [[]] + [[name] for name in listed]


def needs_debian_libraries():
    library = re.search(r"libmpi\S* => (\S+)", run("ldd", DEVICE).stdout)[1]
    if not shutil.which("dpkg-shlibdeps") or subprocess.run(["dpkg", "-S", os.path.realpath(library)]).returncode:
        pytest.skip("a .deb needs dpkg-dev, and a build against the system's own libraries")


def make_package(build, folder):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("*.deb")
    run("dpkg-deb", "--extract", package, folder / "root")
    return package


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix") / "my tools"
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    needs_debian_libraries()
    return make_package(BUILD, tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="module")
def device_package(tmp_path_factory):
    """Built as on a card with Ubuntu 22.04: by g++ 11, without the hosts' libraries. Unoptimised, to be quick."""
    needs_debian_libraries()
    if not shutil.which("g++-11"):
        pytest.skip("g++-11 is not installed; run scripts/install-packages gcc11")
    build = BUILD / "device-gcc11"
    run("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", "-DSLUICE_DEVICE_ONLY=ON", "-DSLUICE_WERROR=ON",
        "-DCMAKE_CXX_COMPILER=g++-11", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=",
        *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("HDF5", "nlohmann_json", "simdjson", "yaml-cpp")))
    subprocess.run(["cmake", "--build", build, "--parallel", str(len(os.sched_getaffinity(0)))], check=True)
    return make_package(build, tmp_path_factory.mktemp("device"))


def test_slurm_can_name_the_mail_program_without_arguments(prefix):
    assert "-s SUBJECT ADDRESS" in run(prefix / "bin/sluice-mailprog", "--help").stdout


def test_the_installed_demo_runs_host_and_device_ranks_away_from_the_checkout(prefix):
    assert "build/" not in (prefix / "share/sluice/demo/demo.app").read_text()
    assert "To: u102@example.org" in run(prefix / "share/sluice/demo/run").stdout


def test_installed_examples_can_be_run(prefix):
    assert os.access(prefix / "share/sluice/appfiles/two-pairs/launch", os.X_OK)


def test_installing_writes_the_man_pages_if_the_build_did_not():
    shutil.rmtree(BUILD / "manual")
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    assert pathlib.Path("prefix/share/man/man1/sluice.1").exists()


@pytest.mark.parametrize("value, status", [("ON", 1), ("AUTO", 0)])
def test_a_library_that_is_asked_for_is_required(value, status):
    """OpenLDAP's header is hidden from the search."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    same = re.findall(r"^(CMAKE_(?:C_COMPILER|CXX_COMPILER|GENERATOR|PREFIX_PATH)):\w+(=.*)", cache, re.MULTILINE)
    done = run("cmake", "-S", ROOT, "-B", ".", *(f"-D{name}{setting}" for name, setting in same),
               f"-DSLUICE_LDAP={value}", "-DLDAP_INCLUDE_DIR=OFF", "-DSLUICE_BENCH=OFF", status=status)
    assert ("OpenLDAP was not found" in done.stderr) == (value == "ON")


def test_from_a_prefix_it_finds_the_configuration_and_its_templates(prefix, site):
    moved = shutil.copytree(prefix, pathlib.Path("moved"))
    shutil.copytree(moved / "share/sluice/config", moved / "etc/sluice")
    assert run(moved / "bin/sluice", *MAILING, *inputs(site)).stdout == mail_from_the_checkout(site)

    write("config.yaml", "report-emails: [\n")
    assert "error: config.yaml" in run(moved / "bin/sluice", *MAILING, *inputs(site), status=2).stderr


def test_an_installed_configuration_that_cannot_be_read_is_an_error(prefix, site):
    moved = shutil.copytree(prefix / "bin", pathlib.Path("moved/bin")).parent
    (moved / "etc/sluice").mkdir(parents=True)
    (moved / "etc/sluice/config.yaml").symlink_to("unmounted/config.yaml")
    done = run(moved / "bin/sluice", "--low-gpu-efficiency", *inputs(site), status=2)
    assert "etc/sluice/config.yaml" in done.stderr


def test_the_example_is_installed_but_not_in_force(prefix):
    (example,) = prefix.rglob("config.yaml")
    assert example.match("share/sluice/config/config.yaml")


def test_the_units_start_the_installed_programs_with_options_that_they_have(prefix):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    assert [unit.name for unit in units] == sorted(os.listdir(ROOT / "packaging/systemd"))
    for unit in (unit for unit in units if unit.suffix == ".service"):
        text = re.sub(r"^#.*", "", unit.read_text(), flags=re.MULTILINE).replace("\\\n", " ")
        program, *words = shlex.split(re.search(r"^ExecStart=(.*)", text, re.MULTILINE)[1])
        assert pathlib.Path(program).parent == prefix / "bin"
        known = options_in(run(program, *filter(str.isalpha, words[:1]), "--help").stdout)
        assert set(re.findall(r"--[a-z-]+", text)) <= known


def test_systemd_accepts_the_units(prefix):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    done = run("systemd-analyze", "verify", "--man=no", *(prefix / "lib/systemd/system").iterdir())
    assert "sluice" not in done.stderr


def test_every_command_has_a_man_page_with_all_of_its_options(prefix):
    assert ["jobs"] in commands_of(SLUICE)
    for program in (SLUICE, DEVICE):
        for command in commands_of(program):
            page = run(program_path("man"), "--warnings", "-M", prefix / "share/man",
                       "-".join([program.name, *command]),
                       env={"LC_ALL": "C", "MANWIDTH": "400"})
            assert page.stderr == ""
            assert options_in(page.stdout) == options_in(run(program, *command, "--help").stdout) > {"--help"}


def completions(prefix, *words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                $(complete -p "$1" | sed 's/.*-F //; s/ .*//'); echo "${COMPREPLY[@]}" """
    return set(run("bash", "-c", script, prefix / "share/bash-completion/completions" / words[0], *words)
               .stdout.split())


def test_bash_completes_commands_and_their_options_and_leaves_files_to_itself(prefix):
    assert completions(prefix, "sluice", "jo") == {"jobs"}
    assert completions(prefix, "sluice", "--input", "jo") == set()
    for program in (SLUICE, DEVICE):
        for command in commands_of(program):
            assert completions(prefix, program.name, *command, "--") == options_in(
                run(program, *command, "--help").stdout)


def test_the_package_holds_what_a_prefix_does_and_names_its_libraries(package, prefix):
    root = package.parent / "root"
    assert files_in(root) == {f"usr/{name}" for name in files_in(prefix)}
    assert "\nExecStart=/usr/bin/sluice " in (root / "usr/lib/systemd/system/sluice.service").read_text()
    assert re.search("libopenmpi.*libyaml-cpp", run("dpkg-deb", "--field", package, "Depends").stdout)
    for script in (ROOT / "packaging/slurm").glob("*"):
        assert os.access(root / "usr/share/sluice/slurm" / script.name, os.X_OK) == os.access(script, os.X_OK)


def test_installed_by_dpkg_it_mails_from_etc_sluice(package, site):
    # Whatever is written to these folders goes to memory, and ends with the mount namespace.
    private = """mount -t tmpfs layers layers
        for folder in usr etc var; do
            mkdir layers/$folder layers/$folder.work
            mount -t overlay -o "lowerdir=/$folder,upperdir=$PWD/layers/$folder,workdir=$PWD/layers/$folder.work" \\
                overlay /$folder
        done
        """
    os.mkdir("layers")
    if not IS_ROOT or subprocess.run(["unshare", "--mount", "sh", "-ec", private]).returncode != 0:
        pytest.skip("installing the package out of sight needs root and overlay mounts")
    script = private + """dpkg --no-triggers --install "$0" >&2
        rm -rf /etc/sluice
        cp -r /usr/share/sluice/config /etc/sluice
        /usr/bin/sluice "$@"
        /usr/share/sluice/demo/run | grep -q "To: u102@example.org"
        dpkg --no-triggers --purge sluice >&2
        test ! -e /usr/bin/sluice && test -e /etc/sluice/config.yaml"""
    done = run("unshare", "--mount", "sh", "-ec", script, package, *MAILING, *inputs(site),
               env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"})
    assert done.stdout == mail_from_the_checkout(site)


def test_the_device_package_holds_only_the_device_side(device_package):
    files = files_in(device_package.parent / "root/usr")
    assert {"bin/sluice-device", "share/man/man1/sluice-device.1"} < files
    assert not files & {"bin/sluice", "lib/systemd/system/sluice.service", "share/sluice/config/config.yaml"}
    fields = run("dpkg-deb", "--field", device_package, "Package", "Depends").stdout
    assert "Package: sluice-device\n" in fields and "libopenmpi" in fields
    assert not re.search("hdf5|yaml|simdjson|ldap|mariadb", fields)


def test_device_ranks_built_by_gcc_11_give_the_same_bytes(package, device_package, site):
    task = ["jobs", "--format", "csv", *inputs(site)]
    together = run(*appfile([1, package.parent / "root/usr/bin/sluice", *task[:5]],
                            [2, device_package.parent / "root/usr/bin/sluice-device", *task[5:]]))
    assert "telemetry" in together.stdout and together.stdout == sluice(*task).stdout
