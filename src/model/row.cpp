#include "model/row.hpp"

#include <cstring>

namespace sluice {
namespace {

constexpr std::size_t number_bytes = sizeof(std::int64_t);

std::int64_t number_at(const std::string& bytes, std::size_t place) {
    std::int64_t number = 0;
    std::memcpy(&number, bytes.data() + place, number_bytes);
    return number;
}

}  // namespace

void Row::assign(const MeasuredJob& job, std::span<const Col> columns) {
    bytes_.clear();
    places_ = {};
    for (const Col column : columns) {
        const auto [number, text] = spec_of(column).value_of(job);
        if (!number && text.empty()) continue;
        const std::int64_t head = number.value_or(std::ssize(text));
        bytes_.push_back(static_cast<char>(column.index));
        places_[column.index] = static_cast<std::uint32_t>(bytes_.size());
        bytes_.append(reinterpret_cast<const char*>(&head), number_bytes).append(text);
    }
}

void Row::assign(std::string_view bytes) {
    bytes_.assign(bytes);
    index();
}

void Row::replace_text(Col column, std::string_view text) {
    if (places_[column.index] == 0 || this->text(column) == text) return;
    const std::int64_t size = std::ssize(text);
    bytes_.replace(places_[column.index] + number_bytes, this->text(column).size(), text);
    std::memcpy(&bytes_[places_[column.index]], &size, number_bytes);
    index();
}

void Row::index() {
    places_ = {};
    for (std::size_t place = 1; place + number_bytes <= bytes_.size();) {
        const Col column{static_cast<std::uint8_t>(bytes_[place - 1])};
        places_.at(column.index) = static_cast<std::uint32_t>(place);
        place +=
            number_bytes + 1 + (spec_of(column).is_text() ? static_cast<std::size_t>(number_at(bytes_, place)) : 0);
    }
}

Maybe Row::operator[](Col column) const {
    return places_[column.index] == 0 ? Maybe{} : Maybe{number_at(bytes_, places_[column.index])};
}

std::string_view Row::text(Col column) const {
    const Maybe size = (*this)[column];
    if (!size) return {};
    return std::string_view{bytes_}.substr(places_[column.index] + number_bytes, static_cast<std::size_t>(*size));
}

std::string_view Row::word(Col column) const {
    if (spec_of(column).type == ColumnSpec::Type::reason) return text_of(reason(column)).word;
    if (spec_of(column).type != ColumnSpec::Type::source) return text(column);
    const std::optional<Source> from = source(column);
    return from ? name_of(*from) : "";
}

std::optional<Source> Row::source(Col column) const {
    const Maybe number = (*this)[column];
    return number ? std::optional{static_cast<Source>(*number)} : std::nullopt;
}

}  // namespace sluice
