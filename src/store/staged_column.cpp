#include "store/staged_column.hpp"

#include <algorithm>

namespace sluice {

void StagedColumn::add_wide(std::int64_t value) {
    if (wide_.empty()) {
        wide_.assign(narrow_.begin(), narrow_.end());
        narrow_ = std::vector<std::int32_t>{};
    }
    wide_.push_back(value);
}

std::string_view StagedColumn::text_of(std::size_t code) const {
    const std::size_t end = code + 1 < text_starts_.size() ? text_starts_[code + 1] : texts_.size();
    return std::string_view{texts_}.substr(text_starts_[code], end - text_starts_[code]);
}

void StagedColumn::add_text(std::string_view text) {
    if (!narrow_.empty() && text_of(static_cast<std::size_t>(narrow_.back())) == text)
        return add(std::int64_t{narrow_.back()});
    const std::int64_t fresh = std::ssize(text_starts_);
    // A column such as the job's id, in which hardly any text repeats, is not worth looking up.
    if (fresh < 4096 || 2 * text_starts_.size() < size()) {
        const auto [entry, is_new] = codes_.try_emplace(absl::string_view{text.data(), text.size()}, fresh);
        if (!is_new) return add(entry->second);
    }
    text_starts_.push_back(texts_.size());
    texts_.append(text);
    add(fresh);
}

void StagedColumn::gather(std::span<const std::uint32_t> rows, std::vector<std::int64_t>& values) const {
    values.resize(rows.size());
    std::transform(rows.begin(), rows.end(), values.begin(), [&](std::uint32_t row) { return (*this)[row]; });
}

std::string StagedColumn::renumber_texts(std::span<std::int64_t> values) const {
    std::string texts;
    std::vector<std::int64_t> numbers(text_starts_.size(), unknown_value);
    std::int64_t count = 0;
    for (std::int64_t& value : values) {
        const auto code = static_cast<std::size_t>(value);
        if (numbers[code] == unknown_value) {
            numbers[code] = count++;
            const std::string_view text = text_of(code);
            texts.append(text);
            std::replace(texts.end() - std::ssize(text), texts.end(), '\0', '?');
            texts.push_back('\0');
        }
        value = numbers[code];
    }
    return texts;
}

void StagedColumn::clear() {
    narrow_.clear();
    wide_.clear();
    texts_.clear();
    text_starts_.clear();
    codes_.clear();
}

}  // namespace sluice
