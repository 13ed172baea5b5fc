// Makes jobs of records that a reader has cut into sacct's cells: each allocation, and then its steps.
#pragma once

#include <string>
#include <string_view>

#include "accounting/record_parser.hpp"
#include "accounting/scan.hpp"

namespace sluice {

class JobAssembler {
public:
    JobAssembler(const ScanSource& source, TakeJob take);

    // False if the record was rejected. The cells need not outlast the call.
    bool add(const Cells& cells, std::uint64_t offset);

    // For a record that could not be cut. If `id_text` may begin a step of the open job, that job's steps are short.
    void reject(std::uint64_t offset, std::string_view reason, std::string_view id_text = {});
    void note_incomplete(std::uint64_t offset, std::string_view reason);
    // The figures that the open job has from its steps become unknown.
    void lose_step() { job_.accounted.step_lost = true; }

    Field id_field() const { return id_field_; }
    ScanResult finish();

private:
    void finish_job();

    const std::string& file_;
    TakeJob take_;
    RecordParser parser_;
    Field id_field_;
    bool may_be_from_spreadsheet_;
    ScanResult result_;
    bool has_job_ = false;
    Job job_;
    std::string job_text_;
};

}  // namespace sluice
