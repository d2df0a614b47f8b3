cmake_minimum_required(VERSION 3.24)
project(FourlaneExample LANGUAGES CXX)

find_package(Fourlane 0.1 REQUIRED)
add_executable(example main.cpp)
target_link_libraries(example PRIVATE Fourlane::fourlane)
