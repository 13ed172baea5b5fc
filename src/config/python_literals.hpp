// The plain assignments in a Python file, such as Jobstats' config.py, read without running it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

struct PythonValue {
    int line = 0;
    bool is_literal = false;  // false also if code changes it later, or only under a condition
    // A string's content, a number as written, True, False, or empty for None.
    std::string text;
    std::map<std::string, std::string, std::less<>> entries;  // of a dictionary of such
};

// By name. Of two assignments the later counts.
std::map<std::string, PythonValue, std::less<>> read_python_literals(std::string_view source);

}  // namespace sluice
