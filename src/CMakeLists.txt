# One static library for each folder, from the lowest floor up. The include direction is in docs/architecture.md.
function(add_floor name)
    cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
    if(NOT arg_SOURCES)
        file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS ${name}/*.cpp)
    endif()
    add_library(sluice_${name} STATIC ${arg_SOURCES})
    target_include_directories(sluice_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(sluice_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# Optimising is three quarters of a release build's time, so only the floors that scan every byte or column get -O3.
# Those that handle each job get -O2, and those that work once for each run, group or letter get -O1.
function(optimize level)
    foreach(target ${ARGN})
        target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
    endforeach()
endfunction()

# In a unity build these stay apart. The first two include themselves once for each vector width. The third inlines all
# that it can see, and beside the reducer would take g++ over ten minutes. The fourth has its own optimisation level.
# The last two share private names.
set_source_files_properties(accounting/text/line_index.cpp jobstats/small_inflate.cpp telemetry/exporter/exporter_text.cpp
    report/row_report.cpp telemetry/nvidia_smi/smi_csv.cpp telemetry/nvidia_smi/smi_dmon.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_floor(base PUBLIC fmt::fmt PRIVATE absl::time spdlog::spdlog CURL::libcurl Iconv::Iconv LibArchive::LibArchive
    PkgConfig::isal PkgConfig::zstd)
add_floor(model PUBLIC sluice_base PRIVATE absl::flat_hash_map)
add_floor(exchange PUBLIC sluice_base cereal::cereal PRIVATE MPI::MPI_CXX Threads::Threads)
add_floor(telemetry PUBLIC sluice_model PRIVATE absl::flat_hash_map CURL::libcurl PkgConfig::xxhash)

add_floor(collector PUBLIC sluice_telemetry PRIVATE absl::flat_hash_map CURL::libcurl)
add_floor(ranks PUBLIC sluice_exchange sluice_telemetry)

# sluice-device needs this one file of app/, and links no alert, report or action.
add_floor(arguments SOURCES app/argument_parser.cpp PUBLIC sluice_base PRIVATE CLI11::CLI11)
target_compile_definitions(sluice_arguments PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")

file(GLOB device_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} app/device/*.cpp)
add_executable(sluice-device ${device_sources})
target_link_libraries(sluice-device PRIVATE sluice_arguments sluice_ranks sluice_collector)
optimize(-O2 sluice_base sluice_model sluice_exchange sluice_collector sluice_ranks)
optimize(-O1 sluice_arguments sluice-device)

if(SLUICE_DEVICE_ONLY)
    return()
endif()

add_floor(prometheus PUBLIC sluice_base PRIVATE simdjson::simdjson CURL::libcurl)
add_floor(config PUBLIC sluice_model PRIVATE yaml-cpp::yaml-cpp)
add_floor(accounting PUBLIC sluice_model PRIVATE absl::flat_hash_map absl::strings simdjson::simdjson PkgConfig::hwy)
add_floor(jobstats PUBLIC sluice_model sluice_prometheus PRIVATE absl::flat_hash_map absl::strings simdjson::simdjson
    PkgConfig::deflate PkgConfig::hwy)
add_floor(store PUBLIC sluice_model PRIVATE HDF5::HDF5 PkgConfig::xxhash PkgConfig::deflate absl::flat_hash_map)
add_floor(query PUBLIC sluice_model PRIVATE absl::flat_hash_map)
add_floor(alerts PUBLIC sluice_query sluice_accounting sluice_jobstats sluice_config PRIVATE absl::flat_hash_map)
add_floor(report PUBLIC sluice_jobstats PRIVATE nlohmann_json::nlohmann_json)
# The page's style and scripts become string constants.
foreach(asset style.css sort.js charts.js views.js)
    get_filename_component(stem ${asset} NAME_WE)
    file(READ report/page/${asset} page_${stem})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/${asset})
endforeach()
configure_file(report/page/assets.inc.in embedded/report/page_assets.inc @ONLY)
target_include_directories(sluice_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
add_floor(actions PUBLIC sluice_alerts PRIVATE absl::strings CURL::libcurl)
if(mariadb_FOUND)
    target_link_libraries(sluice_jobstats PRIVATE PkgConfig::mariadb)
    target_compile_definitions(sluice_jobstats PRIVATE SLUICE_WITH_MARIADB)
endif()
if(ldap_FOUND)
    target_link_libraries(sluice_actions PRIVATE ldap)
    target_compile_definitions(sluice_actions PRIVATE SLUICE_WITH_LDAP)
endif()

add_floor(engine PUBLIC sluice_ranks sluice_alerts sluice_store PRIVATE absl::flat_hash_map PkgConfig::xxhash)

file(GLOB_RECURSE app_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} app/*.cpp)
list(REMOVE_ITEM app_sources app/argument_parser.cpp ${device_sources})
add_executable(sluice ${app_sources})
target_link_libraries(sluice PRIVATE sluice_arguments sluice_engine sluice_report sluice_actions)
optimize(-O2 sluice_prometheus sluice_store sluice_engine)
optimize(-O1 sluice_config sluice_alerts sluice_report sluice_actions sluice)
set_source_files_properties(report/row_report.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
