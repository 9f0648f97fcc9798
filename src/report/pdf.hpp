#pragma once

#include "base/environment.hpp"
#include "base/file.hpp"

namespace tresor::report {

// The program in TRESOR_CHROMIUM, else Chromium or Chrome on the PATH. Throws Error if there is none.
std::string find_chromium(const Environment& environment);

// Returns the PDF of a page that needs no other file. It works in a private folder beside `destination`, because a
// Chromium from Snap cannot see /tmp. Throws Error unless Chromium gives a whole PDF.
std::string print_to_pdf(const std::string& chromium, std::string_view html, const Path& destination);

} // namespace tresor::report
