// The frame of a page that needs no other file and may make no request, and its sortable tables.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sluice {

// Safe as an element's text and as a quoted attribute's value.
std::string html_text(std::string_view text);

std::string html_page_start(std::string_view title);
// The data, and the script that draws it into the element "views".
std::string html_views(std::string_view json);
std::string html_page_end();

std::string html_table_start(std::span<const std::string> headers);
// With `sort_key`, it is a number: aligned to the right and sorted by that.
std::string html_cell(std::string_view shown, std::string_view sort_key = {});
constexpr std::string_view html_table_end = "</tbody></table></div>\n";

}  // namespace sluice
