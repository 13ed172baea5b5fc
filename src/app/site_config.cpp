#include "app/site_config.hpp"

#include <unistd.h>
#include <filesystem>
#include <iterator>

#include "alerts/section_clusters.hpp"
#include "base/error.hpp"
#include "config/config_file.hpp"
#include "config/recognize.hpp"
#include "config/site_options.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

void add_sections(ConfigFile& config, const AlertKind& kind, bool is_named, Setup& setup, Log& log) {
    if (kind.is_overview()) return setup.request.spec.alerts.push_back({kind.flag, kind.default_section()});
    const std::vector<Section> sections = config.sections(kind.stems, kind.all_options());
    if (sections.empty() && is_named && kind.is_site_wide) {
        setup.request.spec.alerts.push_back({kind.flag, kind.default_section()});
    } else if (sections.empty() && is_named) {
        log.warning(fmt::format("{} has no section such as {}-1, so --{} does nothing", setup.site.file(),
                                kind.stems.front(), kind.flag));
    }
    for (const Section& section : sections) {
        log.detail(fmt::format("{} is {}", section.place(), section.flag("enabled") ? "in use" : "not enabled"));
        if (!section.flag("enabled")) continue;
        const AlertSection alert{kind.flag, section};
        require_keys(alert);
        std::ranges::move(split_by_named_clusters(alert), std::back_inserter(setup.request.spec.alerts));
    }
}

std::vector<Section> price_sections(ConfigFile& config) {
    const AlertKind& kind = kind_of("waste-summary");
    std::vector<Section> sections;
    for (const Section& section : config.sections(kind.stems, kind.all_options())) {
        if (!section.flag("enabled")) continue;
        for (const AlertSection& each : split_by_named_clusters({kind.flag, section})) sections.push_back(each.section);
    }
    return sections;
}

}  // namespace

void read_config(const CommandLine& line, Setup& setup, Log& log) {
    std::string path = find_config(line, log);
    if (line.is_question() && line.config_file.empty() && !path.empty() && ::access(path.c_str(), R_OK) != 0) {
        log.detail(fmt::format("{} is passed over, since you cannot read it", path));
        path.clear();
    }
    if (path.empty()) {
        setup.site = default_site();
        for (const AlertKind* kind : line.alerts)
            setup.request.spec.alerts.push_back({kind->flag, kind->default_section()});
        return;
    }
    ConfigFile config{path};
    // A warning about a misspelt key often explains the error that follows.
    const auto log_warnings = [&] {
        for (const std::string& warning : config.warnings()) log.warning(warning);
    };
    try {
        setup.site = config.top_level(site_options, section_stems());
        if (setup.site.flag("verbose") && !line.quiet) log.set_level(Log::Level::verbose);
        if (!line.alerts.empty()) config.check_defaults(all_section_options());
        for (const AlertKind* kind : line.alerts) add_sections(config, *kind, !line.takes_all_alerts, setup, log);
        if (line.task == Task::alerts && line.takes_all_alerts && setup.request.spec.alerts.empty())
            log.warning(fmt::format("{} has no section in use, so --all does nothing", path));
        if (line.task == Task::top) setup.request.spec.context.rates.prices = price_sections(config);
    } catch (const Error&) {
        log_warnings();
        throw;
    }
    log_warnings();
}

Section default_site() {
    return {"", 0, "", site_options};
}

// JDS's own order, and then, for an installed program, the installation's folder and the machine's.
std::string find_config(const CommandLine& line, Log& log) {
    if (!line.config_file.empty()) return line.config_file;
    std::error_code ignored;
    const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).parent_path();
    if (fs::exists(beside / "config.yaml", ignored)) return beside / "config.yaml";
    if (fs::exists("config.yaml", ignored)) {
        if (is_sluice_config("config.yaml", section_stems())) return "config.yaml";
        log.detail(
            "config.yaml in the working directory is passed over, since it has no key that marks it as sluice's");
    }
    if (beside.filename() != "bin") return "";
    for (const fs::path& root : {beside.parent_path(), fs::path{"/"}}) {
        // A file that this user may not reach is an error when it is read, and not a reason to use the defaults.
        const fs::path file = root / "etc/sluice/config.yaml";
        if (fs::symlink_status(file, ignored).type() != fs::file_type::not_found) return file;
    }
    return "";
}

std::vector<std::string> section_stems() {
    std::vector<std::string> stems;
    for (const AlertKind& kind : alert_kinds()) {
        if (!kind.is_overview()) stems.insert(stems.end(), kind.stems.begin(), kind.stems.end());
    }
    return stems;
}

std::vector<Option> all_section_options() {
    std::vector<Option> options{common_options.begin(), common_options.end()};
    for (const AlertKind& kind : alert_kinds()) options.insert(options.end(), kind.options.begin(), kind.options.end());
    return options;
}

void require_keys(const AlertSection& alert) {
    std::vector<std::string_view> required{"cluster", "partitions"};
    if (alert.kind().watches_gpus || alert.kind().is_site_wide) required.clear();
    for (const Option& option : alert.kind().options) {
        if (option.is_required) required.push_back(option.key);
    }
    for (const std::string_view key : required) {
        if (alert.section.text(key).empty()) fail_usage("{} needs the key {}", alert.section.place(), key);
    }
}

}  // namespace sluice
