// Sums as the few bytes that cross ranks and that a store keeps. Unpacking throws an Error if they are damaged.
#pragma once

#include <string>
#include <string_view>

#include "telemetry/reduce/job_sums.hpp"

namespace sluice {

// Only the samples, since a series' name is sent once for all its jobs.
std::string pack_samples(const GpuSums& sums);
void unpack_samples(std::string_view packed, GpuSums& sums);

std::string pack_node(const NodeSums& sums);
NodeSums unpack_node(std::string_view packed);

// These open with a version. Unpacking gives empty sums for no bytes, and for those of a later version.
std::string pack_job(const JobSums& sums);
JobSums unpack_job(std::string_view packed);

// A job's packed sums, cut down to what tells a reducer which samples they hold.
std::string counted_part_of(std::string_view packed);

}  // namespace sluice
