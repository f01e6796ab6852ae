# All that Slipway needs to build and to run an MPI program, from conda-forge alone: `make conda`.
name: slipway
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cmake >=3.20
  - make
  - ninja
  - pkg-config
  # The glibc of RHEL 8, so that the programs also run on nodes older than the host that built them.
  - sysroot_linux-64 =2.28
  - glib >=2.68
  - jansson
  - libhwloc
  - libpq
  - libsqlite >=3.26
  - libuv
  - openssl >=3
  - protobuf-c
  # pkg-config wants these for hwloc.
  - liblzma-devel
  - zlib
  # The last with PMIx and its headers inside. A later one needs libpmix-devel beside it.
  - openmpi =5.0.5
