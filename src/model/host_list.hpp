// Slurm's host lists, such as "node[01-03,7],gpu1", and the form in which node names are compared.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace sluice {

constexpr std::int64_t max_hosts = 200'000;

// Unknown if the list is malformed, is "None assigned", or names more than `max_hosts`.
Maybe count_hosts(std::string_view list);

// Visits each name in order. False, with no visit, where count_hosts gives nothing.
bool for_each_host(std::string_view list, const std::function<void(std::string_view)>& visit);

// The host of a scrape target such as "gpu1:9400" or "[fd00::1]:9400".
std::string_view without_port(std::string_view target);

// In lower case, without port or domain, since Slurm, exporters and file names differ in those.
std::string node_key(std::string_view host);

}  // namespace sluice
