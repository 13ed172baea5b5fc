# All that building and testing sluice needs, from conda-forge, for any Linux and without root.
# scripts/demo and scripts/test make this environment by themselves where they cannot install Debian's packages.
name: sluice
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools
  - binutils
  - ccache
  - cmake>=3.22
  - gcc=14
  - gxx=14
  - ninja
  - pkg-config
  - python>=3.9
  # Libraries
  - cereal
  - cli11
  - fmt
  - hdf5=*=nompi*
  - isa-l
  - libabseil
  - libarchive
  - libcurl
  - libdeflate
  - libhwy
  - libiconv
  - mariadb-connector-c
  - nlohmann_json
  - openldap
  # Later builds link UCX into libmpi, and loading UCX takes 0.4 s at every start, with or without mpirun.
  - openmpi=5.0.5
  - simdjson
  - spdlog>=1.15
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
  # Tests
  - aiosmtpd
  - bzip2
  - gmock
  - gtest
  - h5py
  - openssl
  - pandas
  - pytest
  - pyyaml
  - strace
  - time
  - xz
