#include "report/chat_body.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/valid_text.hpp"

namespace sluice {
namespace {

using ChatJson = nlohmann::ordered_json;
using ChatLines = std::vector<std::string>;

// Slack refuses blocks of about 13,000 characters in all, Mattermost splits a post at 16,383, and Teams takes 28 KB
// counted as UTF-16.
constexpr std::size_t most_chat_bytes = 12'000;
constexpr std::size_t most_slack_block_bytes = 3000;
constexpr std::size_t most_chat_line_bytes = 500;
constexpr std::size_t room_for_late_note_bytes = 400;
// No line takes fewer than 20 bytes, so more could never fit.
constexpr std::size_t most_chat_rows = most_chat_bytes / 20;

// Mattermost rewrites <!channel> and <URL|TEXT> before it looks for code blocks, and Teams fills in {{DATE()}}.
std::string defused(std::string_view line) {
    constexpr std::string_view zero_width_space = "\u200B";
    std::string result;
    for (; !line.empty(); line.remove_prefix(1)) {
        if (line.front() == '`') {
            result += '\'';
        } else if (line.front() == '|') {
            result += "\u00A6";
        } else if (line.front() == '<' && !line.starts_with("<=")) {
            result += "\u2039";
        } else {
            result += line.front();
        }
        if (line.front() == '@' || line.starts_with("://") || line.starts_with("{{")) result += zero_width_space;
    }
    return result;
}

ChatLines chat_lines(std::string_view text) {
    ChatLines lines;
    while (!text.empty()) {
        std::string_view line = take_line(text);
        while (line.ends_with(' ')) line.remove_suffix(1);
        if (!line.empty() || (!lines.empty() && !lines.back().empty()))
            lines.push_back(valid_text(defused(line), most_chat_line_bytes));
    }
    return lines;
}

ChatJson slack_json(const ChatLines& lines) {
    ChatLines pieces{""};
    for (const std::string& line : lines) {
        if (pieces.back().size() + line.size() >= most_slack_block_bytes) pieces.emplace_back();
        pieces.back().append(line).append("\n");
    }
    ChatJson blocks = ChatJson::array();
    for (const std::string& piece : pieces) {
        const ChatJson text{{"type", "text"}, {"text", piece}};
        const ChatJson code{{"type", "rich_text_preformatted"}, {"elements", ChatJson::array({text})}};
        blocks.push_back({{"type", "rich_text"}, {"elements", ChatJson::array({code})}});
    }
    return {{"text", "Cluster Utilization Report"}, {"blocks", blocks}};
}

// A TextRun, unlike a TextBlock, is not Markdown. Plain blanks in a row would be shown as one.
ChatJson teams_json(const ChatLines& lines) {
    ChatJson blocks = ChatJson::array();
    for (const std::string& line : lines) {
        std::string text = line.empty() ? "\u00A0" : "";
        for (const char c : line) text += c == ' ' ? std::string{"\u00A0"} : std::string(1, c);
        const ChatJson run{{"type", "TextRun"}, {"fontType", "Monospace"}, {"text", text}};
        blocks.push_back({{"type", "RichTextBlock"}, {"spacing", "None"}, {"inlines", ChatJson::array({run})}});
    }
    const ChatJson card{{"$schema", "http://adaptivecards.io/schemas/adaptive-card.json"},
                        {"type", "AdaptiveCard"},
                        {"version", "1.2"},
                        {"msteams", ChatJson::object({{"width", "Full"}})},
                        {"body", blocks}};
    const ChatJson attachment{
        {"contentType", "application/vnd.microsoft.card.adaptive"}, {"contentUrl", nullptr}, {"content", card}};
    return {{"type", "message"}, {"attachments", ChatJson::array({attachment})}};
}

std::string whole_chat_body(std::string_view service, const ChatLines& lines) {
    if (service == "slack") return slack_json(lines).dump();
    if (service == "teams") return teams_json(lines).dump();
    return ChatJson::object({{"text", fmt::format("```\n{}\n```", join(lines, "\n"))}}).dump();
}

std::string text_with_rows(std::size_t most_rows, const std::vector<Finding>& findings, const ReportContext& context) {
    std::vector<Finding> cut = findings;
    std::vector<const Finding*> shown;
    for (Finding& finding : cut) {
        shown.push_back(&finding);
        Table& table = finding.table;
        if (table.rows.size() <= most_rows) continue;
        finding.notes.push_back(fmt::format("The first {} of {} rows.", most_rows, table.rows.size()));
        table.rows.resize(most_rows);
        std::erase_if(table.breaks, [&](std::size_t row) { return row >= most_rows; });
    }
    const std::string tables = framed_text(shown, context);
    return tables.empty() ? "\n\nNothing to report.\n" : tables;
}

}  // namespace

std::string chat_body(std::string_view service, std::string_view text) {
    const ChatLines all = chat_lines(text);
    for (std::size_t kept = std::min(all.size(), most_chat_rows);; --kept) {
        ChatLines lines{all.begin(), all.begin() + static_cast<std::ptrdiff_t>(kept)};
        if (kept < all.size())
            lines.push_back(fmt::format("The first {} of {} lines; a post holds no more.", kept, all.size()));
        if (std::string body = whole_chat_body(service, lines); body.size() <= most_chat_bytes) return body;
    }
}

std::string chat_text(std::string_view service, const std::string& heading, const std::vector<Finding>& findings,
                      const ReportContext& context) {
    for (std::size_t rows = most_chat_rows;; rows = rows * 3 / 4) {
        std::string text = heading + text_with_rows(rows, findings, context);
        if (rows == 1 ||
            whole_chat_body(service, chat_lines(text)).size() + room_for_late_note_bytes <= most_chat_bytes)
            return text;
    }
}

}  // namespace sluice
