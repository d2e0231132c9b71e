# cmake -B build -DCMAKE_PREFIX_PATH=/where/fp8bench/is/installed && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(fp8bench_example_library LANGUAGES C CXX)

find_package(fp8bench 0.2 REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(linear linear.c)
target_link_libraries(linear PRIVATE fp8bench::fp8bench CUDA::cudart)
