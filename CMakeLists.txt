cmake_minimum_required(VERSION 3.22)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug")
endif()

project(sluice VERSION 0.2.0 LANGUAGES C CXX)

option(SLUICE_DEVICE_ONLY "Build only sluice-device, which needs few libraries" OFF)
set(SLUICE_LDAP AUTO CACHE STRING "Look addresses up in LDAP: ON, OFF, or AUTO for where OpenLDAP is found")
set(SLUICE_MARIADB AUTO CACHE STRING "Read Jobstats' database: ON, OFF, or AUTO for where MariaDB Connector/C is found")
option(SLUICE_TESTS "Build the tests, where GoogleTest is found" ON)
option(SLUICE_BENCH "Build the benchmark tools" ON)
option(SLUICE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)
include(cmake/install.cmake)
if(SLUICE_BENCH AND NOT SLUICE_DEVICE_ONLY)
    add_subdirectory(bench)
endif()
if(SLUICE_TESTS AND NOT SLUICE_DEVICE_ONLY)
    enable_testing()
    add_subdirectory(tests)
endif()
