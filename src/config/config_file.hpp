// The YAML configuration, read as Job Defense Shield reads it: YAML 1.1, merge keys, and of two equal keys the later.
// A bad value is an Error with file, line and key. An unknown key is only a warning, since JDS ignores it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/section.hpp"

namespace sluice {

class ConfigFile {
public:
    explicit ConfigFile(const std::string& path);
    ~ConfigFile();

    // The top level. Keys that contain one of `section_stems` are sections, and are not looked into.
    Section top_level(std::span<const Option> options, const std::vector<std::string>& section_stems);

    // In file order, the sections whose key contains one of `stems`.
    std::vector<Section> sections(std::span<const std::string> stems, std::span<const Option> options);

    // The same one at a time, for going on after a fault.
    std::vector<std::string> section_names(std::span<const std::string> stems) const;
    Section section(const std::string& name, std::span<const Option> options);

    // Every section takes from `defaults` the keys that it knows. This warns of those that are not among `options`.
    void check_defaults(std::span<const Option> options);

    std::vector<std::string> top_level_keys() const;

    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    struct Document;

    void read_defaults();

    std::string path_;
    std::unique_ptr<Document> document_;
    std::vector<std::string> warnings_;
};

}  // namespace sluice
