// Values as the bytes that cross ranks: little-endian, fixed width, and the same on x86-64 and aarch64.
// A type takes part by having cereal's `serialize`. Reading checks every length against the bytes that are left.
#pragma once

#include <bit>
#include <cereal/cereal.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.hpp"

namespace sluice {

static_assert(std::endian::native == std::endian::little && sizeof(long) == 8);

class WireWriter : public cereal::OutputArchive<WireWriter, cereal::AllowEmptyClassElision> {
public:
    explicit WireWriter(std::string& bytes) : OutputArchive{this}, bytes_{bytes} {}

    void write(const void* data, std::size_t size) { bytes_.append(static_cast<const char*>(data), size); }

private:
    std::string& bytes_;
};

class WireReader : public cereal::InputArchive<WireReader, cereal::AllowEmptyClassElision> {
public:
    // A string_view that is read points into `bytes`.
    explicit WireReader(std::string_view bytes) : InputArchive{this}, rest_{bytes} {}

    void require(std::uint64_t size) const {
        if (size > rest_.size()) fail("a message between ranks is damaged; are all binaries from one release?");
    }

    std::string_view take(std::size_t size) {
        require(size);
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    void read(void* data, std::size_t size) {
        if (size > 0) std::memcpy(data, take(size).data(), size);
    }

    bool at_end() const { return rest_.empty(); }

private:
    std::string_view rest_;
};

// Not long double, whose layout differs between processors.
template <class T>
concept WireNumber = std::is_integral_v<T> || std::is_same_v<T, double>;

template <WireNumber T>
void save(WireWriter& archive, const T& value) {
    archive.write(&value, sizeof value);
}

template <WireNumber T>
void load(WireReader& archive, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
        value = archive.take(1)[0] != 0;
    } else {
        archive.read(&value, sizeof value);
    }
}

template <class T>
void save(WireWriter& archive, const cereal::BinaryData<T>& data) {
    archive.write(data.data, data.size);
}

template <class T>
void load(WireReader& archive, cereal::BinaryData<T>& data) {
    archive.read(data.data, data.size);
}

template <class T>
void save(WireWriter& archive, const cereal::SizeTag<T>& tag) {
    archive(static_cast<std::uint32_t>(tag.size));
}

template <class T>
void load(WireReader& archive, cereal::SizeTag<T>& tag) {
    std::uint32_t size = 0;
    archive(size);
    archive.require(size);
    tag.size = size;
}

inline void save(WireWriter& archive, const std::string_view& text) {
    archive(static_cast<std::uint32_t>(text.size()));
    archive.write(text.data(), text.size());
}

inline void load(WireReader& archive, std::string_view& text) {
    std::uint32_t size = 0;
    archive(size);
    text = archive.take(size);
}

template <class Archive, class T>
requires std::is_same_v<Archive, WireWriter> || std::is_same_v<Archive, WireReader>
void serialize(Archive& archive, cereal::NameValuePair<T>& pair) {
    archive(pair.value);
}

template <class T>
std::string to_bytes(const T& value) {
    std::string bytes;
    WireWriter{bytes}(value);
    return bytes;
}

template <class T>
T from_bytes(std::string_view bytes) {
    T value;
    WireReader reader{bytes};
    reader(value);
    if (!reader.at_end()) reader.require(bytes.size() + 1);
    return value;
}

}  // namespace sluice

CEREAL_SETUP_ARCHIVE_TRAITS(sluice::WireReader, sluice::WireWriter)
