#include "actions/mail/message.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

void append_escaped(std::string& html, std::string_view text) {
    for (const char c : text) {
        switch (c) {
            case '&': html += "&amp;"; break;
            case '<': html += "&lt;"; break;
            case '>': html += "&gt;"; break;
            case '"': html += "&quot;"; break;
            default: html += c;
        }
    }
}

std::string printable_lines(std::string_view text) {
    std::vector<std::string_view> lines;
    split(text, "\n", lines);
    std::string result;
    for (const std::string_view line : lines) result.append(printable(line)).push_back('\n');
    result.pop_back();
    return result;
}

std::string find_template(const Section& site, const std::string& name) {
    const fs::path folder =
        site.has("email-files-path") ? fs::path{site.text("email-files-path")} : fs::path{site.file()}.parent_path();
    std::error_code ignored;
    // The older JDS manual writes email/NAME, though email-files-path usually ends in email/ already.
    const bool is_doubled = name.starts_with("email/") && !fs::exists(folder / name, ignored) &&
                            fs::exists(folder / name.substr(6), ignored);
    return folder / (is_doubled ? name.substr(6) : name);
}

// At least four capitals, digits or hyphens, which leaves out HTML such as <B> and <PRE>.
bool looks_like_tag(std::string_view name) {
    return name.size() > 3 && name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") == std::string_view::npos;
}

}  // namespace

Body Body::of_text(std::string_view text) {
    Body body{valid_utf8(text), {}};
    append_escaped(body.html, body.text);
    return body;
}

Body Body::after_note(std::string_view note) const {
    const Body top = of_text(fmt::format("{}\n\n", note));
    return {top.text + text, top.html + html};
}

Template::Template(const Section& site, const Section& section, std::string_view key)
    : path_{find_template(site, section.text(key))}, text_{without_bom(read_setting_file(section, key, path_))} {
    std::erase(text_, '\r');
    if (text_.find_first_not_of(" \t\n") == std::string::npos)
        fail_usage("{}: {} is empty; write the letter in it", section.place(key), path_);
    if (const std::string_view valid{text_.data(), utf8_prefix_bytes(text_)}; valid.size() < text_.size()) {
        fail_usage("{}: {}, line {}: this is not UTF-8; save the file as UTF-8", section.place(key), path_,
                   std::ranges::count(valid, '\n') + 1);
    }
}

// In one pass, so that a value which looks like a tag stays text.
Body Template::fill(const std::map<std::string, std::string>& tags, std::set<std::string>& unfilled) const {
    Body body;
    for (std::string_view rest = text_; !rest.empty();) {
        const std::string_view piece = rest.substr(0, rest.find('<', 1));
        const std::size_t close = piece.starts_with('<') ? piece.find('>') : std::string_view::npos;
        const std::string name{close == std::string_view::npos ? "" : piece.substr(1, close - 1)};
        const auto tag = tags.find(name);
        if (tag != tags.end()) {
            const std::string value = printable_lines(tag->second);
            body.text += value;
            append_escaped(body.html, value);
        } else if (looks_like_tag(name)) {
            unfilled.insert(name);
        }
        const std::string_view literal = tag == tags.end() ? piece : piece.substr(close + 1);
        body.text += literal;
        body.html += literal;
        rest.remove_prefix(piece.size());
    }
    return body;
}

std::string_view bare_address(std::string_view mailbox) {
    if (printable(mailbox) != mailbox) return {};
    std::string_view address = trim(mailbox);
    if (address.ends_with('>') && contains(address, "<")) {
        address.remove_suffix(1);
        address.remove_prefix(address.rfind('<') + 1);
    }
    const bool is_one = address.find_first_of(" <>,;\"()\\") == std::string_view::npos &&
                        std::count(address.begin(), address.end(), '@') <= 1;
    return is_one && !address.starts_with('@') && !address.ends_with('@') ? address : std::string_view{};
}

}  // namespace sluice
