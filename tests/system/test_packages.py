"""Which packages the build scripts choose. The package managers and CMake are stand-ins that record their arguments."""

import pathlib
import shutil

import pytest

from harness import ROOT, run, write

TOOLS = ("bash", "cat", "cksum", "cut", "dirname", "grep", "id", "mkdir", "nproc", "rm", "touch")


def stand_in(name, body=""):
    write(f"bin/{name}", f'#!/bin/sh\necho "{name} $*" >>{pathlib.Path.cwd()}/calls\n{body}\n').chmod(0o755)


@pytest.fixture(autouse=True)
def tree(in_own_folder):
    shutil.copytree(ROOT / "scripts", "scripts")
    shutil.copy(ROOT / "environment.yml", ".")
    stand_in("cmake")
    for tool in TOOLS:
        pathlib.Path("bin", tool).symlink_to(shutil.which(tool))


def build(status=0):
    """What the script said, and the calls that it made."""
    write("calls", "")
    env = {"PATH": str(pathlib.Path("bin").resolve()), "SLUICE_PACKAGES": "", "MAMBA_EXE": "", "CONDA_EXE": ""}
    return run("scripts/build", env=env, status=status).stderr, pathlib.Path("calls").read_text()


def conda(name):
    stand_in(name, 'while [ "$1" != --prefix ]; do shift; done; mkdir "$2"')


def debian(has_packages):
    stand_in("dpkg-query", "echo installed" if has_packages else "")
    stand_in("apt-get", "exit 100")
    stand_in("sudo", "exit 1")


def test_debians_packages_come_first():
    debian(has_packages=True)
    conda("micromamba")
    assert "micromamba" not in build()[1]


@pytest.mark.parametrize("name, command", [("micromamba", "create"), ("mamba", "env create"), ("conda", "env create")])
def test_on_another_system_the_environment_is_made_once(name, command):
    conda(name)
    assert build()[1].startswith(f"{name} {command} ")
    again = build()[1]
    assert again.startswith("cmake ")
    assert f"-DCMAKE_PREFIX_PATH={pathlib.Path.cwd()}/build/conda-" in again


def test_a_failed_download_is_tried_again():
    stand_in("micromamba", "exit 1")
    assert "cmake" not in build(status=1)[1]
    conda("micromamba")
    assert "micromamba create" in build()[1]


def test_where_debians_packages_cannot_be_installed_conda_is_used_and_the_old_settings_go():
    debian(has_packages=False)
    conda("micromamba")
    cache = write("build/CMakeCache.txt", "CMAKE_CXX_COMPILER=/usr/bin/c++")
    assert "micromamba create" in build()[1]
    assert not cache.exists()


@pytest.mark.parametrize("is_debian", [True, False])
def test_with_neither_both_other_routes_are_named(is_debian):
    if is_debian:
        debian(has_packages=False)
    stand_in("cmake", "exit 1")
    said = build(status=1)[0]
    assert "micromamba" in said
    assert "spack -e" in said


def test_another_systems_own_libraries_are_used_if_they_do():
    assert "cmake --build build" in build()[1]
