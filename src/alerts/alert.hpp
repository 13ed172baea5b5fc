// An alert's constructor declares its tests, key and sums, and `judge` gives its verdict on the merged groups. The
// engine runs the query, `report` does the rendering and `actions` the mail, so an alert has code for none of those.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/commands/capacity_input.hpp"
#include "alerts/scope.hpp"
#include "base/zone.hpp"
#include "config/section.hpp"
#include "model/finding.hpp"
#include "model/gpu_state.hpp"
#include "model/measured_job.hpp"
#include "model/related_attempts.hpp"
#include "model/selection.hpp"
#include "model/threads_per_core.hpp"
#include "query/query.hpp"
#include "query/terms.hpp"

namespace sluice {

// What turns hours into money, and energy into carbon.
struct Rates {
    std::vector<Section> prices;  // the sections of --waste-summary
    std::string currency;
    std::optional<double> pue;
    std::optional<double> co2_grams_per_kwh;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(prices, currency, pue, co2_grams_per_kwh);
    }
};

// What an alert needs to know of the run.
struct AlertContext {
    std::int64_t now = 0;
    std::int64_t days = 7;
    bool trust_multi_gpu_peaks = false;
    std::int64_t max_gap_s = 0;  // between samples
    Zone zone = {};
    std::optional<Window> window = {};
    bool needs_letters = true;  // they cost more than the tables, so a run without mail writes none
    bool is_study = false;      // explain and replay: only who would get a letter matters, not its text
    bool strict_start = false;

    ThreadsPerCore threads = {};
    Rates rates = {};
    Filter filter = {};  // the run's, which the jobs have passed already
    CapacityInput capacity = {};
    bool joins_letters = false;     // one-letter-per-user
    std::int64_t longest_wait = 1;  // between repeats of a letter, in multiples of `days`
    // Known only when rank 0 judges.
    std::vector<GpuState> gpus = {};
    std::int64_t gpus_as_of = 0;  // the window's end or now; without a window, the last sample
    Maybe jobs_known_until = {};
    RelatedAttempts related_attempts = {};

    // A job's time counts only from this moment.
    Maybe counted_from() const { return strict_start && window ? Maybe{window->start} : Maybe{}; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(now, days, trust_multi_gpu_peaks, max_gap_s, zone, window, needs_letters, is_study, strict_start,
                threads, rates, filter, capacity, joins_letters, longest_wait);
    }
};

// Both must outlive the alert.
struct AlertSetup {
    const Section& section;
    const AlertContext& context;
};

using GroupTraces = std::map<std::string, Trace, std::less<>>;  // by the group's key

// The jobs that an alert is about. A running one is kept with what is needed to act on it.
enum class Jobs : std::uint8_t { started, pending, running };

class Alert : protected Query {
public:
    // It begins the query with the tests of the section's scope. A constructor may refuse keys that do not go together.
    explicit Alert(const AlertSetup& setup, std::vector<Col> key = {col::user}, Jobs jobs = Jobs::started);
    virtual ~Alert() = default;

    const Query& query() const { return *this; }
    const Scope& scope() const { return scope_; }
    // Of its section.
    const Filter& filter() const { return filter_; }

    // Besides those of its kind: of each list, the input must have one.
    virtual std::vector<std::vector<Field>> needed_fields() const { return {}; }

    // The rest runs on rank 0. These are the groups whose samples and job lists `judge` will look at.
    virtual GroupList finalists(const GroupList& /*groups*/) const { return {}; }
    // Fills in the table, notes and letters.
    virtual void judge(const GroupList& groups, Finding& finding) const = 0;

    // What `letter` speaks of, for an alert whose `judge` does not say.
    virtual void weigh(const GroupList& /*groups*/, Letter& /*letter*/) const {}
    // For `sluice explain`: `judge` then records its tests of these groups.
    void trace_into(GroupTraces& traces) { traces_ = &traces; }

    // Adds to the finding how many jobs lacked their measure. `needs` says where that would come from.
    virtual void account_for_left_out(const UnmeasuredCounts& counts, std::string_view needs, Finding& finding) const;

protected:
    static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

    // Follows "3 running jobs", where being still running is not why they were left out.
    virtual std::string_view running_jobs_lack() const { return ""; }

    const Section& section() const { return setup_.section; }
    const AlertContext& context() const { return setup_.context; }
    bool needs_letters() const { return context().needs_letters; }
    bool needs_remarks() const { return context().joins_letters && options().is_for_mail; }
    // Of a key that is required or has a default.
    double number(std::string_view key) const { return section().number(key).value(); }
    std::size_t count_of_key(std::string_view key) const { return static_cast<std::size_t>(number(key)); }
    Limit limit(std::string_view key) const { return {key, section().number(key)}; }

    const Terms& terms() const { return terms_; }
    const Expr& counted_s() const { return terms_.counted_s(); }
    ResourceUse cpu() const { return terms_.use_of(Resource::cpu); }
    ResourceUse gpu() const { return terms_.use_of(Resource::gpu); }

    // False for Slurm's peak of a job with several GPUs, unless the site sets trust-multi-gpu-peaks.
    Expr is_trusted(const ResourceUse& use) const {
        return context().trust_multi_gpu_peaks ? Expr{1} : !use.is_multi_gpu_peak;
    }

    // Keeps the jobs that are not excluded, not too short, and not still running unless the section asks for those.
    void admit();
    // It stays empty in a run that writes no letters.
    Top top_for_letters(std::size_t size, KeptFigures kept) {
        return top(!needs_letters() ? 0 : context().is_study ? 1 : size, std::move(kept));
    }

    // Every job that has passed, in a run that writes letters, since advice must fit those beyond a table too.
    std::optional<JobList> list_for_letters(KeptFigures kept) {
        return options().is_for_mail ? std::optional{list(std::move(kept))} : std::nullopt;
    }
    // Gives the remark these jobs, each with the request that would have fitted it.
    void add_jobs(Remark& remark, const std::vector<KeptJob>& jobs) const;

    // An alert makes its tests of a group through this.
    Checks checks_of(std::string_view key) const;
    std::vector<std::string> traced_keys() const;

    static GroupList passing(GroupList groups, const std::function<bool(const Group&)>& test);
    // The first `most` by a sum, the highest first.
    static GroupList ranked(GroupList groups, Sum by, std::size_t most = all);

    // Of a group's place in a ranking, from 1. A `num_top_users` of 0 keeps all if `zero_is_all`.
    bool is_among_top(std::string_view key, std::int64_t rank, bool zero_is_all = false) const;
    // Counts the users who meet the thresholds but are neither listed nor mailed.
    void note_hidden(std::int64_t users, Finding& finding) const;

    // What would have fitted the job or, for a task, its whole array.
    SuggestedRequest fit_of(const KeptJob& job) const { return context().related_attempts.fit_of(job); }
    // What would have fitted every one of them.
    SuggestedRequest fit_of(const std::vector<KeptJob>& jobs) const;
    // Its #SBATCH lines, under a comment that says which jobs they are for.
    static std::string fit_tag(const std::vector<KeptJob>& jobs, const SuggestedRequest& fit, std::size_t indent = 4);
    // Gives the letter the request that fits all the jobs in these groups' lists, and gives those jobs to its remark.
    void advise_on(const GroupList& groups, std::optional<JobList> all_jobs, Letter& letter) const;

    // With the tags that all alerts define.
    Letter letter_to(const std::string& user, const std::string& partitions, const Table& table,
                     std::size_t indent = 4) const;
    // Also with the jobs' partitions and number, and the commands for the first. `table` has a row for each job.
    Letter letter_about(const std::vector<KeptJob>& jobs, const Table& table, std::size_t indent = 4) const;
    // Gives each tag the text of its key, if that is set.
    void copy_keys(Letter& letter, const std::vector<std::pair<std::string, std::string_view>>& keys_by_tag) const;

private:
    AlertSetup setup_;
    Terms terms_;
    Scope scope_;
    Filter filter_;
    GroupTraces* traces_ = nullptr;
};

}  // namespace sluice
