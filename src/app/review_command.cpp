#include "app/review_command.hpp"

#include "report/row_report.hpp"

namespace sluice {

void write_reviews(Outcome& outcome, const CommandLine& line, const Setup& setup, const Terminal& terminal,
                   Output& output) {
    write_job_rows([&](const auto& visit) { outcome.job_rows.for_each(visit); }, {}, line.format,
                   setup.request.spec.zone(), terminal, output);
}

}  // namespace sluice
