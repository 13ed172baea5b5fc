// Small random damage to a text, for the tests that hold a quick reader against the general one.
#pragma once

#include <random>
#include <string>
#include <string_view>

namespace sluice {

// With up to two bytes of `alphabet` put in, taken out or exchanged; unchanged one time in three.
inline std::string mutated(std::string text, std::string_view alphabet, std::mt19937& random) {
    for (auto edits = random() % 3; edits > 0; --edits)
        text.replace(random() % text.size(), random() % 2, random() % 2, alphabet[random() % alphabet.size()]);
    return text;
}

}  // namespace sluice
