// The one file of a store that changes: which segments it consists of, and what has been ingested. It is a few lines
// of text with a version and a checksum.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "model/selection.hpp"

namespace sluice {

constexpr std::int64_t store_version = 1;
constexpr std::string_view manifest_name = "manifest.txt";

// Of the times in some jobs. All are unknown if no job has such a time.
struct TimeSpan {
    Maybe least;
    Maybe most;

    void add(Maybe time) {
        keep_min(least, time);
        keep_max(most, time);
    }
    bool meets(const TimeSpan& other, std::int64_t slack_s) const {
        return least && other.least && *least <= *other.most + slack_s && *other.least <= *most + slack_s;
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(least, most);
    }
};

struct Segment {
    std::string name;
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
    std::string checksum;
    std::vector<std::string> fields;  // the sacct columns that its jobs came with
    TimeSpan submits;                 // with 0 for an unknown one, as in a run's identity
    TimeSpan starts;                  // likewise
    TimeSpan reach;                   // from the earliest time of any kind to the last moment that a record speaks of
    Maybe first_start;                // or Submit, of a job that has not started
    std::int64_t open_rows = 0;       // running or pending
    bool is_deflated = false;
    bool is_settled = false;  // no run is in it twice, or also in another settled segment

    bool may_hold(const Window& window) const {
        return reach.least < window.end && (open_rows > 0 || reach.most >= window.start);
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(name, rows, bytes, checksum, fields, submits, starts, reach, first_start, open_rows, is_deflated,
                is_settled);
    }
};

// Of a piece of input that is in the store to its end.
constexpr std::int64_t all_records = -1;

struct Manifest {
    std::int64_t generation = 0;  // the number of commits
    bool deflates = false;
    std::vector<Segment> segments;                       // of two equal records, that of the later segment counts
    std::map<std::string, std::int64_t> records_read;    // by the fingerprint of a piece of input
    std::map<std::string, std::vector<Window>> fetched;  // from sacct, by a fingerprint of the clusters; in order

    std::int64_t rows() const;
    void add_fetched(const std::string& clusters, Window window);
};

std::string checksum_of(std::string_view bytes);

std::string format_manifest(const Manifest& manifest);
// `name` is for messages.
Manifest parse_manifest(std::string_view text, const std::string& name);

}  // namespace sluice
