"""The Spack recipe and environments agree with the CMake files. Spack itself is not run: the recipe is executed
against stand-ins for its directives, which only record their arguments."""

import re
import runpy
import sys
import types

import pytest
import yaml

from harness import ROOT

REPOSITORY = ROOT / "spack/spack_repo/sluice"
# Where Spack's name is not CMake's or pkg-config's in lower case.
SPACK_NAMES = {"absl": "abseil-cpp", "deflate": "libdeflate", "hwy": "highway", "isal": "isa-l", "ldap": "openldap",
               "mariadb": "mariadb-c-client", "nlohmann_json": "nlohmann-json"}


@pytest.fixture
def recipe(monkeypatch):
    """The class, with each directive's calls as an attribute."""
    calls = {name: [] for name in ("conflicts", "depends_on", "license", "variant", "version")}
    directives = {name: lambda first, name=name, **options: calls[name].append((first, options)) for name in calls}
    base = type("CMakePackage", (), {"define": staticmethod(lambda name, value: (name, value)), **calls})
    for name, contents in (("spack.package", directives),
                           ("spack_repo.builtin.build_systems.cmake", {"CMakePackage": base})):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        vars(sys.modules[name]).update(contents)
    return runpy.run_path(str(REPOSITORY / "packages/sluice/package.py"))["Sluice"]()


def found_by(cmake):
    names = re.findall(r"(?:find_package|pkg_check_modules)\(([\w-]+)", cmake)
    return {SPACK_NAMES.get(name, name.lower()) for name in names} - {"threads"}


def environment(side):
    return yaml.safe_load((ROOT / "spack/environments" / side / "spack.yaml").read_text())["spack"]


def test_the_recipe_depends_on_what_cmake_looks_for_on_each_side(recipe):
    common, host = (ROOT / "cmake/dependencies.cmake").read_text().split("return()")
    by_condition = {}
    for spec, options in recipe.depends_on:
        by_condition.setdefault(options.get("when"), set()).add(re.match(r"[\w-]+", spec)[0])
    assert by_condition.pop(None) == found_by(common) | {"c", "cxx", "cmake", "python"}
    assert set().union(*by_condition.values()) == found_by(host)
    assert set(by_condition) == {"role=host"} | {f"+{name}" for name, options in recipe.variant
                                                 if options.get("when") == "role=host"}
    oldest = re.search(r"cmake_minimum_required\(VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert f"cmake@{oldest}:" in dict(recipe.depends_on)


@pytest.mark.parametrize("spec, switched_on", [("role=device", {"SLUICE_DEVICE_ONLY"}), ("role=host", set()),
                                               ("role=host +ldap", {"SLUICE_LDAP"}),
                                               ("role=host +mariadb", {"SLUICE_MARIADB"})])
def test_the_recipe_sets_every_cmake_option(recipe, spec, switched_on):
    recipe.spec = types.SimpleNamespace(satisfies=spec.split().__contains__)
    options = dict(recipe.cmake_args())
    assert set(options) == set(re.findall(r"^option\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE))
    assert {name for name, value in options.items() if value} == switched_on


def test_the_recipe_builds_this_clone(recipe):
    assert recipe.git == ROOT.as_uri()
    assert yaml.safe_load((REPOSITORY / "repo.yaml").read_text()) == {"repo": {"namespace": "sluice", "api": "v2.2"}}


def test_each_side_has_an_environment_with_the_same_open_mpi(recipe):
    pins = set()
    for side in dict(recipe.variant)["role"]["values"]:
        settings = environment(side)
        folder = ROOT / "spack/environments" / side
        assert (folder / settings["repos"]["sluice"].removeprefix("$env/")).resolve() == REPOSITORY
        assert settings["specs"] == [f"sluice role={side}"] and settings["packages"]["mpi"]["require"] == "openmpi"
        pins.add(settings["packages"]["openmpi"]["require"])
    assert len(pins) == 1 and re.fullmatch(r"@=\d+\.\d+\.\d+", pins.pop())


def test_the_cards_get_a_compiler_that_the_recipe_accepts(recipe):
    too_old = int(recipe.conflicts[0][0].removeprefix("%gcc@:"))
    for language in ("c", "cxx"):
        assert int(environment("device")["packages"][language]["require"].removeprefix("gcc@")) > too_old
