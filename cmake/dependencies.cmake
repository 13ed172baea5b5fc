set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

find_package(absl REQUIRED)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
# Before 0.8 the target has no namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
    add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Not every distribution ships CMake files for these.
find_package(PkgConfig REQUIRED)
foreach(library deflate hwy isal xxhash zstd)
    pkg_check_modules(${library} REQUIRED IMPORTED_TARGET lib${library})
endforeach()

# Optional: Jobstats' summary database, and LDAP look-ups.
pkg_check_modules(mariadb IMPORTED_TARGET libmariadb)
pkg_check_modules(ldap IMPORTED_TARGET ldap)
