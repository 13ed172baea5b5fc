// Sorts any number of records in bounded memory, through sorted runs in a temporary file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace sluice {

class ExternalSort {
public:
    explicit ExternalSort(std::size_t run_bytes = std::size_t{16} << 20) : run_bytes_{run_bytes} {}

    void add(std::string_view record);

    // Visits all records in byte order. It can be called again.
    void for_each(const std::function<void(std::string_view)>& visit);

private:
    std::vector<std::string_view> sorted_pending() const;
    void spill();

    std::size_t run_bytes_;
    std::string pending_;  // like a run: each record after its 4-byte length
    std::optional<File> file_;
    std::vector<std::uint64_t> run_ends_;
};

}  // namespace sluice
