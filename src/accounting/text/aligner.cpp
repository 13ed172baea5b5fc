#include "accounting/text/aligner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "accounting/saved_count.hpp"
#include "base/csv.hpp"
#include "base/date_order.hpp"
#include "base/text.hpp"
#include "model/host_list.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

bool is_time(std::string_view text) {
    if (std::string_view rest = text; take_year_last_date(rest))
        return rest.find_first_not_of("0123456789:.+-TZAPM ") == rest.npos;
    if (!is_digit(text[0])) return equal_ignoring_case(text, "Unknown") || equal_ignoring_case(text, "None");
    const bool is_date = text.size() > 4 && !is_digit(text[4]);
    return text.size() >= (is_date ? 16U : 9U) && text.size() <= 35 && is_digit(text[3]) &&
           (is_digit(text.back()) || text.back() == 'Z') && text.find_first_not_of("0123456789-/:.+TZ ") == text.npos;
}

bool is_limit_word(std::string_view text) {
    return equal_ignoring_case(text, "UNLIMITED") || equal_ignoring_case(text, "Partition_Limit") || text == "INVALID";
}

bool has_form(Content content, std::string_view text, std::string_view delimiter) {
    if (text.empty()) return content != Content::job_id;
    switch (content) {
        case Content::job_id: return parse_job_id(text).has_value();
        case Content::count: return parse_count(text) || parse_saved_count(text, delimiter);
        case Content::time: return is_time(text);
        case Content::duration: return parse_duration_ms(text).has_value();
        case Content::limit:
            return has_form(Content::count, text, delimiter) || parse_duration_ms(text) || is_limit_word(text);
        case Content::size:
            return is_digit(text[0]) && lower(text).find_first_not_of("0123456789.kmgtpnc?") == text.npos;
        case Content::state: return parse_state(text).has_value();
        case Content::exit_code: return parse_digits(take_until(text, ':')) && parse_digits(text);
        case Content::tres: return is_tres_list(text);
        case Content::hosts: return equal_ignoring_case(text, "None assigned") || count_hosts(text);
        case Content::word: return !contains(text, "\n");
        case Content::words: return !contains(text, "\n") && text.front() != ',' && text.back() != ',';
        case Content::text: return true;
        case Content::nothing: return false;
    }
    return false;
}

bool is_formed(Content content) {
    return content < Content::hosts;
}

}  // namespace

Aligner::Aligner(const Layout& layout)
    : specs_{layout.specs()},
      delimiter_{layout.delimiter},
      is_padded_{layout.is_padded()},
      has_header_{!layout.header.empty()} {
    const auto column_of = [&](Field field) {
        const auto is_it = [&](const FieldSpec& spec) { return spec.field == field; };
        return static_cast<std::size_t>(std::find_if(specs_.begin(), specs_.end(), is_it) - specs_.begin());
    };
    id_column_ = column_of(layout.fields().has(Field::job_id) ? Field::job_id : Field::job_id_raw);
    node_count_column_ = column_of(Field::nnodes);
    for (const FieldSpec& spec : specs_) {
        can_end_early_ =
            spec.content == Content::text ? &spec != &specs_.back() : can_end_early_ && !is_formed(spec.content);
        const bool is_long =
            spec.content == Content::text || spec.content == Content::hosts || spec.content == Content::job_id;
        most_pieces_.push_back(!can_hold(spec.content, delimiter_) ? 1 : is_long ? max_inner_delimiters + 1 : 64);
    }
    starts_.resize(specs_.size() + 1);
}

void Aligner::cut(std::string_view record) {
    split(record, delimiter_, pieces_);
    if (pieces_.size() > specs_.size() + max_inner_delimiters) pieces_.resize(specs_.size() + max_inner_delimiters + 1);
}

std::string_view Aligner::joined(std::size_t piece, std::size_t end) const {
    return {pieces_[piece].begin(), pieces_[end - 1].end()};
}

bool Aligner::accepts(std::size_t column, std::size_t piece, std::size_t end) const {
    const Content content = specs_[column].content;
    if (content == Content::text) return true;
    const std::string_view text = bare(joined(piece, end));
    if ((text.empty() && end > piece + 1) || !has_form(content, text, delimiter_)) return false;
    // "gpu01,node01" or "gpu01" and then a name? The number of nodes tells.
    if (content != Content::hosts || delimiter_ != "," || node_count_column_ >= column) return true;
    const Maybe nodes = parse_digits(bare(cell(node_count_column_)));
    return !nodes || !count_hosts(text) || count_hosts(text) == nodes;
}

bool Aligner::place(std::size_t column, std::size_t piece) {
    starts_[column] = piece;
    if (goal_ == Goal::through_id && column > id_column_) return piece < pieces_.size() || column == specs_.size();
    if (column == specs_.size()) return goal_ == Goal::whole && piece == pieces_.size();
    if (piece == pieces_.size() || dead_[column * pieces_.size() + piece]) return false;

    std::size_t last_end = std::min(pieces_.size(), piece + most_pieces_[column]);
    if (specs_[column].content == Content::text) {
        const auto is_evidence = [&](std::size_t i) { return is_formed(specs_[i].content) && !bare(cell(i)).empty(); };
        for (std::size_t earlier = 0; goal_ == Goal::into_text && earlier < column; ++earlier) {
            if (is_evidence(earlier) && column + 1 < specs_.size()) return true;
        }
        // Free text takes anything, so an end that failed from one start fails from all. That keeps this linear.
        last_end = std::min(last_end, tried_after_[column]);
        tried_after_[column] = std::min(tried_after_[column], piece);
    }
    for (std::size_t step = 0; piece + step < last_end; ++step) {
        const std::size_t end = greedy_ ? last_end - step : piece + 1 + step;
        if (accepts(column, piece, end) && place(column + 1, end)) return true;
    }
    dead_[column * pieces_.size() + piece] = true;
    return false;
}

bool Aligner::search(Goal goal, bool greedy) {
    if (goal != Goal::through_id && pieces_.size() > specs_.size() + max_inner_delimiters) return false;
    goal_ = goal;
    greedy_ = greedy;
    dead_.assign(specs_.size() * pieces_.size(), false);
    tried_after_.assign(specs_.size(), pieces_.size());
    return place(0, 0);
}

bool Aligner::align_quoted(std::string_view record, Cells& cells) {
    if (!contains(record, "\"") || split_quoted(record, delimiter_, unquoted_) != Quoting::closed ||
        unquoted_.size() != specs_.size()) {
        return false;
    }
    for (std::size_t column = 0; column < specs_.size(); ++column) cells[specs_[column].field] = unquoted_[column];
    return true;
}

Aligner::Match Aligner::align(std::string_view record, Cells& cells) {
    if (align_quoted(record, cells)) return Match::whole;
    cut(record);
    if (pieces_.size() < specs_.size()) return Match::none;
    const bool plain = pieces_.size() == specs_.size() && !contains(record, "\n");
    if (!plain && !search(Goal::whole, false)) return Match::none;
    for (std::size_t column = 0; column < specs_.size(); ++column) {
        const std::string_view text = plain ? pieces_[column] : cell(column);
        cells[specs_[column].field] = specs_[column].field == Field::job_name && !is_padded_ ? text : bare(text);
    }
    if (plain) return Match::whole;

    // Where two texts touch, the later one gets the doubtful part. Any other doubt could blame the wrong user.
    search(Goal::whole, true);
    for (std::size_t column = 0; column < specs_.size(); ++column) {
        const FieldSpec& spec = specs_[column];
        if (spec.field != Field::unused && spec.content != Content::text && cells[spec.field] != bare(cell(column))) {
            return Match::ambiguous;
        }
    }
    return Match::whole;
}

std::string_view Aligner::leading_id(std::string_view record) {
    cut(record);
    return search(Goal::through_id, false) ? bare(cell(id_column_)) : std::string_view{};
}

bool Aligner::is_unfinished(std::string_view record) {
    cut(record);
    return search(Goal::into_text, false);
}

bool Aligner::is_surely_whole(std::string_view record) {
    cut(record);
    return !can_end_early_ && search(Goal::whole, false);
}

bool Aligner::fits_exactly(std::string_view record) {
    cut(record);
    for (std::size_t column = 0; pieces_.size() == specs_.size() && column < specs_.size(); ++column) {
        if (!has_form(specs_[column].content, bare(pieces_[column]), delimiter_)) return false;
    }
    return pieces_.size() == specs_.size();
}

bool Aligner::hides_record(std::string_view text) {
    split(text, delimiter_, pieces_);
    if (pieces_.size() < specs_.size()) return false;
    std::size_t evidence = 0;
    for (std::size_t column = 1; column < specs_.size(); ++column) {
        const std::string_view piece = bare(pieces_[column]);
        if (!has_form(specs_[column].content, piece, delimiter_) && !find_field(piece)) return false;
        if (is_formed(specs_[column].content) && !piece.empty()) ++evidence;
    }
    return evidence >= 3;
}

std::string Aligner::misfit(std::string_view record) {
    cut(record);
    if (pieces_.size() > specs_.size() + max_inner_delimiters) {
        return fmt::format("its values hold more than {} delimiters", max_inner_delimiters);
    }
    for (std::size_t column = 0; pieces_.size() == specs_.size() && column < specs_.size(); ++column) {
        if (specs_[column].content != Content::nothing &&
            !has_form(specs_[column].content, bare(pieces_[column]), delimiter_)) {
            return fmt::format("{} cannot be {}", specs_[column].name, excerpt(pieces_[column]));
        }
    }
    const std::size_t trailing = specs_.back().content == Content::nothing ? 1 : 0;
    const std::size_t found = pieces_.size() - (trailing && pieces_.back().empty() ? 1 : 0);
    if (trailing && found + 1 == specs_.size() && !pieces_.back().empty())
        return "the record lacks its last delimiter, so it may be cut off, in " + excerpt(record);
    return fmt::format("{} where {} for {}, in {}", count_of(static_cast<std::int64_t>(found), "field"),
                       has_header_ ? "the columns ask" : "--fields asks", specs_.size() - trailing, excerpt(record));
}

}  // namespace sluice
