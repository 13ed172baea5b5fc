// What a run is asked to do. Rank 0 makes it from its command line and configuration.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "accounting/layout.hpp"
#include "alerts/kind.hpp"
#include "jobstats/prometheus.hpp"
#include "jobstats/summary_database.hpp"
#include "model/selection.hpp"
#include "ranks/threads.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {

enum class Task : std::uint8_t {
    alerts,
    jobs,
    telemetry,
    ingest,
    explain,
    replay,
    overview,
    top,
    capacity,
    review,
    me
};

// `sluice JOBID` and `sluice me`.
constexpr bool reviews(Task task) {
    return task == Task::review || task == Task::me;
}

// Of the rows of `sluice jobs`: numbers with the highest first, text from A, unknown last, and then as sacct has them.
struct RowSorting {
    std::vector<std::uint64_t> columns;  // their indices
    bool is_reversed = false;
    std::uint64_t most = 0;  // 0: all

    template <class Archive>
    void serialize(Archive& archive) {
        archive(columns, is_reversed, most);
    }
};

// The part that every host rank gets. It holds no secret.
struct RunSpec {
    Task task = Task::alerts;
    Selection selection;
    std::vector<AlertSection> alerts;
    AlertContext context;
    TelemetrySettings telemetry_settings;
    std::vector<std::string> explained_ids = {};  // sorted
    bool dumps_jobs = false;  // an alert run also gathers the rows of `sluice jobs`, with their comments
    std::optional<Zone> given_dump_zone = {};
    RowSorting sorting = {};
    bool needs_energy = false;  // each job's own share of it

    // `sluice me` has sections only for the page.
    bool lists_jobs() const { return task == Task::jobs || (reviews(task) && alerts.empty()); }
    bool gathers_rows() const { return lists_jobs() || dumps_jobs; }
    const Zone& zone() const { return telemetry_settings.zone; }
    const Zone& dump_zone() const { return given_dump_zone ? *given_dump_zone : zone(); }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(task, explained_ids, selection, alerts, context, telemetry_settings, dumps_jobs, given_dump_zone,
                sorting, needs_energy);
    }
};

struct Request {
    RunSpec spec;
    std::vector<std::string> inputs;  // none: call sacct
    bool lacks_accounting = false;    // there is no sacct either, and the alerts need none
    bool has_private_inputs = false;  // only rank 0's process can open them
    bool names_clusters = false;      // if only as "all"
    LayoutHint layout_hint;
    TelemetrySource telemetry;
    Threads threads;  // one under a launcher
    std::int64_t timeout_s = 300;
    std::uint64_t unit_bytes = 0;  // 0: chosen by the number of host ranks
    std::int64_t sacct_timeout_s = 3600;
    std::optional<PrometheusSettings> prometheus;
    std::optional<DatabaseSettings> database;

    bool is_live() const { return inputs.empty() && !lacks_accounting; }
    bool cancels() const {
        return spec.task != Task::explain && std::any_of(spec.alerts.begin(), spec.alerts.end(),
                                                         [](const AlertSection& each) { return each.kind().cancels; });
    }
    bool wants_running_summaries() const {
        const auto wants = [](const AlertSection& alert) {
            return alert.section.flag("include_running_jobs") && !alert.kind().needs.empty();
        };
        return spec.task == Task::review || std::any_of(spec.alerts.begin(), spec.alerts.end(), wants);
    }
};

}  // namespace sluice
