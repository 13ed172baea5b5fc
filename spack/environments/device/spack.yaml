# The cards' side, to be built on a card with GCC 11 or later. Open MPI must be what ../host/spack.yaml has.
spack:
  repos:
    sluice: $env/../../spack_repo/sluice
  specs:
    - sluice role=device
  packages:
    # Plain armv8-a, so that one build serves every generation of card.
    all:
      require: target=aarch64
    mpi:
      require: openmpi
    # A package's own requirement takes the place of the one for all, so this repeats the target.
    openmpi:
      require: "@5.0.8 +internal-pmix ~fortran target=aarch64"
    # Spack's own ssh would come first on the PATH, and would not read /etc/ssh.
    openssh:
      buildable: false
      externals:
        - {spec: openssh@9, prefix: /usr}
  concretizer:
    unify: true
  view: true
