#include "alerts/commands/weekly_use.hpp"

#include "base/text.hpp"

namespace sluice {
namespace {

// A job counts whole in the week in which it started, since mail cannot change one that is running already.
class WeeklyUse final : public Alert {
public:
    explicit WeeklyUse(const AlertSetup& setup) : Alert{setup} {
        using Kind = AlertResource::Kind;
        const std::string alert = section().text("for_alert");
        const Kind kind = resource_of(kind_of(alert)).kind;
        admit();
        where(that("it started in the week, and has ended",
                   col::start >= to_real(context().zone.add_days(context().now, -7)) &&
                       col::start < to_real(context().now) && !col::is_still_open));
        if (contains(alert, "gpu")) where(has_gpus());
        if (kind == Kind::memory) {
            const Expr kib = rounded_down(col::memory_bytes / 1024);
            where(that("its memory is measured", !ran_out_of_memory() && !col::memory_reason));
            measured_ = sum(kib * col::elapsed_s);
            used_ = sum(lesser(rounded_down(col::memory_used_bytes / 1024), kib) * col::elapsed_s);
            per_hour_ = hour_s * (gibibyte / 1024);
        } else if (kind == Kind::cpu_time || kind == Kind::gpu_time) {
            const Col units = kind == Kind::gpu_time ? col::gpus : col::cores;
            where(
                that("it completed, and had a time limit", is_named(col::state, "COMPLETED") && col::time_limit_s > 0));
            measured_ = sum(units * col::time_limit_s);
            used_ = sum(units * lesser(col::elapsed_s, col::time_limit_s));
        } else {
            const ResourceUse use = kind == Kind::gpu ? gpu() : cpu();
            where(that("its peak can be believed", context().trust_multi_gpu_peaks ? Expr{1} : !use.is_multi_gpu_peak));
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

AlertResource resource_of(const AlertKind& alert) {
    using Kind = AlertResource::Kind;
    const std::string& name = alert.stems.front();
    if (name == "excessive-time-gpu") return {Kind::gpu_time, "Time limit used", "Unused GPU-hours of limits"};
    if (name == "excessive-time-cpu") return {Kind::cpu_time, "Time limit used", "Unused CPU-hours of limits"};
    if (name == "excess-cpu-memory" || name == "too-much-cpu-mem-per-gpu")
        return {Kind::memory, "Memory efficiency", "Unused GB-hours"};
    if (contains(name, "gpu") && name != "too-many-cores-per-gpu")
        return {Kind::gpu, "GPU efficiency", "Unused GPU-hours"};
    return {Kind::cpu, "CPU efficiency", "Unused CPU-hours"};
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
