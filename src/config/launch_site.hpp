// The site description that `sluice appfile` reads: where ranks run, and where each side is installed.
// What it returns is checked: names and paths that go into an appfile are words that every mpirun reads alike.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"

namespace sluice {

struct PairedCard {
    std::string name;
    std::string host;
};

// The hosts or the cards.
struct Side {
    std::string prefix;      // sluice's
    std::string mpi_prefix;  // Open MPI's
    std::int64_t slots = 1;  // on each node
    Maybe ranks;             // in all; unknown: every slot
};

struct LaunchSite {
    std::vector<std::string> rank_hosts;  // rank 0 is on the first
    std::vector<PairedCard> cards;
    Side host;
    Side device;
    std::vector<std::string> telemetry;  // on each card; {host} stands for its host
    bool logs_are_the_hosts = false;     // whatever their files are called
    bool tells_cards_by_name = false;    // not by their architecture
    std::string wrapper;                 // empty: where it is written
    std::string network;                 // empty: any
};

LaunchSite read_launch_site(const std::string& path);

// An appfile has no quoting. These are usage Errors, opened by `place`, for text that would not arrive as it is.
void check_appfile_word(std::string_view place, std::string_view word);
// Open MPI hands the wrapper's path to each node's login shell.
void check_wrapper_path(std::string_view place, std::string_view path);

}  // namespace sluice
