#include "engine/ingest/ingest.hpp"

#include <filesystem>

#include "accounting/dump_survey.hpp"
#include "engine/ingest/gaps.hpp"
#include "engine/ingest/inventory.hpp"
#include "engine/ingest/rewrite.hpp"
#include "engine/ingest/sacct.hpp"
#include "engine/input/sources.hpp"
#include "engine/prometheus/server_plan.hpp"

namespace sluice {
namespace {

using Step = IngestOrder::Step;

// Fixed, so that an ingest can be resumed by any number of ranks.
constexpr std::uint64_t ingest_unit_bytes = std::uint64_t{32} << 20;

void merge_totals(LoadTotals& into, LoadTotals&& other) {
    into.merge(std::move(other));
}

bool names_clusters(const std::vector<std::string>& fields) {
    return is_listed(fields, name_of(Field::cluster));
}

// All hosts call this together. An ingest commits as it reads, so it cannot start over as a run does. It therefore
// scans the new input first, which is cheap beside storing it.
DumpNames find_refuted_layouts(Team& team, const IngestOrder& order) {
    const Tick uncounted = [tick = team.tick()](std::uint64_t /*bytes*/) { tick(0); };
    JobReader reader{order.work, team.host_index(), order.spec.dump_zone(), uncounted};
    for (std::uint32_t index = 0; index < order.work.units.size(); ++index) {
        const Unit& unit = order.work.units[index];
        if (unit.host_index != team.host_index() || !may_be_refuted(order.work.files[unit.file].layout)) continue;
        reader.read_unit(index, [](Job& /*job*/, RecordId /*record_id*/) {});
    }
    DumpNames names = std::move(reader.survey().refuted);
    team.reduce(names, Topic::survey, [](DumpNames& into, DumpNames&& other) { into.merge(other); });
    return names;
}

class Ingest {
public:
    Ingest(Link& link, const Request& request, const IngestRequest& ingest, const Progress& progress)
        : link_{link},
          request_{request},
          ingest_{ingest},
          team_{link, Role::host, std::chrono::seconds{request.timeout_s}, Purpose::ingest},
          store_{ingest.folder} {
        link.on_progress([this, progress](std::uint64_t done) {
            if (progress) progress(done, total_bytes_);
            if (!is_loading_) stop_if_told();
        });
    }
    Ingest(const Ingest&) = delete;
    Ingest& operator=(const Ingest&) = delete;
    ~Ingest() { link_.on_progress({}); }

    IngestOutcome run() {
        Manifest& manifest = store_.manifest();
        outcome_.rows_before = manifest.rows();
        manifest.settings.threads_per_core = request_.spec.context.threads.of_site;
        if (ingest_.deflates && !std::exchange(manifest.settings.deflates, true)) store_.commit();
        InputResolver resolver;
        std::optional<TelemetryPlan> logs = gather_logs(team_, request_, resolver);

        if (!request_.is_live()) {
            const std::size_t segments_before = manifest.segments.size();
            load_files(resolver);
            for (std::string& warning : warn_of_gaps(store_, segments_before, request_.spec.zone(), team_.tick()))
                outcome_.run.warnings.push_back(std::move(warning));
            if (has_year_last_dates_) correct_date_order(segments_before);
            if (ingest_.rereads && request_.spec.given_dump_zone) outcome_.rezoned = correct_zone(store_, team_.tick());
        } else if (!ingest_.removal) {
            const auto load = [&](std::vector<InputPath> files, const ExternalSummaries& external) {
                load_slice(std::move(files), external);
            };
            outcome_.run.warnings = fetch_history(store_, request_, ingest_.rereads, team_.tick(), load);
            outcome_.notices = inventory_.add_from_slurm(team_.tick());
        }
        total_bytes_ = 0;
        if (const std::vector<Segment> segments = segments_to_deduplicate(manifest); !segments.empty())
            commit(deduplicate_segments(team_, announce(order_over(Step::deduplicate, segments))));
        if (logs) add_telemetry(*logs);

        if (ingest_.removal) outcome_.removed = remove_jobs(store_, *ingest_.removal, team_.tick());
        if (ingest_.removal) inventory_.remove(*ingest_.removal);
        compact_store(store_, team_.tick());
        announce(order_for(Step::end));
        store_.sweep();
        outcome_.manifest = manifest;
        return std::move(outcome_);
    }

private:
    [[noreturn]] void fail_stopped() const {
        fail("stopped by a signal; {} has what was read so far, and the same command goes on from there",
             ingest_.folder);
    }

    void stop_if_told() const {
        if (ingest_.should_stop()) fail_stopped();
    }

    IngestOrder order_for(Step step) {
        IngestOrder order;
        order.step = step;
        order.spec = request_.spec;
        order.folder = std::filesystem::absolute(ingest_.folder);
        order.settings = store_.manifest().settings;
        order.fails_on_bad_records = ingest_.fails_on_bad_records;
        return order;
    }

    IngestOrder order_over(Step step, const std::vector<Segment>& segments) {
        stop_if_told();
        IngestOrder order = order_for(step);
        order.spec.selection.window.reset();
        order.corrects_telemetry = step == Step::attach_telemetry && ingest_.rereads;
        order.work =
            plan_segments(ingest_.folder, segments, identity_among(store_.manifest().segments), team_.hosts().size());
        return order;
    }

    IngestOrder announce(IngestOrder order) {
        team_.send_to_other_hosts(Topic::plan, order);
        return order;
    }

    IngestOrder order_to_load(const AccountingInputs& inputs, const ExternalSummaries& external,
                              const DumpNames& to_survey = {}) {
        Request request = request_;
        request.unit_bytes = request_.unit_bytes > 0 ? request_.unit_bytes : ingest_unit_bytes;
        IngestOrder order = order_for(Step::load);
        order.work = plan_work(request, inputs, 1, team_.tick(), to_survey);
        order.external = external;
        check_clusters_are_named_alike(order.work);
        return order;
    }

    void check_clusters_are_named_alike(const WorkPlan& work) {
        const std::vector<Segment>& segments = store_.manifest().segments;
        if (segments.empty() || work.files.empty()) return;
        const bool is_named = !work.unnamed_cluster.empty() || !work.file_without(Field::cluster);
        if (is_named == names_clusters(segments.front().fields)) return;
        const std::string& file = work.files.front().input.name;
        if (!is_named)
            fail_usage("{} has no Cluster column, unlike the jobs in {}; name its cluster with -M", file,
                       ingest_.folder);
        fail_usage(
            "the jobs in {} have no cluster, unlike those of {}; ingest them into a new store with -M and --input {}",
            ingest_.folder, file, ingest_.folder);
    }

    void load_files(InputResolver& resolver) {
        const AccountingInputs inputs = open_inputs(request_.inputs, resolver, team_.tick(), ingest_.folder);
        ExternalSummaries external;
        external.stored = fetch_stored_summaries(request_, std::nullopt, team_.tick());
        IngestOrder check = order_to_load(inputs, {});
        check.step = Step::check_layouts;
        plan_load(check, ingest_.rereads ? Manifest{} : store_.manifest(), team_.hosts().size());
        IngestOrder order = order_to_load(inputs, external, find_refuted_layouts(team_, announce(std::move(check))));
        outcome_.run.warnings = order.work.warnings;
        inventory_.add_inputs(inputs, order.work);
        plan_load(order, ingest_.rereads ? Manifest{} : store_.manifest(), team_.hosts().size());
        if (const AccountingFile* file =
                ingest_.rereads ? nullptr : find_dump_in_other_order(order, store_.manifest())) {
            fail("{} has {} already, with day and month in the other order; add --reread to replace those jobs",
                 ingest_.folder, file->input.name);
        }
        std::set<std::uint32_t> unknown_files;
        for (const Unit& unit : order.work.units) {
            unknown_files.insert(unit.file);
            has_year_last_dates_ |= order.work.files[unit.file].layout.date_order != DateOrder::unknown;
            total_bytes_ += std::min(unit.range.end, order.work.files[unit.file].size) - unit.range.begin;
        }
        outcome_.known_files = std::ssize(order.work.files) - std::ssize(unknown_files);
        LoadTotals totals = load(announce(std::move(order)), {team_.hosts().begin() + 1, team_.hosts().end()});
        team_.reduce(totals, Topic::result, merge_totals);
        count(std::move(totals));
    }

    // Without --reread, nothing says which of the two orders is the right one.
    void correct_date_order(std::size_t first_fresh) {
        if (first_fresh == 0) return;
        const RowsBySegment rows = find_swapped_dates(store_, first_fresh, request_.spec.dump_zone(), team_.tick());
        if (ingest_.rereads) {
            outcome_.redated = drop_misdated(store_, rows, team_.tick());
        } else if (!rows.empty()) {
            outcome_.run.failures.push_back(
                fmt::format("{} now has jobs twice, with day and month exchanged; ingest this input again with "
                            "--reread and the right --date-order",
                            ingest_.folder));
        }
    }

    // Only this rank can open sacct's output.
    void load_slice(std::vector<InputPath> files, const ExternalSummaries& external) {
        IngestOrder order = order_to_load({{}, std::move(files)}, external);
        order.spec.selection.window.reset();
        plan_load(order, {}, 1);
        count(load(order, {}));
    }

    // In rounds: each host that still works hands over a batch, all are committed together, and each hears whether to
    // go on.
    LoadTotals load(const IngestOrder& order, std::vector<int> working) {
        const std::vector<Segment> earlier = store_.manifest().segments;
        std::map<int, std::vector<Segment>> by_host;
        const auto commit_round = [&](Checkpoint own) {
            Manifest& manifest = store_.manifest();
            bool has_news = false;
            const auto take = [&](int host, Checkpoint batch) {
                has_news = has_news || !batch.segments.empty() || !batch.records_read.empty();
                by_host[host].insert(by_host[host].end(), batch.segments.begin(), batch.segments.end());
                for (const auto& [piece, records] : batch.records_read) manifest.records_read[piece] = records;
                std::erase_if(manifest.records_read, [](const auto& entry) { return entry.second == 0; });
                for (const auto& [piece, window] : batch.covered) manifest.add_covered(piece, window);
                return batch.is_last;
            };
            take(0, std::move(own));
            std::erase_if(working, [&](int host) { return take(host, team_.receive<Checkpoint>(host, Topic::rows)); });
            manifest.segments = earlier;
            for (const auto& [host, list] : by_host)
                manifest.segments.insert(manifest.segments.end(), list.begin(), list.end());
            if (has_news) store_.commit();
            stop_if_told();
            for (const int host : working) team_.send(host, Topic::rows_wanted, true);
        };
        is_loading_ = true;
        LoadTotals totals = load_share(order, 0, team_.tick(), ingest_.should_stop, commit_round);
        while (!working.empty()) commit_round({});
        is_loading_ = false;
        return totals;
    }

    void count(LoadTotals totals) {
        outcome_.run.read.merge(std::move(totals.read));
        outcome_.run.jobs.selected += totals.rows;
        outcome_.run.jobs.damaged_summaries.merge(totals.damaged_summaries);
    }

    void add_telemetry(TelemetryPlan& logs) {
        logs.find_time_span_first();
        Traffic traffic;
        const IngestOrder order = order_over(Step::attach_telemetry, store_.manifest().segments);
        plan_server_parts(request_, order.work, team_.hosts(), ingest_.rereads, team_.tick(), logs);
        const Rewrites rewrites = attach_telemetry(team_, announce(order), &logs, traffic);
        for (const std::string& failure : logs.server_failures()) outcome_.run.failures.push_back(failure);
        outcome_.run.telemetry = logs.totals(true);
        outcome_.run.telemetry->traffic = traffic;
        const Faults& rejected = outcome_.run.telemetry->rejected;
        if (ingest_.fails_on_bad_records && rejected.count() > 0) fail_on_bad_record(rejected.first().front());
        outcome_.rows_with_new_telemetry = rewrites.amended_rows;
        commit(rewrites);
        warn_of_later_samples(logs.time_span().value_or(Window{}));
    }

    // Samples are kept only as the sums of jobs, so those that come after the last dump are not kept at all.
    void warn_of_later_samples(const Window& logged) {
        Maybe known_until = request_.is_live() ? Maybe{request_.spec.context.now} : Maybe{};
        std::int64_t open_jobs = 0;
        for (const Segment& segment : store_.manifest().segments) {
            keep_max(known_until, segment.reach.most);
            open_jobs += segment.open_rows;
        }
        if (!known_until || logged.end <= *known_until + request_.spec.telemetry_settings.max_gap_s) return;
        (open_jobs > 0 ? outcome_.run.warnings : outcome_.notices)
            .push_back(fmt::format("the logs go on after {}, the last that the store knows of any job; keep the later "
                                   "samples, and give them to an ingest that has their jobs",
                                   request_.spec.zone().iso(*known_until)));
    }

    void commit(const Rewrites& rewrites) {
        outcome_.run.read.in_other_zones.merge(rewrites.in_other_zones);
        if (rewrites.by_old_name.empty()) return;
        for (const auto& [name, segments] : rewrites.by_old_name) store_.replace({name}, segments);
        store_.commit();
    }

    Link& link_;
    const Request& request_;
    const IngestRequest& ingest_;
    Team team_;
    StoreWriter store_;
    IngestOutcome outcome_;
    InventoryKeeper inventory_{store_, request_, ingest_.rereads, outcome_.run.warnings};
    std::uint64_t total_bytes_ = 0;
    bool has_year_last_dates_ = false;
    bool is_loading_ = false;  // then a signal is heeded only after a commit
};

}  // namespace

IngestOutcome lead_ingest(Link& link, const Request& request, const IngestRequest& ingest, const Progress& progress) {
    return Ingest{link, request, ingest, progress}.run();
}

void serve_ingest(Team& team) {
    for (;;) {
        const auto order = team.receive<IngestOrder>(0, Topic::plan);
        if (order.step == Step::end) return;
        if (order.step == Step::check_layouts) {
            find_refuted_layouts(team, order);
        } else if (order.step == Step::deduplicate) {
            deduplicate_segments(team, order);
        } else if (order.step == Step::attach_telemetry) {
            Traffic unused;
            attach_telemetry(team, order, nullptr, unused);
        } else {
            const auto hand_over = [&](const Checkpoint& batch) {
                team.send(0, Topic::rows, batch);
                if (!batch.is_last) team.receive<bool>(0, Topic::rows_wanted);
            };
            LoadTotals totals = load_share(
                order, team.host_index(), team.tick(), [] { return false; }, hand_over);
            team.reduce(totals, Topic::result, merge_totals);
        }
    }
}

}  // namespace sluice
