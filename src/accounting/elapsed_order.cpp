#include "accounting/elapsed_order.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "accounting/forms.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

// Jobs whose Elapsed is, or is not, the time from their Start to their End.
struct ElapsedFit {
    std::int64_t fitting = 0;
    std::int64_t misfitting = 0;

    void add(const Job& job) {
        if (!job.start || !job.end || !job.elapsed_s) return;
        // The clocks may have changed, and the times may lack their seconds or be dates alone.
        const bool has_only_dates = *job.start % day_s == 0 && *job.end % day_s == 0;
        const std::int64_t slack_s = hour_s + (has_only_dates ? day_s : 60);
        ++(std::abs(*job.end - *job.start - *job.elapsed_s) <= slack_s ? fitting : misfitting);
    }
};

ElapsedFit fit_in(DateOrder order, const File& file, const Layout& part, const Tick& tick) {
    const Zone utc;
    ElapsedFit fit;
    Layout layout = part;
    layout.date_order = order;
    scan_jobs({file, layout, utc}, {}, tick, [&](Job& job) { fit.add(job); });
    return fit;
}

}  // namespace

void learn_order_from_elapsed(const File& file, const Layout& part, const Tick& tick, DateEvidence& dates) {
    const FieldSet fields = part.fields();
    if (!dates.is_ambiguous() || (!fields.has(Field::elapsed) && !fields.has(Field::elapsed_raw))) return;
    const ElapsedFit day = fit_in(DateOrder::day_first, file, part, tick);
    const ElapsedFit month = fit_in(DateOrder::month_first, file, part, tick);
    const bool is_day = day.fitting > month.fitting;
    const std::int64_t gained = std::abs(day.fitting - month.fitting);
    // Suspended jobs fit neither order, and one of many may fit the wrong one by chance.
    if (gained == 0 || 10 * gained <= (is_day ? day : month).misfitting) return;
    dates.learn(is_day ? DateOrder::day_first : DateOrder::month_first,
                fmt::format("the Elapsed of {} fits Start and End only with the {} first", count_of(gained, "job"),
                            is_day ? "day" : "month"));
}

}  // namespace sluice
