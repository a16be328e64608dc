# An Orin on JetPack 6, which has an official Triton image. It goes after compose.yml.
services:
  triton:
    image: nvcr.io/nvidia/tritonserver:24.08-py3-igpu
    pull_policy: missing
    build: !reset null
