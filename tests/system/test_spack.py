"""The Spack recipe agrees with the CMake files, and finds its source. Spack itself is not run: the recipe is executed
against stand-ins for its directives, which only record their arguments."""

import hashlib
import pathlib
import re
import runpy
import shutil
import sys
import types
import urllib.request

import pytest
import yaml

from harness import ROOT, run, write
from servers import program

REPOSITORY = ROOT / "spack/spack_repo/sluice"
VERSION = re.search(r"project\(sluice VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
# Where Spack's name is not CMake's or pkg-config's in lower case.
SPACK_NAMES = {"absl": "abseil-cpp", "deflate": "libdeflate", "hwy": "highway", "isal": "isa-l", "LDAP": "openldap",
               "mariadb": "mariadb-c-client", "nlohmann_json": "nlohmann-json", "Python3": "python"}


@pytest.fixture
def load(monkeypatch):
    """Gives the class of the recipe in a repository, with each directive's calls as an attribute."""
    def load_from(repository):
        calls = {name: [] for name in ("conflicts", "depends_on", "license", "variant", "version")}
        directives = {name: lambda first, name=name, **options: calls[name].append((first, options)) for name in calls}
        base = type("CMakePackage", (), {"define": staticmethod(lambda name, value: (name, value)), **calls})
        for name, contents in (("spack.package", directives),
                               ("spack_repo.builtin.build_systems.cmake", {"CMakePackage": base})):
            monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
            vars(sys.modules[name]).update(contents)
        return runpy.run_path(str(repository / "packages/sluice/package.py"))["Sluice"]()
    return load_from


def found_by(cmake):
    names = re.findall(r"(?:find_package|find_path|pkg_check_modules)\(([\w-]+?)(?:_INCLUDE_DIR)? ", cmake)
    return {SPACK_NAMES.get(name, name.lower()) for name in names} - {"threads"}


def test_the_recipe_depends_on_what_cmake_looks_for_on_each_side(load):
    recipe = load(REPOSITORY)
    common, host = (ROOT / "cmake/dependencies.cmake").read_text().split("return()")
    by_condition = {}
    for spec, options in recipe.depends_on:
        by_condition.setdefault(options.get("when"), set()).add(re.match(r"[\w-]+", spec)[0])
    assert by_condition.pop(None) == found_by(common) | {"c", "cxx", "cmake"}
    assert set().union(*by_condition.values()) == found_by(host)
    assert set(by_condition) == {"role=host"} | {f"+{name}" for name, options in recipe.variant
                                                 if options.get("when") == "role=host"}
    oldest = re.search(r"cmake_minimum_required\(VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert f"cmake@{oldest}:" in dict(recipe.depends_on)


def test_the_recipe_sets_every_cmake_option(load):
    recipe = load(REPOSITORY)
    recipe.spec = types.SimpleNamespace(satisfies=lambda spec: True)
    options = re.findall(r"^(?:option|set)\((SLUICE_\w+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    assert set(dict(recipe.cmake_args())) == set(options)


@pytest.fixture
def clone():
    """A repository with the recipe, and as little else as tells it for sluice's."""
    folder = pathlib.Path("my clone").resolve()
    shutil.copytree(ROOT / "spack", folder / "spack", ignore=shutil.ignore_patterns(".spack-env"))
    write(folder / "src/app/device/main.cpp", "committed")
    commit(folder)
    return folder


def commit(folder):
    for command in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m."]):
        run(program("git"), "-C", folder, *command)


def tarball_of(clone, folder):
    path = folder / f"sluice-{VERSION}.tar.gz"
    run("git", "-C", clone, "archive", f"--prefix=sluice-{VERSION}/", "-o", path, "HEAD")
    return path


def fetch(recipe):
    """Gets the numbered version as Spack would, and gives the text of its one source file."""
    source = dict(recipe.version)[VERSION]
    if "commit" in source:
        run("git", "clone", "--no-checkout", recipe.git, "stage")
        run("git", "-C", "stage", "checkout", source["commit"])
    else:
        with urllib.request.urlopen(source["url"]) as answer:
            content = answer.read()
        assert hashlib.sha256(content).hexdigest() == source["sha256"]
        pathlib.Path("fetched.tar.gz").write_bytes(content)
        pathlib.Path("stage").mkdir()
        run("tar", "-xf", "fetched.tar.gz", "-C", "stage", "--strip-components=1")
    return pathlib.Path("stage/src/app/device/main.cpp").read_text()


def test_in_a_clone_the_recipe_fetches_the_commit_that_is_checked_out(load, clone):
    write(clone / "src/app/device/main.cpp", "not committed")
    assert fetch(load(clone / "spack/spack_repo/sluice")) == "committed"


def test_unpacked_from_a_tarball_the_recipe_fetches_that_tarball(load, clone):
    run("tar", "-xf", tarball_of(clone, pathlib.Path.cwd()))
    assert fetch(load(pathlib.Path(f"sluice-{VERSION}/spack/spack_repo/sluice"))) == "committed"


def test_in_a_sites_own_repository_the_recipe_fetches_the_tarball_beside_it(load, clone):
    site = shutil.copytree(clone / "spack/spack_repo/sluice", pathlib.Path("site/spack/spack_repo/local").resolve())
    commit(site.parents[2])
    wanted = dict(load(site).version)[VERSION]["url"]
    assert tarball_of(clone, site / "packages/sluice").as_uri() == wanted
    assert fetch(load(site)) == "committed"


def test_both_sides_get_the_same_open_mpi():
    host, device = (yaml.safe_load((ROOT / "spack/environments" / side / "spack.yaml").read_text())["spack"]
                    ["packages"]["openmpi"]["require"] for side in ("host", "device"))
    assert device == host + " target=aarch64"
