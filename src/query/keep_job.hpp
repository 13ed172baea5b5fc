// Copies a row of a batch for an alert's table or letter.
#pragma once

#include "query/query.hpp"

namespace sluice {

inline constexpr std::array kept_job_columns{
    col::order_epoch, col::cluster, col::job_number, col::job_index, col::job_kind, col::user,     col::partition,
    col::qos,         col::state,   col::nodes,      col::cores,     col::gpus,     col::elapsed_s};

KeptJob keep_job(Batch& batch, RowIndex row, std::int64_t score, const KeptFigures& kept,
                 const Query::Options& options);

}  // namespace sluice
