// Small numbers for the names in one column, so that nothing else has to hash or compare the names themselves.
// They count up in the order of first sight, and so mean nothing on another rank. The empty name is 0.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>

namespace sluice {

class Dictionary {
public:
    Dictionary();
    Dictionary(Dictionary&& other) noexcept;
    ~Dictionary();

    void encode(std::span<const std::string_view> names, std::int64_t* codes);
    std::int64_t code_of(std::string_view name);

    // From now on, `old_name` gets the code that `name` has now.
    void rename(std::string_view old_name, std::int64_t code);

    std::size_t size() const { return names_.size(); }
    const std::string& operator[](std::int64_t code) const { return names_[static_cast<std::size_t>(code)]; }

private:
    struct Table;

    std::unique_ptr<Table> table_;
    std::deque<std::string> names_;
};

}  // namespace sluice
