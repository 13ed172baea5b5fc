find_package(ZLIB REQUIRED)

add_library(synthetic_history STATIC synthetic_history.cpp)
target_include_directories(synthetic_history PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(synthetic_history PRIVATE fmt::fmt absl::strings ZLIB::ZLIB)

add_executable(generate-history generate_history.cpp)
target_link_libraries(generate-history PRIVATE synthetic_history sluice_base)

add_executable(repeat-history repeat_history.cpp)
target_link_libraries(repeat-history PRIVATE sluice_base)

add_executable(time-kernels time_kernels.cpp)
target_link_libraries(time-kernels PRIVATE synthetic_history sluice_accounting sluice_jobstats absl::strings PkgConfig::deflate)

add_executable(generate-telemetry generate_telemetry.cpp)
target_link_libraries(generate-telemetry PRIVATE sluice_base)

add_executable(generate-spool generate_spool.cpp)
target_link_libraries(generate-spool PRIVATE sluice_telemetry)
