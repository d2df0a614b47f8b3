# The fuzzer, which needs clang. `npm run fuzz` builds and runs it.
cmake_minimum_required(VERSION 3.24)
project(FourlaneFuzz LANGUAGES CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
  -fno-sanitize-recover=all -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/unguided.txt)
# GCC defines this itself. It turns off the reuse of storage.
add_compile_definitions(__SANITIZE_ADDRESS__)
add_subdirectory(../.. engine)

add_executable(fuzzer fuzzer.cpp mutate_onnx.cpp targets.cpp)
target_link_libraries(fuzzer PRIVATE fourlane)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
