# All that building Lanewise and its Python package needs, on any Linux for x86-64. docs/install.md says how to use it.
name: lanewise
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangdev 22.1.*
  - clangxx 22.1.*
  - lld 22.1.*
  - llvmdev 22.1.*
  - cmake >=3.25
  - ninja
  - cli11
  - fmt
  - libhwy
  - libvulkan-headers
  - libvulkan-loader
  - nlohmann_json
  - spirv-headers
  - xxhash
  - zlib
  - zstd
  - python >=3.11
  - numpy >=2
  - pip
