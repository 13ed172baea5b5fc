# The hosts' side. Open MPI must be the version that ../device/spack.yaml has.
spack:
  repos:
    sluice: $env/../../spack_repo/sluice
  specs:
    - sluice role=host
  packages:
    mpi:
      require: openmpi
    openmpi:
      require: "@=5.0.10"
  concretizer:
    unify: true
  view: /opt/sluice/host
