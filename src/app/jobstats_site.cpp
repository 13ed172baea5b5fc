#include "app/jobstats_site.hpp"

#include <filesystem>

#include "app/prometheus_site.hpp"
#include "base/error.hpp"
#include "config/python_literals.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

class JobstatsConfig {
public:
    // Python looks beside jobstats.py first.
    explicit JobstatsConfig(const Section& site) : site_{site} {
        for (const std::string_view key : {"jobstats-module-path", "jobstats-config-path"}) {
            std::error_code ignored;
            path_ = fs::path{site.text(key)} / "config.py";
            if (!fs::exists(path_, ignored)) continue;
            values_ = read_python_literals(read_setting_file(site, key, path_));
            break;
        }
    }

    // Empty if neither sets it.
    PythonValue get(std::string_view name, std::string_view key) const {
        if (site_.has(key)) return {0, true, site_.text(key), site_.map(key)};
        const auto found = values_.find(name);
        if (found == values_.end()) return {};
        if (!found->second.is_literal) {
            fail_usage("{}, line {}: {} is not a plain value, and sluice runs no code; set the key {} instead", path_,
                       found->second.line, name, key);
        }
        return found->second;
    }

private:
    const Section& site_;
    std::string path_;
    std::map<std::string, PythonValue, std::less<>> values_;
};

bool is_true(std::string_view text) {
    return equal_ignoring_case(text, "true") || text == "1";
}

}  // namespace

std::string prometheus_url(const Section& site) {
    if (site.has("prometheus-server")) return site.text("prometheus-server");
    return JobstatsConfig{site}.get("PROM_SERVER", "prometheus-server").text;
}

std::optional<PrometheusSettings> find_prometheus(const Section& site) {
    const JobstatsConfig config{site};
    const std::string url = config.get("PROM_SERVER", "prometheus-server").text;
    if (url.empty()) return std::nullopt;
    PrometheusSettings settings = server_at(url, "PROM_SERVER or prometheus-server");
    settings.gpu_series_have_job_label = is_true(config.get("GPU_EXPORTER_JOBID", "prometheus-gpu-job-label").text);
    const std::string period = config.get("SAMPLING_PERIOD", "prometheus-period-seconds").text;
    settings.period_s = std::clamp<std::int64_t>(parse_digits(period).value_or(settings.period_s), 1, 3600);
    add_prometheus_keys(site, true, settings);
    return settings;
}

std::optional<DatabaseSettings> find_summary_database(const Section& site, Log& log) {
    if (!site.flag("use-external-db")) return std::nullopt;
    if (site.has("external-db")) return site.map("external-db");
    DatabaseSettings settings = JobstatsConfig{site}.get("EXTERNAL_DB_CONFIG", "external-db").entries;
    if (is_true(settings["enabled"])) return settings;
    log.warning(site.place("use-external-db") +
                " is set, but Jobstats' config.py enables no database; using AdminComment");
    return std::nullopt;
}

}  // namespace sluice
