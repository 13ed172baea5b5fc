#include "accounting/job_assembler.hpp"

#include <fmt/format.h>

#include <utility>

namespace sluice {

JobAssembler::JobAssembler(const ScanSource& source, TakeJob take)
    : file_{source.file.name()},
      take_{std::move(take)},
      parser_{source.layout.fields(), source.zone},
      id_field_{source.layout.fields().has(Field::job_id) ? Field::job_id : Field::job_id_raw},
      may_be_from_spreadsheet_{is_spreadsheet_delimiter(source.layout.delimiter)} {}

bool JobAssembler::add(const Cells& cells, std::uint64_t offset) {
    const std::string_view id_text = cells[id_field_];
    std::optional<JobId> id = parse_job_id(id_text);
    if (!id) {
        reject(offset, fmt::format("{} is {}, not a job id", name_of(id_field_), excerpt(id_text)), id_text);
        return false;
    }
    if (may_be_from_spreadsheet_) parser_.restore_step_zero(cells, *id);
    const std::string_view cluster = cells[Field::cluster];
    if (!id->is_step) {
        finish_job();
        has_job_ = parser_.read_job(cells, *id, job_);
        if (has_job_) {
            job_.offset = offset;
            job_.move_text_to(job_text_);
            return true;
        }
    } else if (!has_job_ || !job_.id.same_job(*id) || (!cluster.empty() && cluster != job_.cluster)) {
        ++result_.stray_steps;
        return true;
    } else if (parser_.add_step(cells, job_)) {
        count_step_number(*id, job_);
        return true;
    }
    reject(offset, parser_.problem(cells), id_text);
    return false;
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

void JobAssembler::finish_job() {
    if (!std::exchange(has_job_, false)) return;
    ++result_.jobs;
    take_(job_);
}

ScanResult JobAssembler::finish() {
    finish_job();
    return std::move(result_);
}

}  // namespace sluice
