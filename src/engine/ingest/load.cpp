#include "engine/ingest/load.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

#include "exchange/wire.hpp"
#include "jobstats/summary_decoder.hpp"
#include "store/segment_writer.hpp"

namespace sluice {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds most_between_batches{5};

// Changes with the file, and with which of its jobs are taken. The name is left out, so a file may be moved. So is the
// time zone: read again in another, as by a shell and by cron, each job would stand in the store twice.
class Fingerprint {
public:
    Fingerprint(const AccountingFile& source, const IngestOrder& order)
        : source_{source}, clusters_{to_bytes(order.spec.selection.clusters) + order.work.unnamed_cluster} {
        if (!can_recur() || source.segment) return;
        const File file = source.input.open();
        std::string ends(1 << 17, '\0');
        const std::span<char> halves{ends};
        file.read_at(0, halves.first(ends.size() / 2));
        file.read_at(source.size - std::min<std::uint64_t>(source.size, ends.size() / 2), halves.last(ends.size() / 2));
        const std::optional<ArchiveMember>& member = source.input.member;
        content_ = fmt::format("{} {} {} ", checksum_of(ends), source.size,
                               member ? member->stamp : fmt::to_string(file.modified_ns()));
    }

    // Empty if it cannot be met again.
    std::string name_of(const Unit& unit, const std::optional<Window>& window) const {
        if (!can_recur()) return "";
        const std::string settings = to_bytes(window) + clusters_;
        const std::string file = source_.segment ? source_.segment->checksum + settings
                                                 : content_ + checksum_of(to_bytes(source_.layout) + settings);
        return checksum_of(file + to_bytes(unit.range));
    }

private:
    // What came through a pipe does not.
    bool can_recur() const {
        return source_.input.member ? !source_.input.member->stamp.empty() : !source_.input.is_private;
    }

    const AccountingFile& source_;
    std::string clusters_;
    std::string content_;
};

std::int64_t records_of(const Manifest& known, const std::string& name) {
    const auto found = known.records_read.find(name);
    return found == known.records_read.end() ? 0 : found->second;
}

bool is_stored(const Manifest& known, const UnitProgress& unit, const std::optional<Window>& window) {
    if (unit.records == all_records || records_of(known, unit.piece) == all_records) return true;
    const auto covered = known.covered.find(unit.piece);
    return window && covered != known.covered.end() && covered->second.start <= window->start &&
           window->end <= covered->second.end;
}

// Narrows `covered` until it no longer selects a job that `window` left out.
void leave_out(const Job& job, const Window& window, Window& covered) {
    const Maybe since = Window::first_moment_of(job);
    if (!since) return;
    if (*since >= window.end) {
        covered.end = std::min(covered.end, *since);
    } else {
        covered.start = std::max(covered.start, *Window::last_moment_of(job) + 1);
    }
}

// The sacct columns that a file's jobs have.
std::vector<std::string> fields_of(const AccountingFile& source, const WorkPlan& work) {
    FieldSet fields = source.layout.fields();
    if (!work.unnamed_cluster.empty()) fields.add(Field::cluster);
    std::vector<std::string> names;
    for (std::size_t index = 0; index < field_count; ++index) {
        if (fields.has(static_cast<Field>(index))) names.emplace_back(name_of(static_cast<Field>(index)));
    }
    return names;
}

class Loader {
public:
    Loader(const IngestOrder& order, std::size_t host_index, const Tick& tick, const std::function<bool()>& should_stop,
           const std::function<void(Checkpoint)>& hand_over)
        : order_{order},
          should_stop_{should_stop},
          hand_over_{hand_over},
          reader_{order.work, host_index, order.spec.dump_zone(), tick},
          writer_{order.folder, order.settings} {}

    void load(std::uint32_t index) {
        const Unit& unit = order_.work.units[index];
        std::vector<std::string> fields = fields_of(order_.work.files[unit.file], order_.work);
        if (fields != fields_) write_segment();
        fields_ = std::move(fields);

        const UnitProgress& progress = order_.progress[index];
        Window covered{std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
        std::int64_t records = 0;
        reader_.read_unit(index, [&](Job& job, RecordId record_id) {
            ++records;
            if (selects(job, unit, covered) && records > progress.records) add(job, record_id);
            if (!writer_.is_full() && (records % 256 != 0 || !is_due())) return;
            note(progress.reading, std::max(records, progress.records));
            checkpoint(false);
        });
        check_readable(unit);
        const bool has_window = order_.spec.selection.window.has_value();
        note(progress.reading, has_window ? 0 : all_records);
        if (has_window && !progress.piece.empty()) batch_.covered[progress.piece] = covered;
        if (is_due()) checkpoint(false);
    }

    void checkpoint(bool is_last) {
        write_segment();
        batch_.is_last = is_last;
        hand_over_(std::exchange(batch_, {}));
        last_batch_ = Clock::now();
    }

    LoadTotals totals() {
        totals_.read = reader_.totals();
        return std::move(totals_);
    }

private:
    bool is_due() const { return should_stop_() || Clock::now() - last_batch_ > most_between_batches; }

    void note(const std::string& name, std::int64_t records) {
        if (!name.empty()) batch_.records_read[name] = records;
    }

    void write_segment() {
        if (writer_.rows() > 0) batch_.segments.push_back(writer_.write(fields_, false));
    }

    bool selects(Job& job, const Unit& unit, Window& covered) {
        const Selection& selection = order_.spec.selection;
        if (job.waits() && !job.seen_until && !job.stored) job.seen_until = reader_.find_horizon(unit.file);
        if (!selection.in_clusters(job)) return false;
        if (selection.in_window(job)) return true;
        leave_out(job, *selection.window, covered);
        return false;
    }

    void add(Job& job, RecordId record_id) {
        const Summary* summary = job.stored ? job.stored->summary() : nullptr;
        if (!summary) {
            if (const StoredSummary* stored = order_.external.stored_for(job)) job.admin_comment = stored->text;
            const SummaryDecoder::Result result = decoder_.decode(job.admin_comment);
            summary = result.summary;
            if (!result.problem.empty())
                totals_.damaged_summaries.add(reader_.file_of(record_id), job.offset, result.complaint(job.id_text));
        }
        writer_.add(job, summary, job.stored ? job.stored->telemetry() : nullptr);
        ++totals_.rows;
    }

    // Before the unit counts as done, so that the next run meets the same fault.
    void check_readable(const Unit& unit) const {
        const ReadTotals& read = reader_.totals();
        const auto fault = read.first_fault_by_file.find(unit.file);
        if (fault == read.first_fault_by_file.end()) return;
        if (unit.range.begin == 0 && read.records_by_file.at(unit.file) == 0) fail_unreadable(fault->second);
        if (order_.fails_on_bad_records) fail_on_bad_record(fault->second);
    }

    const IngestOrder& order_;
    const std::function<bool()>& should_stop_;
    const std::function<void(Checkpoint)>& hand_over_;
    JobReader reader_;
    SummaryDecoder decoder_;
    SegmentWriter writer_;
    std::vector<std::string> fields_;
    Checkpoint batch_;
    Clock::time_point last_batch_ = Clock::now();
    LoadTotals totals_;
};

}  // namespace

void plan_load(IngestOrder& order, const Manifest& known, std::size_t hosts) {
    WorkPlan& work = order.work;
    const std::optional<Window>& window = order.spec.selection.window;
    std::vector<Fingerprint> fingerprints;
    for (const AccountingFile& file : work.files) {
        fingerprints.emplace_back(file, order);
        if (file.input.is_private && !work.is_on_threads) hosts = 1;
    }
    Wide total = 0;
    for (const Unit& unit : std::exchange(work.units, {})) {
        const Fingerprint& file = fingerprints[unit.file];
        UnitProgress progress{file.name_of(unit, std::nullopt), file.name_of(unit, window)};
        progress.records = records_of(known, progress.reading);
        if (is_stored(known, progress, window)) continue;
        work.units.push_back(unit);
        order.progress.push_back(std::move(progress));
        total += unit.weight;
    }
    Wide before = 0;
    for (Unit& unit : work.units) {
        unit.host_index = static_cast<std::uint32_t>((before + unit.weight / 2) * hosts / (total + 1));
        before += unit.weight;
    }
}

const AccountingFile* find_dump_in_other_order(const IngestOrder& order, const Manifest& known) {
    for (const Unit& unit : order.work.units) {
        AccountingFile other = order.work.files[unit.file];
        DateOrder& dates = other.layout.date_order;
        if (dates == DateOrder::unknown) continue;
        dates = dates == DateOrder::day_first ? DateOrder::month_first : DateOrder::day_first;
        const std::string piece = Fingerprint{other, order}.name_of(unit, std::nullopt);
        if (records_of(known, piece) != 0 || known.covered.contains(piece)) return &order.work.files[unit.file];
    }
    return nullptr;
}

LoadTotals load_share(const IngestOrder& order, std::size_t host_index, const Tick& tick,
                      const std::function<bool()>& should_stop, const std::function<void(Checkpoint)>& hand_over) {
    Loader loader{order, host_index, tick, should_stop, hand_over};
    for (std::uint32_t index = 0; index < order.work.units.size(); ++index) {
        if (order.work.units[index].host_index == host_index) loader.load(index);
    }
    loader.checkpoint(true);
    return loader.totals();
}

}  // namespace sluice
