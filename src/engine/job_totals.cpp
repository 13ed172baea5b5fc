#include "engine/job_totals.hpp"

namespace sluice {

void JobTotals::merge(JobTotals&& other) {
    jobs += other.jobs;
    in_window += other.in_window;
    placed += other.placed;
    for (auto& [key, names] : other.filtered_names) filtered_names[key].merge(names);
    selected += other.selected;
    unmeasured.merge(other.unmeasured);
    for (std::size_t i = 0; i < sections.size(); ++i) sections[i].merge(std::move(other.sections.at(i)));
    related_attempts.merge(std::move(other.related_attempts));
    doubted.merge(other.doubted);
    nameless += other.nameless;
    keep_min(earliest, other.earliest);
    keep_max(latest, other.latest);
    damaged_summaries.merge(other.damaged_summaries);
    places.merge(other.places);
}

void JobTotals::add_span(const Segment& segment) {
    jobs += segment.rows;
    keep_min(earliest, segment.first_start);
    keep_max(latest, segment.reach.most);
}

}  // namespace sluice
