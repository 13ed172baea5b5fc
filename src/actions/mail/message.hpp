// An email, and the templates that it is made from.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "config/section.hpp"

namespace sluice {

// The same content twice. The HTML is what goes inside a <pre>.
struct Body {
    std::string text;
    std::string html;

    static Body of_text(std::string_view text);
    // With a paragraph of plain text above it.
    Body after_note(std::string_view note) const;
};

struct Message {
    std::string to;
    std::string subject;
    Body body;
};

class Template {
public:
    // The file that the section's `key` names, under `email-files-path` or else beside the configuration.
    Template(const Section& site, const Section& section, std::string_view key);
    explicit Template(std::string text) : path_{"the built-in wording"}, text_{std::move(text)} {}

    // Values are escaped in the HTML. The template is not, since sites put links in it.
    // Tags in capitals that have no value stay as they are, and are added to `unfilled`.
    Body fill(const std::map<std::string, std::string>& tags, std::set<std::string>& unfilled) const;

    const std::string& path() const { return path_; }

private:
    std::string path_;
    std::string text_;
};

// The address in "a@b.org" or "Name <a@b.org>"; empty if it is not one address that is safe in a header.
std::string_view bare_address(std::string_view mailbox);

}  // namespace sluice
