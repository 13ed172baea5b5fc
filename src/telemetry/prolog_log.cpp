#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "model/host_list.hpp"
#include "telemetry/telemetry_reader.hpp"

namespace sluice {
namespace {

constexpr std::string_view mark = "sluice-gpus=";

// sluice-gpus=1 time=1773144000 event=start node=gpu01 job=42 gpus=0,1 uuids=GPU-...,GPU-...
struct Line {
    std::string_view version, time, event, node, job, gpus, uuids;

    static constexpr std::array<std::pair<std::string_view, std::string_view Line::*>, 7> slots{
        {{"sluice-gpus", &Line::version},
         {"time", &Line::time},
         {"event", &Line::event},
         {"node", &Line::node},
         {"job", &Line::job},
         {"gpus", &Line::gpus},
         {"uuids", &Line::uuids}}};

    explicit Line(std::string_view text) {
        while (!(text = trim(text)).empty()) {
            std::string_view value{text.begin(), std::ranges::find_if(text, is_blank)};
            text.remove_prefix(value.size());
            const std::string_view key = take_until(value, '=');
            for (const auto& [name, slot] : slots) {
                if (equal_ignoring_case(key, name)) this->*slot = value;
            }
        }
    }
};

class PrologLogReader final : public TelemetryReader {
public:
    PrologLogReader(const ReaderSetup& setup, PrologAllocations* allocations)
        : reducer_{setup.reducer}, allocations_{allocations} {}

    void read(std::string_view lines, std::uint64_t offset) override {
        for (std::string_view rest = lines; !rest.empty();) {
            const std::uint64_t line_offset = offset + (lines.size() - rest.size());
            const std::string_view text = bare(without_bom(take_line(rest)));
            if (text.empty() || text[0] == '#') continue;
            const Line line{text};
            if (!line.version.empty() && line.version != "1") {
                reducer_.reject(line_offset, fmt::format("version {} needs a newer sluice", excerpt(line.version)));
            } else if (!add(line)) {
                reducer_.reject(line_offset, fmt::format("{} is not a whole line of a prolog log", excerpt(text)));
            }
        }
    }

private:
    bool add(const Line& line) {
        const Maybe time_s = parse_digits(line.time);
        const Maybe job = parse_digits(line.job);
        const bool is_epilog = equal_ignoring_case(line.event, "end");
        // The last word is there even if it is empty, so its absence shows a line that was cut off.
        if (line.version.empty() || !time_s || !job || line.node.empty() || line.uuids.data() == nullptr) return false;
        if (!is_epilog && !equal_ignoring_case(line.event, "start")) return false;
        reducer_.note_grant();
        if (!allocations_) return true;
        auto& gpus = (*allocations_)[node_key(line.node)];
        for (const std::string_view names : {line.gpus, line.uuids}) {
            for (const std::string& name : comma_list(names)) {
                std::vector<PrologAllocation>& allocations = gpus[gpu_key(name)];
                if (is_epilog && !allocations.empty() && allocations.back().job == *job &&
                    !allocations.back().is_epilog) {
                    allocations.back().ended_s = time_s;
                } else {
                    allocations.push_back(
                        {*time_s, *job, is_epilog, is_epilog ? time_s : Maybe{}, !line.uuids.empty()});
                }
            }
        }
        return true;
    }

    Reducer& reducer_;
    PrologAllocations* allocations_;
};

}  // namespace

bool is_prolog_log(std::string_view head) {
    while (!head.empty()) {
        if (equal_ignoring_case(bare(take_line(head)).substr(0, mark.size()), mark)) return true;
    }
    return false;
}

std::unique_ptr<TelemetryReader> prolog_log_reader(const ReaderSetup& setup, PrologAllocations* allocations) {
    return std::make_unique<PrologLogReader>(setup, allocations);
}

}  // namespace sluice
