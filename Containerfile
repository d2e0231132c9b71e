# An image for `fp8bench bringup`, which scripts/kubernetes/ runs on a cluster.
#
#   docker build -f Containerfile -t fp8bench .
#   docker run --rm --gpus all fp8bench bringup --quick --node "$(hostname)"
# The kernels are tuned and tested with this compiler.
ARG BUILD_IMAGE=nvidia/cuda:13.0.0-devel-ubuntu24.04
# It has cuBLASLt, whose releases before CUDA 13.2 have FP8 faults on GeForce and GB10. The driver and NVML come from the host.
ARG RUNTIME_IMAGE=nvidia/cuda:13.4.1-runtime-ubuntu24.04

FROM $BUILD_IMAGE AS build
ARG CMAKE_FLAGS=""
WORKDIR /source
COPY . .
# With git, reports name the commit. The quick start installs the other packages, builds, and runs the smoke test.
RUN apt-get update && apt-get install -y --no-install-recommends git && \
    scripts/quickstart.sh -UCMAKE_CUDA_ARCHITECTURES -DFP8BENCH_REQUIRE_CUDA=ON -DFP8BENCH_TESTS=OFF $CMAKE_FLAGS && \
    cmake --build build --parallel "$(nproc)" && \
    cmake --install build --prefix /opt/fp8bench --strip

FROM $RUNTIME_IMAGE
COPY --from=build /opt/fp8bench /opt/fp8bench
ENV PATH=/opt/fp8bench/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 65532:65532
ENTRYPOINT ["fp8bench"]
CMD ["--help"]
