set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

find_package(absl REQUIRED)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

# Not every distribution ships CMake files for the libraries that pkg-config is asked for.
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

if(SLUICE_DEVICE_ONLY)
    return()
endif()

find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
# Before 0.8 the target has no namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
    add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)

# Optional: Jobstats' summary database, and LDAP look-ups.
if(SLUICE_MARIADB)
    pkg_check_modules(mariadb IMPORTED_TARGET libmariadb)
else()
    set(mariadb_FOUND OFF)
endif()
if(SLUICE_LDAP)
    pkg_check_modules(ldap IMPORTED_TARGET ldap)
else()
    set(ldap_FOUND OFF)
endif()
