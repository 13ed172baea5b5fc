#include "alerts/alert.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {

Letter Alert::letter_to(const std::string& user, const std::string& partitions, const Table& table,
                        const Circumstances& circumstances) const {
    const Grid grid = lay_out(table);
    const std::string between = "\n" + letter_indent;
    Letter letter{user, {}, {}};
    letter.tags["CLUSTER"] = section_.text("cluster");
    letter.tags["DAYS"] = fmt::to_string(circumstances.days);
    letter.tags["PARTITIONS"] = partitions;
    letter.tags["TABLE"] = letter_indent + join(grid.header, between) + between + join(grid.rows, between);
    return letter;
}

std::vector<Option> AlertKind::all_options() const {
    std::vector<Option> all = options;
    all.insert(all.end(), common_options.begin(), common_options.end());
    return all;
}

const AlertKind& AlertOrder::kind() const {
    const auto& kinds = alert_kinds();
    const auto found =
        std::find_if(kinds.begin(), kinds.end(), [&](const AlertKind& kind) { return kind.flag == flag; });
    if (found == kinds.end()) fail("this sluice has no --{}; install the same release on every node", flag);
    return *found;
}

Finding AlertOrder::blank_finding() const {
    Finding finding;
    finding.alert = kind().stems.front();
    finding.section = section.name();
    finding.title = section.has("report_title") ? section.text("report_title") : kind().title;
    finding.cluster = section.text("cluster");
    finding.partitions = section.has("partitions") ? section.list("partitions") : std::vector<std::string>{"*"};
    finding.subject = section.has("email_subject") ? section.text("email_subject") : kind().subject;
    finding.log_folder = kind().log_folder;
    return finding;
}

}  // namespace sluice
