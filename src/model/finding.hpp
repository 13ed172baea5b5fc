// What one section of the configuration found: a table for administrators, and a letter for each user to be told.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <functional>
#include "model/kept_job.hpp"
#include "model/remark.hpp"
#include "model/table.hpp"

namespace sluice {

// Column names with their values, in order.
using LogRow = std::vector<std::pair<std::string, std::string>>;

struct Letter {
    std::string user;
    std::map<std::string, std::string> tags;  // by name, without the angle brackets
    std::vector<LogRow> log_rows;             // the alert's own columns of the mail history
    double wasted_hours = 0;                  // that it speaks of, in its alert's `waste_unit`
    // Of an alert that warns once: the same letter about only the jobs of these log rows.
    std::function<Letter(const std::vector<std::size_t>&)> about_only = {};
    Remark remark = {};  // under one-letter-per-user
};

struct Finding {
    std::string alert;    // its flag, without the dashes
    std::string section;  // the key in the configuration; empty without one
    std::string title;
    bool is_overview = false;             // one of the reports that have no section and mail nobody
    bool only_ranks = false;              // its rows are the worst, and are not flagged
    std::string cluster;                  // empty: all
    std::vector<std::string> partitions;  // as configured
    std::string filters;                  // those of the run and of the section, in words

    // A column "emails", if there is one, is filled from the mail history by the column "user".
    Table table;
    std::vector<std::string> notes;
    std::string why_empty;
    UnmeasuredCounts unmeasured;
    std::int64_t hidden_users = 0;  // who meet the thresholds, but are beyond num_top_users
    bool has_gpu_peaks = false;     // in a table of sums: for some job, only the peak of GPU use is known
    std::int64_t users = 0;         // who have jobs in the section's cluster, partitions and nodes

    std::string subject;
    std::string log_folder;
    std::vector<Letter> letters;
    std::vector<KeptJob> suspects;  // running jobs to be looked at more closely
    std::vector<Finding> further;   // more tables, until the engine lists them after this one

    // For messages.
    std::string name() const { return section.empty() ? "--" + alert : section; }
};

}  // namespace sluice
