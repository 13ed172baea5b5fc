// How an alert came to its verdict on one job or user. An alert makes its tests of a group through `Checks`, which
// records them if `sluice explain` is listening. So an explanation cannot differ from a report.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// Why a job that fails a test is left out, which decides how `sluice explain` tells of it.
enum class Reach : std::uint8_t {
    threshold,  // nothing: the section looked at it
    run,        // the whole run, so that every section gives the same reason
    place,      // the section's cluster, partitions or nodes
    kind,       // the kind of job that the section is about
};

struct TracedCheck {
    std::string subject;               // what was measured, or else a condition in words
    std::optional<double> value = {};  // of a comparison
    std::string relation = {};         // that the value must have to the limit
    std::string key = {};              // from which the limit comes; empty if it is fixed
    std::optional<double> limit = {};
    bool passed = false;
    bool is_for_mail = false;    // it decides the letter, and not the report
    std::string otherwise = {};  // what is so if a condition does not hold
    Reach reach = Reach::threshold;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(subject, value, relation, key, limit, passed, is_for_mail, otherwise, reach);
    }
};

struct Trace {
    std::vector<TracedCheck> checks;
    std::optional<std::string> group;  // the key of the group in which the job counts, if it does

    // A test that is made again replaces its first record.
    void add(TracedCheck check);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(checks, group);
    }
};

// Each gives the outcome of its test.
class Checks {
public:
    explicit Checks(Trace* trace = nullptr) : trace_{trace} {}

    bool that(std::string_view condition, std::string_view otherwise, bool holds) const {
        if (trace_) [[unlikely]]
            note(condition, otherwise, holds);
        return holds;
    }

    // A limit that is not set does not apply.
    using Limit = std::optional<double>;
    bool above(std::string_view subject, double value, std::string_view key, Limit limit) const {
        return !limit || noted(subject, value, ">", key, *limit, value > *limit);
    }
    bool at_least(std::string_view subject, double value, std::string_view key, Limit limit) const {
        return !limit || noted(subject, value, ">=", key, *limit, value >= *limit);
    }
    bool below(std::string_view subject, double value, std::string_view key, Limit limit) const {
        return !limit || noted(subject, value, "<", key, *limit, value < *limit);
    }
    bool at_most(std::string_view subject, double value, std::string_view key, Limit limit) const {
        return !limit || noted(subject, value, "<=", key, *limit, value <= *limit);
    }

    Checks for_mail() const {
        Checks copy = *this;
        copy.is_for_mail_ = true;
        return copy;
    }

private:
    [[gnu::always_inline]] bool noted(std::string_view subject, double value, const char* relation,
                                      std::string_view key, double limit, bool passed) const {
        if (trace_) [[unlikely]]
            note(subject, value, relation, key, limit, passed);
        return passed;
    }

    [[gnu::cold]] void note(std::string_view condition, std::string_view otherwise, bool holds) const;
    [[gnu::cold]] void note(std::string_view subject, double value, const char* relation, std::string_view key,
                            double limit, bool passed) const;

    Trace* trace_;
    bool is_for_mail_ = false;
};

}  // namespace sluice
