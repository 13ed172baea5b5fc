// The table of `sluice top`: its columns, its order and its notes.
#pragma once

#include <string>
#include <vector>

#include "alerts/commands/top_question.hpp"
#include "alerts/commands/usage.hpp"
#include "model/table.hpp"

namespace sluice {

std::vector<Column> top_columns(const TopQuestion& question, const std::string& currency);

// The column that a terminal shows as bars: the first figure that the rows are sorted by and whose total is not 0.
std::string top_bar_key(const TopQuestion& question, const Table& table);

// Equal rows keep their order, and unknown values come last.
void sort_top_rows(const TopQuestion& question, bool is_reversed, std::vector<std::vector<Cell>>& rows);

// What the figures leave out, and what the missing ones would need.
void add_top_notes(const TopQuestion& question, const JobUsage& total, const Rates& rates, bool has_prices,
                   std::vector<std::string>& notes);

}  // namespace sluice
