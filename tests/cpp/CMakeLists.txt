include(FetchContent)
set(INSTALL_GTEST OFF)
set(BUILD_GMOCK OFF)
FetchContent_Declare(googletest
  GIT_REPOSITORY https://github.com/google/googletest.git
  GIT_TAG v1.14.0
  GIT_SHALLOW ON
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(fourlane_tests ${test_sources})
target_compile_options(fourlane_tests PRIVATE ${FOURLANE_FLAGS} -O1)
target_compile_definitions(fourlane_tests PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(fourlane_tests PRIVATE fourlane GTest::gtest_main)
target_precompile_headers(fourlane_tests PRIVATE <gtest/gtest.h> <random> <span>)
gtest_discover_tests(fourlane_tests DISCOVERY_MODE PRE_TEST)

add_executable(parity_runner ../parity/runner.cpp ../parity/replay.cpp ../fuzz/targets.cpp)
target_compile_options(parity_runner PRIVATE ${FOURLANE_FLAGS})
target_link_libraries(parity_runner PRIVATE fourlane)

# The next two are built on demand. Each compiles a few of the engine's sources in its own way, and
# the linker takes only the others from the library.
set(engine ${PROJECT_SOURCE_DIR}/cpp)

add_executable(allocation_runner EXCLUDE_FROM_ALL
  ../allocation/runner.cpp ../allocation/shortage.cpp ../parity/replay.cpp ${engine}/core/storage.cpp)
target_compile_options(allocation_runner PRIVATE ${FOURLANE_FLAGS} -O1)
# The pool then reuses no block, so that every tensor is an allocation.
target_compile_definitions(allocation_runner PRIVATE __SANITIZE_ADDRESS__=1)
target_link_libraries(allocation_runner PRIVATE fourlane)

set(watched core/storage core/thread_pool graph/execution ops/random
  kernels/attention kernels/copy kernels/depthwise kernels/gemm kernels/normalize kernels/panels kernels/random
  kernels/reduce kernels/sort kernels/tile)
list(TRANSFORM watched REPLACE ".+" "${engine}/\\0.cpp")
add_executable(thread_tests EXCLUDE_FROM_ALL threads.cpp ${watched})
target_compile_options(thread_tests PRIVATE ${FOURLANE_FLAGS} -O1 -fsanitize=thread)
target_link_options(thread_tests PRIVATE -fsanitize=thread)
target_compile_definitions(thread_tests PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_link_libraries(thread_tests PRIVATE fourlane GTest::gtest_main)

add_executable(bench_runner EXCLUDE_FROM_ALL ../bench/runner.cpp)
target_compile_options(bench_runner PRIVATE ${FOURLANE_FLAGS})
target_link_libraries(bench_runner PRIVATE fourlane)

if(NOT CMAKE_CROSSCOMPILING)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME Package.Installs COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  add_test(NAME Package.BuildsTheExample COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/example
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
    --test-command example ${PROJECT_SOURCE_DIR}/tests/fixtures/transformers/vit-sdpa-opset17.onnx)
  set_tests_properties(Package.Installs PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(Package.BuildsTheExample PROPERTIES
    FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "a\\^T: 52.*attention")
endif()
