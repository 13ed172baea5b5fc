// What the collector keeps of one moment on one node, and its bytes in a spool. docs/collector.md has the format.
// A figure that was not measured is unknown, never 0.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"

namespace sluice {

struct PodEntry {
    std::string name_space;
    std::string name;

    bool operator==(const PodEntry&) const = default;
};

struct GpuEntry {
    std::string key;   // the index, "index.instance" under MIG, else the UUID
    std::string uuid;  // as the exporter spells it; DCGM gives an instance its card's
    Maybe minor_number;
    std::vector<std::string> jobs;
    std::vector<PodEntry> pods;
    Maybe utilization_ppm;
    Maybe engine_ppm;
    Maybe used_bytes;
    Maybe used_and_reserved_bytes;  // from an exporter that cannot tell the two apart
    Maybe reserved_bytes;
    Maybe total_bytes;
    Maybe power_mw;   // under MIG the whole card's, in each instance
    Maybe energy_mj;  // likewise; since the driver was loaded
    Maybe processes;
    Maybe process_bytes;
    Maybe sm_ppm;
    Maybe tensor_ppm;
    Maybe encoder_ppm;
    Maybe decoder_ppm;
    Maybe power_limit_mw;
    Maybe partition_ppm;  // the mean over the compute dies of an AMD card or partition

    bool operator==(const GpuEntry&) const = default;
};

struct CgroupEntry {
    std::string job;  // an id or a SLUID
    Maybe cpu_ms;     // since the job began
    Maybe cpus;
    Maybe rss_bytes;
    Maybe shmem_bytes;
    Maybe limit_bytes;
    Maybe cache_bytes = {};
    Maybe rss_and_cache_bytes = {};  // from an exporter that counts both as RSS
    Maybe error = {};  // above 0 if the exporter could not read the cgroup, and then nothing else is known

    bool operator==(const CgroupEntry&) const = default;
};

// These numbers are stored.
enum class CounterKind : std::uint8_t {
    unknown = 0,
    representor = 1,  // the card's hardware count of its host's traffic, RDMA included
    netdev = 2,       // the kernel's count, which lacks RDMA
    infiniband = 3,
};

struct PortEntry {
    std::string name;
    CounterKind kind = CounterKind::unknown;
    Maybe from_ms;
    Maybe until_ms;
    Maybe sent_bytes;  // by the host, between those times
    Maybe received_bytes;

    bool operator==(const PortEntry&) const = default;
};

// These numbers are stored.
enum class GapCause : std::uint8_t {
    unknown = 0,
    down = 1,
    slow = 2,
    rubbish = 3,
    too_large = 4,
    empty = 5,
    counter_reset = 6,
    counter_stuck = 7,
    exporter_error = 8,
};

struct GapEntry {
    std::string source;  // an exporter's URL or a port's name
    GapCause cause = GapCause::unknown;
    std::string detail;

    bool operator==(const GapEntry&) const = default;
};

struct SpoolRecord {
    Maybe time_ms;
    Maybe interval_ms;
    std::string node;
    std::vector<GpuEntry> gpus;
    std::vector<CgroupEntry> cgroups;
    std::vector<PortEntry> ports;
    std::vector<GapEntry> gaps;

    bool operator==(const SpoolRecord&) const = default;
};

std::string encode_record(const SpoolRecord& record);

// Fields that a later version added are passed over. False if the bytes are not a record, lack its time or node, or
// hold a figure out of range.
bool decode_record(std::string_view bytes, SpoolRecord& record);

}  // namespace sluice
