// What the two overviews of hours share: sums by cluster, partition, account and user, and tables of shares.
#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include "alerts/kind.hpp"

namespace sluice {

// The usage under one key, such as a cluster and a partition.
struct Usage {
    std::vector<std::string> key;
    std::array<Wide, 2> seconds{};  // of cores and of GPUs
    std::set<std::string_view> users = {};
};

// Coarser tables are added up from the groups.
class UsageReport : public Alert {
public:
    // The last column of `key` is the user.
    UsageReport(const AlertSetup& setup, std::vector<Col> key) : Alert{setup, std::move(key)} {}

protected:
    // By the first `depth` parts of the key. Within all but the last part, the most CPU time comes first.
    std::vector<Usage> roll_up(const GroupList& groups, std::size_t depth) const {
        std::vector<Usage> rows;
        for (const Group& group : groups) {
            std::vector<std::string> parts;
            parts.reserve(depth);
            for (std::size_t i = 0; i < depth; ++i) parts.emplace_back(group.key(i));
            if (rows.empty() || rows.back().key != parts) rows.push_back({parts});
            rows.back().seconds[0] += group[cpu_s_];
            rows.back().seconds[1] += group[gpu_s_];
            rows.back().users.insert(group.key(options().key.size() - 1));
        }
        if (depth == 1) return rows;
        std::stable_sort(rows.begin(), rows.end(), [](const Usage& a, const Usage& b) {
            return same_parent(a, b) ? a.seconds[0] > b.seconds[0] : a.key < b.key;
        });
        return rows;
    }

    static bool same_parent(const Usage& a, const Usage& b) {
        return std::equal(a.key.begin(), a.key.end() - 1, b.key.begin());
    }

    // The key's parts, the users, and for cores and GPUs the hours and their share of those under the same parent.
    static Table share_table(const std::vector<Usage>& rows, const std::vector<std::string>& headers, bool aligned) {
        Table table;
        for (std::size_t i = 0; i + 3 < headers.size(); ++i) table.columns.push_back({lower(headers[i]), headers[i]});
        table.columns.push_back({"users", headers.end()[-3], Column::Kind::integer});
        for (const Usage& row : rows) {
            auto& cells = table.rows.emplace_back();
            for (const std::string& part : row.key) cells.push_back(name_cell(part));
            cells.push_back({std::ssize(row.users)});
        }
        add_shares(table, rows, 0, {"cpu_hours", headers.end()[-2]}, aligned);
        add_shares(table, rows, 1, {"gpu_hours", headers.end()[-1]}, aligned);
        return table;
    }

private:
    static void add_shares(Table& table, const std::vector<Usage>& rows, std::size_t resource, Column column,
                           bool aligned) {
        const auto hours = [&](const Usage& row) { return round_even(ratio(row.seconds[resource], 3600)); };
        std::vector<Maybe> shares;
        for (auto first = rows.begin(); first != rows.end();) {
            const auto last =
                std::find_if(first, rows.end(), [&](const Usage& row) { return !same_parent(row, *first); });
            Wide total = 0;
            std::for_each(first, last, [&](const Usage& row) { total += hours(row); });
            for (; first != last; ++first)
                shares.push_back(total > 0 ? Maybe{round_even(ratio(Wide{100} * hours(*first), total))} : Maybe{});
        }
        const auto bracket = [&](Maybe share) {
            return share ? fmt::format(" ({}%)", *share) : aligned ? " (--)" : "";
        };
        std::size_t width = 0;
        for (const Maybe share : shares) width = std::max(width, bracket(share).size());
        for (std::size_t i = 0; i < rows.size(); ++i) {
            table.rows[i].push_back({hours(rows[i]), fmt::to_string(hours(rows[i])) +
                                                         right_aligned(bracket(shares[i]), aligned ? width : 0)});
            table.rows[i].push_back(shares[i] ? Cell{*shares[i]} : Cell{});
        }
        if (width == 0) column.kind = Column::Kind::integer;
        table.columns.insert(table.columns.end(), {column, {column.key + "_pct", "", Column::Kind::hidden}});
    }

    Sum cpu_s_ = sum(col::cores * counted_s());
    Sum gpu_s_ = sum(col::gpus * counted_s());
};

}  // namespace sluice
