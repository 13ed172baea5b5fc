# The cards' side, to be built on a card. Open MPI must be the version that ../host/spack.yaml has.
# Older cards come with a GCC that lacks C++20, so this asks for a newer one: run `spack install gcc@13` first.
spack:
  repos:
    sluice: $env/../../spack_repo/sluice
  specs:
    - sluice role=device
  packages:
    all:
      # Plain armv8-a, so that one build serves every generation of card.
      target: [aarch64]
    c:
      require: gcc@13
    cxx:
      require: gcc@13
    mpi:
      require: openmpi
    openmpi:
      require: "@=5.0.10"
  concretizer:
    unify: true
  view: /opt/sluice/device
