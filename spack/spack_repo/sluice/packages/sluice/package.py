# Spack's recipes take their whole vocabulary from one star import, and Spack is not installed where the linters run.
# flake8: noqa: F403, F405
# mypy: disable-error-code="call-arg, misc, name-defined"
import hashlib
import pathlib
import subprocess

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *

RELEASE = "0.2.0"
RECIPE = pathlib.Path(__file__).resolve().parent
# The top of sluice's source, unless this is a copy in a site's own repository.
TOP = RECIPE.parent.parent.parent.parent.parent
IS_CLONE = (TOP / ".git").exists() and (TOP / "src/app/device").is_dir()


def release_source() -> "dict[str, str]":
    """A tarball beside this recipe, or else the clone's checked-out commit, or else the tarball that was unpacked."""
    name = f"sluice-{RELEASE}.tar.gz"
    if IS_CLONE and not (RECIPE / name).exists():
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=TOP, stdout=subprocess.PIPE, universal_newlines=True)
        return {"commit": head.stdout.strip()} if head.returncode == 0 else {"branch": "main"}
    for tarball in (RECIPE / name, TOP.parent / name):
        if tarball.exists():
            return {"url": tarball.as_uri(), "sha256": hashlib.sha256(tarball.read_bytes()).hexdigest()}
    # Spack's message about the failed fetch then says where the tarball belongs.
    return {"url": (RECIPE / name).as_uri()}


class Sluice(CMakePackage):
    """Tells an HPC centre who is wasting which hardware, from Slurm accounting and node telemetry."""

    license("MIT")

    if IS_CLONE:
        git = TOP.as_uri()
        version("main", branch="main")
    version(RELEASE, **release_source())

    variant("role", default="host", values=("host", "device"), multi=False,
            description="host: both programs; device: only sluice-device, for a SmartNIC")
    variant("ldap", default=True, when="role=host", description="Look addresses up in LDAP")
    variant("mariadb", default=True, when="role=host", description="Read Jobstats' summary database")

    conflicts("%gcc@:10", msg="sluice needs C++20, as in GCC 11 or later")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.9:", type="build")

    # Below C++17, Abseil has a string_view of its own.
    depends_on("abseil-cpp cxxstd=17")
    depends_on("cereal")
    depends_on("cli11@2.1:")
    depends_on("curl@7.66:")
    depends_on("fmt")
    depends_on("iconv")
    depends_on("isa-l")
    depends_on("libarchive")
    depends_on("mpi")
    depends_on("spdlog")
    depends_on("xxhash")
    depends_on("zstd")

    depends_on("hdf5@1.10.5: ~mpi", when="role=host")
    depends_on("highway", when="role=host")
    depends_on("libdeflate", when="role=host")
    depends_on("nlohmann-json", when="role=host")
    depends_on("simdjson", when="role=host")
    depends_on("yaml-cpp", when="role=host")
    depends_on("mariadb-c-client", when="+mariadb")
    # Spack builds the client alone without TLS, and sluice sends no password without it.
    depends_on("openldap~client_only", when="+ldap")

    def cmake_args(self) -> "list[str]":
        return [
            self.define("SLUICE_DEVICE_ONLY", self.spec.satisfies("role=device")),
            self.define("SLUICE_LDAP", self.spec.satisfies("+ldap")),
            self.define("SLUICE_MARIADB", self.spec.satisfies("+mariadb")),
            self.define("SLUICE_BENCH", False),
            self.define("SLUICE_TESTS", False),
            self.define("SLUICE_WERROR", False),
        ]
