# The hosts' side. Open MPI must be what ../device/spack.yaml has. Version 5.0.8 is in every release of Spack's packages
# from 2025.07 to 2026.06, and with its own PMIx both sides get the same one.
spack:
  repos:
    sluice: $env/../../spack_repo/sluice
  specs:
    - sluice role=host
  packages:
    mpi:
      require: openmpi
    openmpi:
      require: "@5.0.8 +internal-pmix ~fortran"
    # Spack's own ssh would come first on the PATH, and would not read /etc/ssh.
    openssh:
      buildable: false
      externals:
        - {spec: openssh@9, prefix: /usr}
  concretizer:
    unify: true
  view: true
