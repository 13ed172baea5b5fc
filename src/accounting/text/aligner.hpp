// Fits a record to its columns when counting delimiters is not enough. Slurm escapes nothing, so a job name or a
// comment can hold the delimiter or a line break, and so can a TRES list if the delimiter is a comma. The columns
// whose content has a form show where the others begin and end. Where they do not, the record is ambiguous.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "accounting/fields.hpp"
#include "accounting/layout.hpp"

namespace sluice {

// The most delimiters that a record may hold inside its values.
constexpr std::size_t max_inner_delimiters = 2000;

class Aligner {
public:
    enum class Match { whole, ambiguous, none };

    explicit Aligner(const Layout& layout);

    // Fills `cells` if the fit is whole. They last until the next call.
    Match align(std::string_view record, Cells& cells);

    // The job id of a record that fits as far as that column; otherwise empty.
    std::string_view leading_id(std::string_view record);

    // True if the record breaks off inside free text, so that the next line may go on with it.
    bool is_unfinished(std::string_view record);

    // True if `text` ends with a record of its own, as when a file without a last newline is joined to another.
    bool hides_record(std::string_view text);

    // True if each column has one value, of its form.
    bool fits_exactly(std::string_view record);

    // Why a record does not fit.
    std::string misfit(std::string_view record);

    // True if the record ends in values that have their form, which the first line of some text would not.
    bool is_surely_whole(std::string_view record);

    Field id_field() const { return specs_[id_column_].field; }

private:
    enum class Goal { whole, through_id, into_text };

    bool align_quoted(std::string_view record, Cells& cells);
    bool search(Goal goal, bool greedy);
    bool place(std::size_t column, std::size_t piece);
    bool accepts(std::size_t column, std::size_t piece, std::size_t end) const;
    std::string_view joined(std::size_t piece, std::size_t end) const;
    std::string_view cell(std::size_t column) const { return joined(starts_[column], starts_[column + 1]); }
    void cut(std::string_view record);

    std::vector<FieldSpec> specs_;
    std::string delimiter_;
    bool is_padded_;
    bool has_header_;
    std::vector<std::size_t> most_pieces_;  // by column
    std::size_t id_column_ = 0;
    std::size_t node_count_column_;
    bool can_end_early_ = false;  // free text is followed only by columns without a form

    Goal goal_ = Goal::whole;
    bool greedy_ = false;
    std::vector<std::string_view> pieces_;
    std::vector<std::size_t> starts_;       // each column's first piece
    std::vector<bool> dead_;                // by column and piece: known to lead nowhere
    std::vector<std::size_t> tried_after_;  // by text column: every end past this piece has been tried
    std::vector<std::string> unquoted_;
};

}  // namespace sluice
