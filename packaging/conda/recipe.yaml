# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: ofishim
  version: 1.2.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - autoconf
    - ./configure --prefix=$PREFIX --with-mpi=$PREFIX/bin/mpicc
    - make -j$CPU_COUNT install
  dynamic_linking:
    # The drop-ins find the library through run paths of their own.
    rpath_allowlist: ["$ORIGIN*"]

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - autoconf
    - make
    - pkg-config
  host:
    - cli11
    # For its headers. The library to run on is chosen at run time.
    - libfabric 1.22.*
    - nlohmann_json
    - openmpi 5.*
  run:
    - libfabric >=1.15
  ignore_run_exports:
    from_package: [libfabric]

tests:
  - script:
      - ofishim --version

about:
  summary: Runs Global Arrays programs and MPI's one-sided calls on shared memory and libfabric
  license: BSD-3-Clause
  license_file: LICENSE
