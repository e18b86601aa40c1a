# T3Bench: He et al., 2023, https://github.com/THU-LYJ-Lab/T3Bench
# Its prompt lists state no licence, so they are fetched and not shipped.
format: 1
name: t3bench
protocol: t3bench
groups:
  single:
    file: data/prompt_single.txt
    url: https://raw.githubusercontent.com/THU-LYJ-Lab/T3Bench/6367462cfd04467af772c168c5cd8570964b9df3/data/prompt_single.txt
    sha256: f396c0c12278340858e85c95258ecb6d39eca966ee34cab569a8ae56a414a6f6
  surr:
    file: data/prompt_surr.txt
    url: https://raw.githubusercontent.com/THU-LYJ-Lab/T3Bench/6367462cfd04467af772c168c5cd8570964b9df3/data/prompt_surr.txt
    sha256: 2af27b4fbc59bfd3f36b2dca19fab60ad68f37b88b28e57746b91314c00d0926
  multi:
    file: data/prompt_multi.txt
    url: https://raw.githubusercontent.com/THU-LYJ-Lab/T3Bench/6367462cfd04467af772c168c5cd8570964b9df3/data/prompt_multi.txt
    sha256: 712af8080c29b425ee3d992976e77ca21ac60979ec160e2ba0b662aa503e2173
