// The filters of a command or a section, checked. A job must pass all of them, and be in each list that is not empty.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/zone.hpp"
#include "model/columns.hpp"

namespace sluice {

// One test of --where. Unknown passes none.
struct Condition {
    enum class Relation : std::uint8_t { less, at_most, equal, unequal, at_least, more };

    std::uint64_t column = 0;  // its index
    Relation relation = Relation::equal;
    double number = 0;  // in the column's own unit
    std::string text = {};
    std::string typed = {};

    template <class Archive>
    void serialize(Archive& archive) {
        archive(column, relation, number, text, typed);
    }
};

struct Filter {
    // Accounts, QOS and GPU models match whatever their case. States have Slurm's spelling, and nodes are single names.
    std::vector<std::string> users, accounts, qos, states, nodes, gpu_models, names, jobs;
    std::vector<Condition> conditions;

    bool is_empty() const { return describe().empty(); }
    // Such as "user alice or bob, gpus>1".
    std::string describe() const;
    bool tests_measures() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(users, accounts, qos, states, nodes, gpu_models, names, jobs, conditions);
    }
};

struct FilterKey {
    std::string_view key;  // in a section
    std::string_view option;
    std::string_view help;
    std::vector<std::string> Filter::*values = nullptr;  // null for --where
    std::string_view field = {};                         // without which an input cannot be filtered so
    std::string_view sacct_option = {};
    std::optional<Col> column = {};  // of names, if that is all it takes
    bool ignores_case = false;

    std::string_view long_option() const { return option.substr(option.find("--")); }
};

std::span<const FilterKey> filter_keys();

// What was typed for a key, with its commas, and the place with which an Error about it opens.
struct TypedFilter {
    std::string text;
    std::string place;
};

Filter parse_filter(const std::function<TypedFilter(const FilterKey&)>& typed, const Zone& zone, std::int64_t now);

// "123" or "123_4", also from the name of a job's output such as "logs/slurm-123_4.out".
std::optional<std::string> job_id_in(std::string_view argument);

// `ids` are sorted. An array's or a heterogeneous job's number stands for all its parts.
bool has_id_among(const Job& job, const std::vector<std::string>& ids);

}  // namespace sluice
