# Spack's recipes take their whole vocabulary from one star import, and Spack is not installed where the linters run.
# flake8: noqa: F403, F405
# mypy: disable-error-code="call-arg, misc, name-defined"
import pathlib

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Sluice(CMakePackage):
    """Tells an HPC centre who is wasting which hardware, from Slurm accounting and node telemetry."""

    # The clone that holds this recipe.
    git = pathlib.Path(__file__).resolve().parents[5].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("role", default="host", values=("host", "device"), multi=False,
            description="host: both programs; device: only sluice-device, for a SmartNIC")
    variant("ldap", default=True, when="role=host", description="Look addresses up in LDAP")
    variant("mariadb", default=True, when="role=host", description="Read Jobstats' summary database")

    conflicts("%gcc@:10", msg="sluice needs C++20, as in GCC 11 or later")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.8:", type="build")

    # Below C++17, Abseil has a string_view of its own.
    depends_on("abseil-cpp cxxstd=17")
    depends_on("cereal")
    depends_on("cli11@2.1:")
    depends_on("curl")
    depends_on("fmt")
    depends_on("iconv")
    depends_on("isa-l")
    depends_on("libarchive")
    depends_on("mpi")
    depends_on("spdlog")
    depends_on("xxhash")
    depends_on("zstd")

    depends_on("hdf5~mpi", when="role=host")
    depends_on("highway", when="role=host")
    depends_on("libdeflate", when="role=host")
    depends_on("nlohmann-json", when="role=host")
    depends_on("simdjson", when="role=host")
    depends_on("yaml-cpp", when="role=host")
    depends_on("mariadb-c-client", when="+mariadb")
    depends_on("openldap", when="+ldap")

    def cmake_args(self) -> "list[str]":
        return [
            self.define("SLUICE_DEVICE_ONLY", self.spec.satisfies("role=device")),
            self.define("SLUICE_LDAP", self.spec.satisfies("+ldap")),
            self.define("SLUICE_MARIADB", self.spec.satisfies("+mariadb")),
            self.define("SLUICE_BENCH", False),
            self.define("SLUICE_TESTS", False),
            self.define("SLUICE_WERROR", False),
        ]
