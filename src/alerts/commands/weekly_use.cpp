#include "alerts/commands/weekly_use.hpp"

#include "base/text.hpp"

namespace sluice {
namespace {

// A job counts whole in the week in which it started, since mail cannot change one that is running already.
class WeeklyUse final : public Alert {
public:
    explicit WeeklyUse(const AlertSetup& setup) : Alert{setup} {
        const AlertKind& alert = kind_of(section().text("for_alert"));
        const Wasted wasted = alert.wasted;
        admit();
        where(that("it started in the week, and has ended",
                   col::start >= to_real(context().zone.add_days(context().now, -7)) &&
                       col::start < to_real(context().now) && !col::is_still_open));
        if (alert.is_about_gpu_jobs) where(has_gpus());
        if (wasted == Wasted::memory) {
            const Expr kib = rounded_down(col::memory_bytes / 1024);
            where(that("its memory is measured", !ran_out_of_memory() && !col::memory_reason));
            measured_ = sum(kib * col::elapsed_s);
            used_ = sum(lesser(rounded_down(col::memory_used_bytes / 1024), kib) * col::elapsed_s);
            per_hour_ = hour_s * (gibibyte / 1024);
        } else if (wasted == Wasted::cpu_time_limit || wasted == Wasted::gpu_time_limit) {
            const Col units = wasted == Wasted::gpu_time_limit ? col::gpus : col::cores;
            where(
                that("it completed, and had a time limit", is_named(col::state, "COMPLETED") && col::time_limit_s > 0));
            measured_ = sum(units * col::time_limit_s);
            used_ = sum(units * lesser(col::elapsed_s, col::time_limit_s));
        } else {
            const ResourceUse use = wasted == Wasted::gpu ? gpu() : cpu();
            where(that("its peak can be believed", is_trusted(use)));
            measured_ = sum(use.measured_units * col::elapsed_s * 1000);
            used_ = sum(use.whole_used_ms);
            per_hour_ = hour_s * 1000;
        }
    }

    std::vector<std::vector<Field>> needed_fields() const override { return {{Field::start, Field::end}}; }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table.columns = {{"user"}, {"measured_hours"}, {"used_hours"}};
        for (const Group& user : groups) {
            if (user[measured_] > 0)
                finding.table.rows.push_back(
                    {{user.key()}, {ratio(user[measured_], per_hour_)}, {ratio(user[used_], per_hour_)}});
        }
    }

private:
    Sum measured_;
    Sum used_;
    std::int64_t per_hour_ = hour_s;
};

}  // namespace

AlertKind weekly_use_command() {
    return {.flag = "weekly-use", .help = "Each user's use in a week", .title = "Use", .make = make_alert<WeeklyUse>};
}

MeasureNames names_of(Wasted wasted) {
    switch (wasted) {
        case Wasted::gpu: return {"GPU efficiency", "Unused GPU-hours"};
        case Wasted::memory: return {"Memory efficiency", "Unused GB-hours"};
        case Wasted::cpu_time_limit: return {"Time limit used", "Unused CPU-hours of limits"};
        case Wasted::gpu_time_limit: return {"Time limit used", "Unused GPU-hours of limits"};
        default: return {"CPU efficiency", "Unused CPU-hours"};
    }
}

AlertSection weekly_use_of(const AlertSection& alert) {
    AlertSection use{"weekly-use", kind_of("weekly-use").default_section()};
    for (const Option& option : common_options) {
        // These two choose jobs by how they went, and so would hide the jobs that got better.
        if (alert.section.has(option.key) && option.key != "where" && option.key != "state")
            use.section.set(option.key, {alert.section.list(option.key)});
    }
    use.section.set("for_alert", {{alert.flag}});
    return use;
}

}  // namespace sluice
