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

constexpr std::int64_t store_version = 2;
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
    TimeSpan submits;                 // with 0 for an unknown one, as in an attempt's identity
    TimeSpan starts;                  // likewise
    TimeSpan reach;                   // from the earliest time of any kind to the last moment that a record speaks of
    Maybe first_start;                // or Submit, of a job that has not started
    std::int64_t open_rows = 0;       // running or pending
    bool is_deflated = false;
    bool is_settled = false;  // no attempt is in it twice, or also in another settled segment
    std::int64_t directory_offset = 0;
    std::int64_t directory_bytes = 0;
    std::string directory_checksum;
    // What its measures were derived with.
    std::int64_t derivation = 0;
    Maybe threads_per_core;

    bool has_format_1() const { return directory_bytes == 0; }
    bool may_hold(const Window& window) const {
        return reach.least < window.end && (open_rows > 0 || reach.most >= window.start);
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(name, rows, bytes, checksum, fields, submits, starts, reach, first_start, open_rows, is_deflated,
                is_settled, directory_offset, directory_bytes, directory_checksum, derivation, threads_per_core);
    }
};

// How new segments are written.
struct SegmentSettings {
    bool deflates = false;  // also the columns that reports scan
    Maybe threads_per_core;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(deflates, threads_per_core);
    }
};

// Of a piece of input that is in the store to its end.
constexpr std::int64_t all_records = -1;

struct Manifest {
    std::int64_t generation = 0;  // the number of commits
    SegmentSettings settings;
    std::vector<Segment> segments;                       // of two equal records, that of the later segment counts
    std::map<std::string, std::int64_t> records_read;    // by the fingerprint of a piece of input
    std::map<std::string, std::vector<Window>> fetched;  // from sacct, by a fingerprint of the clusters; in order
    // Likewise, the times for which sacct hid other users' jobs.
    std::map<std::string, std::vector<Window>> partly_fetched;
    // By the fingerprint of a piece that was read with a window: the widest window whose jobs of it are all stored.
    std::map<std::string, Window> covered;

    std::int64_t rows() const;
    void add_fetched(const std::string& clusters, Window window);
    void add_partly_fetched(const std::string& clusters, Window window);
    void add_covered(const std::string& piece, Window window);
    // Whether other users' jobs may be missing from the window, or without one from the store.
    bool has_partial_view(const std::optional<Window>& window) const;
};

std::string checksum_text(std::uint64_t checksum);
std::string checksum_of(std::string_view bytes);

std::string format_manifest(const Manifest& manifest);
// `name` is for messages.
Manifest parse_manifest(std::string_view text, const std::string& name);

}  // namespace sluice
