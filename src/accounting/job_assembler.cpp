#include "accounting/job_assembler.hpp"

#include <fmt/format.h>
#include "base/text.hpp"

namespace sluice {

JobAssembler::JobAssembler(const ScanSource& source, TakeJob take)
    : file_{source.file.name()},
      take_{std::move(take)},
      parser_{source},
      id_field_{source.layout.fields().has(Field::job_id) ? Field::job_id : Field::job_id_raw},
      may_be_from_spreadsheet_{is_spreadsheet_delimiter(source.layout.delimiter)} {}

bool JobAssembler::add(const Cells& cells, std::uint64_t offset) {
    const std::string_view id_text = cells[id_field_];
    const std::optional<JobId> id = id_in(cells);
    if (id && try_add(cells, *id, offset)) return true;
    reject(offset,
           id ? parser_.problem(cells) : fmt::format("{} is {}, not a job id", name_of(id_field_), excerpt(id_text)),
           id_text);
    return false;
}

void JobAssembler::take_back(const Cells& cells, const JobId& id) {
    if (id.is_step) {
        job_.accounted = before_last_step_;
        result_.stray_steps -= belongs_to_job(cells, id) ? 0 : 1;
    } else {
        has_job_ = false;
    }
}

std::optional<std::string> JobAssembler::problem(const Cells& cells, const JobId& id) {
    Job job;
    Step step;
    if (id.is_step && !is_job_after_all(cells, id) ? parser_.read_step(cells, id, step)
                                                   : parser_.read_job(cells, id, job))
        return std::nullopt;
    return parser_.problem(cells);
}

void JobAssembler::keep_text() {
    if (has_job_) job_.move_text_to(job_text_[job_text_turn_ ^= 1]);
}

void JobAssembler::reject(std::uint64_t offset, std::string_view reason, std::string_view id_text) {
    result_.rejected.add(file_, offset, reason);
    if (!has_job_ || id_text.empty()) return;
    if (id_text.starts_with(job_.id_text)) {
        id_text.remove_prefix(job_.id_text.size());
        if (id_text.empty() || id_text[0] == '.' || id_text[0] == ',') lose_step();
    } else if (job_.id_text.starts_with(id_text)) {
        lose_step();
    }
}

void JobAssembler::note_incomplete(std::uint64_t offset, std::string_view reason) {
    result_.incomplete.add(file_, offset, reason);
}

void JobAssembler::doubt_last_value(std::uint64_t offset, Field last) {
    if (!has_job_ || last == Field::unused) return;
    const bool is_step = job_.offset != offset;
    if (is_step && !is_figure_of_use(last) && last != Field::ntasks) return;
    job_.may_be_cut = last != Field::state || !is_listed(state_names(), job_.state.name);
}

ScanResult JobAssembler::finish(std::uint64_t other_header_offset) {
    finish_job();
    result_.other_header_offset = other_header_offset;
    result_.dates = parser_.dates();
    return std::move(result_);
}

}  // namespace sluice
