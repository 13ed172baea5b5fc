# shellcheck shell=bash
# Finds the compiler and libraries for the scripts beside it, which source it from the top of the tree.
# SLUICE_PACKAGES=conda takes conda-forge's even where Debian's could be installed.

conda_program() {
    command -v "${MAMBA_EXE:-micromamba}" || command -v mamba || command -v "${CONDA_EXE:-conda}"
}

name_other_routes() {
    cat >&2 <<'TEXT'
sluice needs a C++20 compiler and libraries that are missing here. Either of these gets them without root:
  - Put conda, mamba or micromamba on the PATH and run this again. It then installs environment.yml by itself.
  - Use Spack: spack -e spack/environments/host install
docs/installing.md describes both.
TEXT
}

# use_conda FOLDER: makes environment.yml's environment below FOLDER, and puts it first on the PATH. Each state of that
# file gets an environment of its own, so that programs built against an earlier one keep their libraries.
use_conda() {
    local program create=(create)
    conda_prefix=$1/conda-$(cksum <environment.yml | cut -d ' ' -f 1)
    if [[ ! -e $conda_prefix/.complete ]]; then
        program=$(conda_program) || { name_other_routes && exit 1; }
        [[ $program == *micromamba ]] || create=(env create)
        echo "Installing environment.yml from conda-forge into $conda_prefix, which takes 1.7 GB" >&2
        rm -rf "$conda_prefix"
        mkdir -p "$1"
        CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
            "$program" "${create[@]}" --quiet --prefix "$conda_prefix" --file environment.yml >&2
        touch "$conda_prefix/.complete"
    fi
    export PATH=$conda_prefix/bin:$PATH SLUICE_PACKAGES=conda
}

# use_packages PURPOSE...: Debian's packages for those purposes (see install-packages), or else conda-forge's. With
# neither, another system's own libraries are tried. A build that began with conda-forge's stays with them.
use_packages() {
    local status=0
    conda_prefix=
    if [[ ${SLUICE_PACKAGES:-} != conda ]] && ! compgen -G 'build/conda-*/.complete' >/dev/null; then
        scripts/install-packages "$@" || status=$?
        if ((status == 0)) || { ((status == 3)) && ! conda_program >/dev/null; }; then return; fi
    fi
    use_conda "${conda_home:-$PWD/build}"
}

# configure FOLDER [CMAKE ARGUMENTS]
configure() {
    local folder=$1 options=()
    if [[ $conda_prefix ]]; then
        grep -qsF "$conda_prefix" "$folder/CMakeCache.txt" || rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
        # CMake leaves libraries that lie inside the source tree out of an installed program's search path.
        options=(-DCMAKE_PREFIX_PATH="$conda_prefix" -DCMAKE_INSTALL_RPATH="$conda_prefix/lib;$conda_prefix/lib/mariadb"
            -DCMAKE_C_COMPILER="$conda_prefix/bin/gcc" -DCMAKE_CXX_COMPILER="$conda_prefix/bin/g++")
    fi
    if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then options+=(-G Ninja); fi
    cmake -S . -B "$folder" "${options[@]}" --log-level=WARNING "${@:2}" >&2 && return
    [[ $conda_prefix ]] || name_other_routes
    exit 1
}

# build_targets FOLDER TARGET...: a compiler takes up to 2 GB, and a login node's cores are shared, so at most 8 run.
build_targets() {
    local cores
    cores=$(nproc)
    cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < 8 ? cores : 8))}" --target "${@:2}" >&2
}
