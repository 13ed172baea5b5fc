#include "actions/mail/mail_header.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "actions/mail/message.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// 39 bytes make a word of 64 characters, which leaves room for "Reply-To: ".
constexpr std::size_t max_word_bytes = 39;

// Within the 998 characters of a line, even if every one is escaped.
bool is_plain(std::string_view text, std::size_t max_size) {
    return text.size() <= max_size &&
           std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

// A word never ends inside a character.
std::string encoded_words(std::string_view text) {
    std::vector<std::string> words;
    while (!text.empty()) {
        std::size_t size = std::min(text.size(), max_word_bytes);
        while (size > max_word_bytes - 3 && size < text.size() &&
               (static_cast<std::uint8_t>(text[size]) & 0xC0) == 0x80)
            --size;
        words.push_back("=?utf-8?B?" + absl::Base64Escape({text.data(), size}) + "?=");
        text.remove_prefix(size);
    }
    return join(words, "\r\n ");
}

// Without the quotes that the site may have written itself.
std::string display_name(std::string_view mailbox) {
    if (!contains(mailbox, "<")) return "";
    const std::string_view name = trim(mailbox.substr(0, mailbox.rfind('<')));
    if (bare(name) == name) return std::string{name};
    return absl::StrReplaceAll(std::string{bare(name)}, {{"\\\"", "\""}, {"\\\\", "\\"}});
}

}  // namespace

std::string subject_header(std::string_view subject) {
    const std::string text = printable(trim(subject));
    return "Subject: " + (is_plain(text, 900) ? text : encoded_words(text));
}

std::string mailbox_header(std::string_view name, std::string_view mailbox) {
    const std::string shown = display_name(mailbox);
    const std::string_view address = bare_address(mailbox);
    if (shown.empty()) return fmt::format("{}: {}", name, address);
    if (!is_plain(shown, 300)) return fmt::format("{}: {}\r\n <{}>", name, encoded_words(shown), address);
    if (shown.find_first_of("()<>[]:;@\\,.\"") == std::string::npos)
        return fmt::format("{}: {} <{}>", name, shown, address);
    return fmt::format("{}: \"{}\" <{}>", name, absl::StrReplaceAll(shown, {{"\\", "\\\\"}, {"\"", "\\\""}}), address);
}

}  // namespace sluice
