#include "query/keep_job.hpp"
#include "model/diagnosis.hpp"
#include "model/profile_plot.hpp"

namespace sluice {

KeptJob keep_job(Batch& batch, RowIndex row, std::int64_t score, const KeptFigures& kept,
                 const Query::Options& options) {
    const auto number = [&](Col column) { return std::max<std::int64_t>(0, batch.value(column, row)); };
    const JobId id{number(col::job_number), number(col::job_index), static_cast<JobId::Kind>(number(col::job_kind))};
    KeptJob job{.score = score,
                .order = {number(col::order_epoch), batch.name(col::cluster, row), id.number, id.index},
                .id = id.kind == JobId::Kind::array_range ? std::string{batch.job(row).id_text} : id.text(),
                .user = batch.name(col::user, row),
                .partition = batch.name(col::partition, row),
                .qos = batch.name(col::qos, row),
                .state = batch.name(col::state, row),
                .nodes = number(col::nodes),
                .cores = number(col::cores),
                .gpus = number(col::gpus),
                .counted_s = round_even(options.counted_s.value_at(batch, row)),
                .elapsed_s = number(col::elapsed_s)};
    for (std::size_t i = 0; i < kept.figures.size(); ++i) job.figures.at(i) = kept.figures[i].value_at(batch, row);
    if (kept.texts) job.texts = kept.texts(batch.measured(row));
    if (!options.is_for_mail && !options.keeps_running_jobs) return job;
    const MeasuredJob measured = batch.measured(row);
    job.start = measured.record().start.value_or(0);
    job.number = measured.record().slurm_number();
    if (!options.is_for_mail) return job;
    job.fit = {SuggestedRequest::of(measured, options.trusts_multi_gpu_peaks)};
    job.diagnosis = diagnosis_tag(measured);
    job.name = measured.record().name;
    job.account = measured.record().account;
    job.memory_bytes = measured.memory_bytes();
    if (const Diagnoses found = diagnose(measured); !found.empty()) job.remedy = found.front().remedy();
    return job;
}

}  // namespace sluice
