#include "config/yaml_text.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// YAML::LoadAll cannot do this: at a stray comma it adds empty documents until memory runs out.
class DocumentCheck final : public YAML::EventHandler {
public:
    explicit DocumentCheck(const std::string& path) : path_{path} {}

    void OnDocumentStart(const YAML::Mark& mark) override {
        if (std::exchange(start_, mark.pos) == mark.pos)
            fail_usage("{}, line {}: not valid YAML (a comma outside a list); remove it", path_, mark.line + 1);
    }
    void OnDocumentEnd() override { is_first_ = false; }
    void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  const std::string& /*value*/) override {
        see(mark);
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                         YAML::EmitterStyle::value /*style*/) override {
        see(mark);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                    YAML::EmitterStyle::value /*style*/) override {
        see(mark);
    }
    void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
    void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
    void OnSequenceEnd() override {}
    void OnMapEnd() override {}

private:
    void see(const YAML::Mark& mark) const {
        if (!is_first_)
            fail_usage("{}, line {}: a second document begins here; remove the --- above it", path_, mark.line + 1);
    }

    const std::string& path_;
    int start_ = -1;
    bool is_first_ = true;
};

void append_plain_line(std::string& text, std::string_view line) {
    constexpr std::string_view no_break_space = "\xC2\xA0";
    if (without_bom(line).starts_with("```")) return;
    for (char quote = 0; !line.empty();) {
        const bool is_blank_space = quote == 0 && line.starts_with(no_break_space);
        if (line[0] == '"' || line[0] == '\'') quote = quote == 0 ? line[0] : quote == line[0] ? '\0' : quote;
        text += is_blank_space ? ' ' : line[0];
        line.remove_prefix(is_blank_space ? no_break_space.size() : 1);
    }
}

// Without its indent, a list's dash and its comment.
std::string_view content_of(std::string_view line) {
    line = trim(line);
    if (line.starts_with("- ")) line = trim(line.substr(2));
    return line.starts_with('#') ? "" : trim(line.substr(0, line.find(" #")));
}

// `below` is the text from the value's start on.
std::string advice_for_value(std::string_view value, std::string_view below) {
    if (value.empty()) return "";
    if (value[0] == '"' || value[0] == '\'') {
        const std::string_view rest = value.substr(1);
        const std::size_t close = rest.rfind(value[0]);
        if (close == std::string_view::npos)
            return contains(below.substr(1, below.find('\n')), value.substr(0, 1))
                       ? ""
                       : fmt::format("close the quote in {}", excerpt(value));
        if (close + 1 < rest.size() && rest[close + 1] != ':')
            return fmt::format("put the whole of {} in one pair of quotes", excerpt(value));
        return value[0] == '"' && contains(value, "\\") ? "put a value with a backslash in single quotes" : "";
    }
    if (value[0] == '[' || value[0] == '{') {
        const char close = value[0] == '[' ? ']' : '}';
        const std::string_view list = below.substr(0, below.find(close));
        const bool is_open = list.size() == below.size() || (close == ']' && contains(list, ": "));
        if (is_open) return fmt::format("close the {} with {}", value[0], close);
        const bool has_sign = value.find_first_of("[{*@", 1) != std::string_view::npos &&
                              value.find_first_of("\"'") == std::string_view::npos;
        return has_sign ? "put quotes around each item that holds [ or {, or starts with * or @" : "";
    }
    if (contains("@%`", value.substr(0, 1)) || (value[0] == '*' && (value.size() == 1 || !is_letter(value[1]))))
        return fmt::format("put quotes around {}, since it starts with {}", excerpt(value), value[0]);
    return contains(value, ": ") ? fmt::format("put quotes around {}, since it holds a colon", excerpt(value)) : "";
}

// Empty if the line looks right. It is a part of `text`.
std::string advice_for_line(std::string_view line, std::string_view text) {
    const std::string_view content = content_of(line);
    if (content.empty() || content == "---") return "";
    if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) return "indent this line with blanks, not a tab";
    const std::size_t colon =
        content.ends_with(':') ? std::min(content.size() - 1, content.find(": ")) : content.find(": ");
    const auto advice_for = [&](std::string_view part) {
        return part.empty() ? "" : advice_for_value(part, {part.data(), text.data() + text.size()});
    };
    if (colon == std::string_view::npos) {
        if (trim(line).starts_with("- ")) return advice_for(content);
        if (content.find_first_of(",]}") != std::string_view::npos && !contains(content, ":")) return "";
        return "write \"key: value\", with a colon and a blank after the key";
    }
    const std::string advice = content[0] == '*' ? advice_for(content.substr(0, colon)) : "";
    return advice.empty() ? advice_for(trim(content.substr(colon + 1))) : advice;
}

}  // namespace

std::string plain_yaml(std::string text) {
    if (!contains(text, "\n")) std::ranges::replace(text, '\r', '\n');
    std::string plain;
    for (std::string_view rest = text; !rest.empty();) {
        append_plain_line(plain, take_until(rest, '\n'));
        plain += '\n';
    }
    // yaml-cpp lets a quote that is never closed take the rest of the file, unless the last line has no line end.
    return plain + '#';
}

void require_one_document(const std::string& path, const std::string& text) {
    std::istringstream stream{text};
    YAML::Parser parser{stream};
    DocumentCheck check{path};
    while (parser.HandleNextDocument(check)) {
    }
}

YamlFault find_yaml_fault(std::string_view text, int stopped_line) {
    constexpr int most_lines_above = 3;
    std::vector<std::string_view> lines;
    for (std::string_view rest = without_bom(text); !rest.empty() && std::ssize(lines) < stopped_line;)
        lines.push_back(take_line(rest));
    // An open quote or bracket may be noticed any number of lines later.
    for (int seen = 0; !lines.empty(); lines.pop_back()) {
        const std::string advice = advice_for_line(lines.back(), text);
        if (!advice.empty() && (seen <= most_lines_above || advice.starts_with("close")))
            return {static_cast<int>(lines.size()), advice};
        seen += content_of(lines.back()).empty() ? 0 : 1;
    }
    return {stopped_line, "indent this line as far as the other keys of its section"};
}

}  // namespace sluice
