#include "alerts/kind.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace sluice {

#define ALERT(name) AlertKind name();
#include "alerts/list.inc"
#undef ALERT

const std::vector<AlertKind>& alert_kinds() {
    static const std::vector<AlertKind> kinds{
#define ALERT(name) name(),
#include "alerts/list.inc"
#undef ALERT
    };
    return kinds;
}

AlertKind top_command();
AlertKind capacity_command();
AlertKind weekly_use_command();
AlertKind worst_jobs_command();
AlertKind partition_survey_kind();
AlertKind shape_check_kind();

const std::vector<AlertKind>& command_kinds() {
    static const std::vector<AlertKind> kinds{top_command(),        capacity_command(),      weekly_use_command(),
                                              worst_jobs_command(), partition_survey_kind(), shape_check_kind()};
    return kinds;
}

std::vector<Option> AlertKind::all_options() const {
    std::vector<Option> all = options;
    all.insert(all.end(), common_options.begin(), common_options.end());
    return all;
}

Section AlertKind::default_section() const {
    Section section{"", 0, "", all_options()};
    for (const Option& option : options) {
        if (!option.unconfigured.empty()) section.set(option.key, {{std::string{option.unconfigured}}});
    }
    return section;
}

const AlertKind& kind_of(std::string_view flag) {
    for (const auto* kinds : {&alert_kinds(), &command_kinds()}) {
        const auto found = std::ranges::find(*kinds, flag, &AlertKind::flag);
        if (found != kinds->end()) return *found;
    }
    fail("this sluice has no --{}; install the same release on every node", flag);
}

const AlertKind& AlertSection::kind() const {
    return kind_of(flag);
}

std::vector<std::string> AlertSection::tags() const {
    std::vector<std::string> names{"CLUSTER", "DAYS", "DIAGNOSIS", "PARTITIONS", "TABLE"};
    for (const TagGroup& group : kind().tags) {
        if (section.has(group.without_key) || (!group.with_key.empty() && !section.has(group.with_key))) continue;
        for (std::string& tag : comma_list(group.tags)) names.push_back(std::move(tag));
    }
    return names;
}

bool AlertSection::needs_measures(const AlertContext& context) const {
    if (!kind().needs.empty()) return true;
    const ColumnSet columns = make(context)->query().columns();
    for (std::size_t index = 0; index < column_count; ++index) {
        if (columns[index] && spec_of({index}).origin == ColumnSpec::Origin::measure) return true;
    }
    return false;
}

AlertSection AlertSection::for_page(std::string flag, const std::string& table) {
    AlertSection alert{std::move(flag), {}};
    alert.section = alert.kind().default_section();
    alert.section.set("for_page", {{table}});
    return alert;
}

Finding AlertSection::blank_finding() const {
    Finding finding;
    finding.alert = is_for_page() ? page_alert : kind().stems.front();
    finding.section = is_for_page() ? section.text("for_page") : section.name();
    finding.title = section.has("report_title") ? section.text("report_title") : kind().title;
    finding.is_overview = kind().is_overview();
    finding.only_ranks = kind().only_ranks;
    finding.cluster = section.text("cluster");
    finding.partitions = section.has("partitions") ? section.list("partitions") : std::vector<std::string>{"*"};
    finding.subject = section.has("email_subject") ? section.text("email_subject") : kind().subject;
    finding.log_folder = kind().log_folder;
    return finding;
}

}  // namespace sluice
