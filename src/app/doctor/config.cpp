// Every section of the configuration, each by itself.
#include <ctime>

#include <algorithm>
#include <iterator>
#include <set>
#include "alerts/gpu/cancel_rules.hpp"
#include "alerts/section_clusters.hpp"
#include "app/doctor/checks.hpp"
#include "app/doctor/privacy.hpp"
#include "app/jobstats_site.hpp"
#include "app/site_config.hpp"
#include "config/config_file.hpp"
#include "config/site_options.hpp"

namespace sluice {
namespace {

const std::string mend = "correct the configuration there; docs/configuration.md and docs/alerts.md have every key";

void check_sections(ConfigFile& config, const AlertKind& kind, Setup& setup, const Checker& checker) {
    for (const std::string& name : config.section_names(kind.stems)) {
        checker.attempt(mend, [&] {
            const AlertSection alert{kind.flag, config.section(name, kind.all_options())};
            if (!alert.section.flag("enabled")) return;
            require_keys(alert);
            alert.make(setup.request.spec.context);
            std::ranges::move(split_by_named_clusters(alert), std::back_inserter(setup.request.spec.alerts));
            if (!kind.cancels) return;
            for (const std::string& warning : CancelRules{alert.section}.warnings)
                checker.warn(warning, "add the keys that are named, or remove the others");
        });
    }
}

bool is_main_spelling(const AlertKind& kind) {
    return !kind.is_overview() && !kind.is_older_spelling();
}

CheckedSetup read_checked(const CommandLine& line, Log& log, std::vector<Check>& checks) {
    const Checker checker{checks, "config"};
    const Zone zone = Zone::local();
    const std::int64_t clock = std::time(nullptr);
    CheckedSetup checked{setup_with(default_site(), line, zone, clock, log)};
    Setup& setup = checked.setup;
    const std::string path = find_config(line, log);
    if (path.empty()) {
        checker.skip("no configuration was found, so reports use defaults and nobody is mailed");
        for (const AlertKind& kind : alert_kinds()) {
            if (is_main_spelling(kind) && !kind.cancels)
                setup.request.spec.alerts.push_back({kind.flag, kind.default_section()});
        }
        return checked;
    }
    std::optional<ConfigFile> config;
    if (!checker.attempt("correct that file, or --config-file", [&] { config.emplace(path); })) return checked;
    checked.has_site = checker.attempt(
        mend, [&] { setup = setup_with(config->top_level(site_options, section_stems()), line, zone, clock, log); });
    for (const AlertKind& kind : alert_kinds()) {
        if (is_main_spelling(kind)) check_sections(*config, kind, setup, checker);
    }
    config->check_defaults(all_section_options());
    Request& request = setup.request;
    if (checked.has_site && (request.cancels() || request.wants_running_summaries()))
        checker.attempt(mend, [&] { request.prometheus = find_prometheus(setup.site); });
    for (const std::string& warning : config->warnings()) checker.warn(warning, "correct that key, or remove it");
    if (!request.spec.alerts.empty()) {
        // A section that names several clusters runs once for each.
        std::set<std::string> names;
        for (const AlertSection& alert : request.spec.alerts) names.insert(alert.section.name());
        checker.ok(fmt::format("{}: {} ready", path, count_of(std::ssize(names), "section")));
    } else if (checked.has_site) {
        checker.warn(path + " has no section that can run", "add or enable one; docs/alerts.md lists them");
    }
    return checked;
}

}  // namespace

CheckedSetup check_config(const CommandLine& line, Log& log, std::vector<Check>& checks) {
    CheckedSetup checked = read_checked(line, log, checks);
    check_privacy(checked.setup, checks);
    return checked;
}

}  // namespace sluice
