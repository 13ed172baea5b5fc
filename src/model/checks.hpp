// What `sluice doctor` found. Whatever is not in order comes with a remedy.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

namespace sluice {

struct Check {
    enum class Status : std::uint8_t { ok, skipped, warning, failed };

    std::string name;
    Status status = Status::ok;
    std::string message;
    std::string remedy = {};
};

// Adds results under one name.
class Checker {
public:
    Checker(std::vector<Check>& checks, std::string name) : checks_{checks}, name_{std::move(name)} {}

    void ok(std::string message) const { add(Check::Status::ok, std::move(message), ""); }
    void skip(std::string message) const { add(Check::Status::skipped, std::move(message), ""); }
    void warn(std::string message, std::string remedy) const {
        warn_or_fail(false, std::move(message), std::move(remedy));
    }
    void fail(std::string message, std::string remedy) const {
        warn_or_fail(true, std::move(message), std::move(remedy));
    }
    void warn_or_fail(bool is_fatal, std::string message, std::string remedy) const {
        add(is_fatal ? Check::Status::failed : Check::Status::warning, std::move(message), std::move(remedy));
    }

    // What `work` throws becomes a failed check, so that the next one still runs.
    template <class Work>
    bool attempt(const std::string& remedy, const Work& work) const {
        try {
            work();
            return true;
        } catch (const std::exception& error) {
            fail(error.what(), remedy);
            return false;
        }
    }

private:
    // Sections share folders and templates, and so their faults.
    void add(Check::Status status, std::string message, std::string remedy) const {
        const auto is_same = [&](const Check& check) { return check.name == name_ && check.message == message; };
        if (std::none_of(checks_.begin(), checks_.end(), is_same))
            checks_.push_back({name_, status, std::move(message), std::move(remedy)});
    }

    std::vector<Check>& checks_;
    std::string name_;
};

// Empty text is unknown, or says that there is no card.
struct RankRow {
    std::int64_t rank = 0;
    std::string node, role, architecture, mpi_version;
    std::int64_t clock_offset_ms = 0;  // ahead of rank 0
    std::string card, card_mode;
};

// The first three, and how many more there are.
template <class Names>
std::string some_of(const Names& names) {
    std::string text;
    std::size_t shown = 0;
    for (auto name = names.begin(); name != names.end() && shown < 3; ++name)
        text.append(shown++ > 0 ? ", " : "").append(*name);
    return shown == names.size() ? text : text + " and " + std::to_string(names.size() - shown) + " more";
}

}  // namespace sluice
