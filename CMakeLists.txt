# The native library and its tests. js/scripts/build-wasm.mjs builds the same sources for the web.
cmake_minimum_required(VERSION 3.24)
project(Fourlane VERSION 0.1.0 LANGUAGES CXX)

option(FOURLANE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Results must not depend on where a compiler chooses to fuse, and integers must wrap.
set(FOURLANE_FLAGS -ffp-contract=off -fwrapv -Wall -Wextra)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND FOURLANE_FLAGS -mavx2 -mfma)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
add_library(fourlane ${sources})
add_library(Fourlane::fourlane ALIAS fourlane)
target_compile_features(fourlane PUBLIC cxx_std_20)
target_compile_options(fourlane PRIVATE ${FOURLANE_FLAGS})
target_include_directories(fourlane PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/fourlane>)
target_link_libraries(fourlane PUBLIC Threads::Threads)
target_precompile_headers(fourlane PRIVATE <algorithm> <array> <atomic> <memory> <span> <string> <vector>)
set_target_properties(fourlane PROPERTIES POSITION_INDEPENDENT_CODE ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Fourlane)
install(TARGETS fourlane EXPORT FourlaneTargets)
install(DIRECTORY cpp/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/fourlane FILES_MATCHING PATTERN "*.h")
install(EXPORT FourlaneTargets NAMESPACE Fourlane:: DESTINATION ${package_folder})
file(WRITE ${PROJECT_BINARY_DIR}/FourlaneConfig.cmake [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/FourlaneTargets.cmake")
]])
write_basic_package_version_file(FourlaneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/FourlaneConfig.cmake ${PROJECT_BINARY_DIR}/FourlaneConfigVersion.cmake
  DESTINATION ${package_folder})

if(FOURLANE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
