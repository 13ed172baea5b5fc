find_package(GTest)
if(NOT GTest_FOUND OR NOT SLUICE_BENCH)
    message(STATUS "The tests need GoogleTest and SLUICE_BENCH, and are left out")
    return()
endif()

# Not part of `all`, so that a plain build stays quick: scripts/test builds sluice-tests.
file(GLOB unit_sources CONFIGURE_DEPENDS */*_test.cpp support/*.cpp)
add_executable(unit-tests EXCLUDE_FROM_ALL ${unit_sources})
target_include_directories(unit-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(unit-tests PRIVATE SLUICE_DOCS="${PROJECT_SOURCE_DIR}/docs")
target_compile_options(unit-tests PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(unit-tests PRIVATE sluice_engine sluice_report sluice_actions sluice_collector synthetic_history
    absl::strings PkgConfig::deflate GTest::gmock GTest::gtest_main)

add_executable(device-of-another-version EXCLUDE_FROM_ALL system/device_of_another_version.cpp)
target_link_libraries(device-of-another-version PRIVATE sluice_exchange)
add_executable(device-that-hangs EXCLUDE_FROM_ALL system/device_that_hangs.cpp)
target_link_libraries(device-that-hangs PRIVATE sluice_ranks MPI::MPI_CXX)
add_custom_target(sluice-tests DEPENDS unit-tests device-of-another-version device-that-hangs)

# These link only in the build that scripts/sanitize makes.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*_target.cpp)
add_library(fuzz_entry STATIC EXCLUDE_FROM_ALL fuzz/entry.cpp)
target_include_directories(fuzz_entry PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuzz_entry PUBLIC sluice_accounting sluice_jobstats sluice_collector sluice_store sluice_exchange PkgConfig::deflate)
foreach(source IN LISTS fuzz_sources)
    string(REGEX REPLACE ".*/(.*)_target.cpp" "fuzz-\\1" name ${source})
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE fuzz_entry -fsanitize=fuzzer)
endforeach()
# These take single files, which spares the fuzz build the alerts and the engine.
set(src ${PROJECT_SOURCE_DIR}/src)
target_sources(fuzz-prometheus PRIVATE ${src}/engine/prometheus/scrapes.cpp)
target_sources(fuzz-state PRIVATE ${src}/actions/cancel/cancel_state.cpp ${src}/actions/mail/message.cpp
    ${src}/actions/mail/outbox.cpp ${src}/actions/mail/violation_log.cpp ${src}/actions/notices/notice_spool.cpp)
target_link_libraries(fuzz-state PRIVATE sluice_config absl::strings)
target_link_libraries(fuzz-config PRIVATE sluice_config)

# The part of the unit tests that holds the tuned kernels against the general readers, for other processors.
file(GLOB kernel_sources CONFIGURE_DEPENDS accounting/*_test.cpp base/*_test.cpp telemetry/quick_paths_test.cpp)
add_executable(kernel-tests EXCLUDE_FROM_ALL ${kernel_sources} support/scratch.cpp)
target_include_directories(kernel-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(kernel-tests PRIVATE -O1)
target_link_libraries(kernel-tests PRIVATE sluice_accounting sluice_jobstats sluice_collector cereal::cereal synthetic_history
    absl::strings PkgConfig::deflate GTest::gmock GTest::gtest_main)

add_test(NAME unit COMMAND unit-tests --gtest_brief=1)

# The first Python on the path need not be the one that the system's packages are for.
set(test_python python3)
execute_process(COMMAND python3 -c "import pytest, aiosmtpd" RESULT_VARIABLE status ERROR_QUIET)
if(NOT status EQUAL 0 AND EXISTS /usr/bin/python3)
    set(test_python /usr/bin/python3)
endif()

set(pytest scripts/isolated ${test_python} -B -m pytest -q)
add_test(NAME system WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${pytest} -m "not slow" tests/system --ignore tests/system/test_mixed_arch.py)
add_test(NAME slow WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${pytest} -m slow tests/system --ignore tests/system/test_mixed_arch.py)
add_test(NAME mixed-arch WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND ${pytest} tests/system/test_mixed_arch.py)
set_tests_properties(unit system PROPERTIES LABELS fast)
set_tests_properties(slow PROPERTIES LABELS slow)
set_tests_properties(mixed-arch PROPERTIES LABELS "slow;mixed-arch" SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
set_tests_properties(system slow mixed-arch PROPERTIES ENVIRONMENT SLUICE_BUILD=${PROJECT_BINARY_DIR})
set_tests_properties(unit system slow mixed-arch PROPERTIES TIMEOUT 2400)
