#include "config/config_file.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <list>
#include <set>

#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/utf16.hpp"
#include "config/option_value.hpp"
#include "config/yaml_text.hpp"

namespace sluice {
namespace {

constexpr std::uint64_t max_config_bytes = std::uint64_t{4} << 20;
constexpr int max_merges = 64;

struct Entry {
    std::string key;
    int line;
    YAML::Node value;
};

// A list, because assigning to a YAML::Node, as a vector would, changes the document.
using Entries = std::list<Entry>;

class Flattener {
public:
    explicit Flattener(const std::string& path) : path_{path} {}

    Entries of(const YAML::Node& map) {
        add(map);
        return std::move(entries_);
    }

private:
    void add(const YAML::Node& map) {
        if (!map.IsMap() || ++merges_ > max_merges) {
            fail_usage("{}, line {}: << must name maps, and at most {}", path_, map.Mark().line + 1, max_merges);
        }
        // What is merged in gives way to the map's own keys, and to what stands earlier in a list of merges.
        for (const auto& pair : map) {
            if (pair.first.Scalar() != "<<") continue;
            if (!pair.second.IsSequence()) add(pair.second);
            for (std::size_t i = pair.second.IsSequence() ? pair.second.size() : 0; i > 0; --i) add(pair.second[i - 1]);
        }
        for (const auto& pair : map) {
            const std::string key = pair.first.Scalar();
            if (key == "<<") continue;
            const auto [place, is_new] = places_.try_emplace(key, entries_.end());
            const auto before = is_new ? entries_.end() : entries_.erase(place->second);
            place->second = entries_.insert(before, Entry{key, pair.first.Mark().line + 1, pair.second});
        }
    }

    const std::string& path_;
    int merges_ = 0;
    Entries entries_;
    std::map<std::string, Entries::iterator> places_;
};

// Reads one key's value as its option asks.
class ValueReader {
public:
    ValueReader(const std::string& path, const Section& section, const Entry& entry)
        : path_{path}, section_{section}, entry_{entry} {}

    std::vector<std::string> read(const Option& option) const {
        const YAML::Node& node = entry_.value;
        if (option.type == Option::Type::list) return read_list(node);
        if (option.type == Option::Type::texts) return read_texts(node);
        if (option.type == Option::Type::map) return read_map(node);
        // The JDS manual writes some single values as lists.
        return {checked_value(option, scalar(node.IsSequence() && node.size() == 1 ? node[0] : node), place())};
    }

    std::string place() const {
        return fmt::format("{}, line {}: {}{}", path_, entry_.line,
                           section_.name().empty() ? "" : section_.name() + ": ", entry_.key);
    }

private:
    std::string scalar(const YAML::Node& node) const {
        if (node.IsNull()) fail_usage("{} lacks a value; give it one, or remove the line", place());
        if (!node.IsScalar()) fail_usage("{} has a list or a map where a single value belongs", place());
        return node.Scalar();
    }

    std::vector<std::string> read_list(const YAML::Node& node) const {
        std::vector<std::string> items;
        if (!node.IsSequence()) add_list_items(scalar(node), place(), items);
        for (std::size_t i = 0; node.IsSequence() && i < node.size(); ++i)
            add_list_items(scalar(node[i]), place(), items);
        return items;
    }

    std::vector<std::string> read_texts(const YAML::Node& node) const {
        if (!node.IsSequence()) return {scalar(node)};
        if (node.size() == 0) fail_usage("{} lacks a value; give it one, or remove the line", place());
        std::vector<std::string> items(node.size());
        for (std::size_t i = 0; i < node.size(); ++i) items[i] = scalar(node[i]);
        return items;
    }

    std::vector<std::string> read_map(const YAML::Node& node) const {
        if (!node.IsMap()) fail_usage("{} must be a map, with one indented \"name: value\" to a line", place());
        std::vector<std::string> items;
        for (const Entry& pair : Flattener{path_}.of(node)) {
            if (pair.value.IsNull()) {
                fail_usage("{}: {} lacks a value; write \"name: value\", and decimals with a point, not a comma",
                           place(), excerpt(pair.key));
            }
            items.insert(items.end(), {pair.key, scalar(pair.value)});
        }
        return items;
    }

    const std::string& path_;
    const Section& section_;
    const Entry& entry_;
};

bool is_section(const Entry& entry, std::span<const std::string> stems) {
    return std::any_of(stems.begin(), stems.end(), [&](const std::string& stem) { return contains(entry.key, stem); });
}

bool is_option(const Entry& entry, const Option& option) {
    return entry.key == option.key || (entry.key == option.alias && !option.alias.empty());
}

void apply(const std::string& path, const Entries& entries, std::span<const Option> options,
           std::vector<std::string> known, Section& section, std::vector<std::string>& warnings) {
    for (const Option& option : options) known.emplace_back(option.key);
    std::set<std::string_view> given;
    for (const Entry& entry : entries) {
        const ValueReader reader{path, section, entry};
        const auto option = std::ranges::find_if(options, [&](const Option& each) { return is_option(entry, each); });
        if (option == options.end()) {
            warnings.push_back(
                fmt::format("{} is unknown and is ignored{}", reader.place(), suggestion(entry.key, known)));
            continue;
        }
        // An empty text or list is as good as none. An empty threshold would silently switch a test off.
        const bool may_be_empty = option->type == Option::Type::text || option->type == Option::Type::list ||
                                  option->type == Option::Type::map;
        if (entry.value.IsNull() && may_be_empty) continue;
        if (entry.key != option->key && option->type != Option::Type::list && option->type != Option::Type::texts) {
            warnings.push_back(fmt::format("{} is taken as {}", reader.place(), option->key));
        }
        std::vector<std::string> items = reader.read(*option);
        if (!given.insert(option->key).second) {
            if (option->type != Option::Type::list && entry.key != option->key) continue;
            const auto earlier = option->type == Option::Type::list ? section.list(option->key) : decltype(items){};
            items.insert(items.begin(), earlier.begin(), earlier.end());
        }
        section.set(option->key, {std::move(items), entry.line});
    }
}

bool merges_in(const YAML::Node& map, const YAML::Node& other) {
    if (!map.IsMap()) return false;
    for (const auto& pair : map) {
        if (pair.first.Scalar() != "<<") continue;
        if (pair.second.is(other)) return true;
        for (std::size_t i = 0; pair.second.IsSequence() && i < pair.second.size(); ++i) {
            if (pair.second[i].is(other)) return true;
        }
    }
    return false;
}

// A section's own key counts instead of the default. Exclusions add up, so that one more never undoes the others.
void add_defaults(const std::string& path, const Entries& defaults, std::span<const Option> options, const Entries& own,
                  Section& section, std::vector<std::string>& warnings) {
    for (const Option& option : options) {
        const auto is_it = [&](const Entry& entry) { return is_option(entry, option); };
        const bool is_own = std::ranges::any_of(own, is_it);
        if (is_own && !option.key.starts_with("excluded_")) continue;
        Entries given = defaults;
        given.remove_if(std::not_fn(is_it));
        if (given.empty()) continue;
        std::vector<std::string> items = section.list(option.key);
        apply(path, given, options, {}, section, warnings);
        if (!is_own || given.back().value.IsNull()) continue;
        std::ranges::copy(section.list(option.key), std::back_inserter(items));
        section.set(option.key, {std::move(items), given.back().line});
    }
}

}  // namespace

struct ConfigFile::Document {
    Entries entries;
    Entries defaults;
    std::map<std::string, const Entry*> by_key;
};

ConfigFile::ConfigFile(const std::string& path) : path_{path}, document_{std::make_unique<Document>()} {
    std::string text;
    try {
        text = plain_yaml(as_utf8(read_file(path, max_config_bytes), path));
        require_text(path, text);
        require_one_document(path, text);
        const YAML::Node root = YAML::Load(text);
        if (root.IsNull()) return;
        if (!root.IsMap())
            fail_usage("{}, line {}: expected lines of \"key: value\", with a blank after the colon", path,
                       root.Mark().line + 1);
        document_->entries = Flattener{path_}.of(root);
        for (const Entry& entry : document_->entries) document_->by_key[entry.key] = &entry;
        read_defaults();
    } catch (const YAML::Exception& error) {
        const YamlFault fault = find_yaml_fault(text, error.mark.line + 1);
        const bool lacks_anchor = error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR);
        fail_usage("{}, line {}: not valid YAML ({}); {}", path, lacks_anchor ? error.mark.line + 1 : fault.line,
                   printable(error.msg),
                   lacks_anchor ? "put quotes around a value that starts with *, or define its anchor above with &"
                                : fault.advice);
    } catch (const Error& error) {
        throw Error{ExitStatus::usage, error.what()};
    }
}

ConfigFile::~ConfigFile() = default;

void ConfigFile::read_defaults() {
    const auto found = document_->by_key.find("defaults");
    if (found == document_->by_key.end() || found->second->value.IsNull()) return;
    const Entry& defaults = *found->second;
    if (!defaults.value.IsMap())
        fail_usage("{}, line {}: defaults must have its keys indented below it", path_, defaults.line);
    // Job Defense Shield knows no such key, so there it is a mere anchor, for only the sections that name it.
    const auto names_it = [&](const Entry& entry) { return merges_in(entry.value, defaults.value); };
    if (std::ranges::none_of(document_->entries, names_it)) document_->defaults = Flattener{path_}.of(defaults.value);
}

void ConfigFile::check_defaults(std::span<const Option> options) {
    Entries unknown = document_->defaults;
    unknown.remove_if([&](const Entry& entry) {
        return std::ranges::any_of(options, [&](const Option& option) { return is_option(entry, option); });
    });
    Section section{path_, 0, "defaults", {}};
    apply(path_, unknown, options, {}, section, warnings_);
}

Section ConfigFile::top_level(std::span<const Option> options, const std::vector<std::string>& section_stems) {
    Entries entries = document_->entries;
    entries.remove_if([&](const Entry& entry) { return entry.key == "defaults" || is_section(entry, section_stems); });
    Section section{path_, 0, "", options};
    apply(path_, entries, options, section_stems, section, warnings_);
    return section;
}

std::vector<std::string> ConfigFile::section_names(std::span<const std::string> stems) const {
    std::vector<std::string> names;
    for (const Entry& entry : document_->entries) {
        if (is_section(entry, stems)) names.push_back(entry.key);
    }
    return names;
}

std::vector<std::string> ConfigFile::top_level_keys() const {
    std::vector<std::string> keys;
    for (const Entry& entry : document_->entries) keys.push_back(entry.key);
    return keys;
}

Section ConfigFile::section(const std::string& name, std::span<const Option> options) {
    const Entry& entry = *document_->by_key.at(name);
    Section section{path_, entry.line, entry.key, options};
    if (!entry.value.IsMap() && (!entry.value.IsNull() || document_->defaults.empty()))
        fail_usage("{} must be a section, with its keys indented below it", section.place());
    const bool takes_all_from_defaults = entry.value.IsNull();
    const Entries own = takes_all_from_defaults ? Entries{} : Flattener{path_}.of(entry.value);
    apply(path_, own, options, {}, section, warnings_);
    add_defaults(path_, document_->defaults, options, own, section, warnings_);
    return section;
}

std::vector<Section> ConfigFile::sections(std::span<const std::string> stems, std::span<const Option> options) {
    std::vector<Section> result;
    for (const std::string& name : section_names(stems)) result.push_back(section(name, options));
    return result;
}

}  // namespace sluice
