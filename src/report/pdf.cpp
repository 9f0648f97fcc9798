#include "report/pdf.hpp"

#include "base/error.hpp"
#include "base/external_command.hpp"
#include "base/process.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"

#include <unistd.h>

namespace tresor::report {
namespace {

constexpr auto k_browser_names = std::to_array<const char*>(
    {"chromium", "chromium-browser", "chromium-headless-shell", "google-chrome", "google-chrome-stable", "chrome"});

// A Chromium that hangs must not hold up a cron job for ever.
// Its crash handler can outlive it, and would keep a pipe open that tresor reads to the end. So it gets none.
constexpr auto k_with_time_limit = R"(exec timeout --kill-after=10 120 "$@" >&2)";

CommandLine print_command(const std::string& chromium, const Path& folder) {
  CommandLine command{.words = {"/bin/sh", "-c", k_with_time_limit, "sh", chromium, "--headless", "--disable-gpu",
                                "--no-first-run", "--disable-background-networking",
                                "--host-resolver-rules=MAP * ~NOTFOUND", "--no-pdf-header-footer",
                                "--print-to-pdf-no-header", // Its name before Chromium 112.
                                "--user-data-dir=" + (folder / "profile").string(),
                                "--print-to-pdf=" + (folder / "report.pdf").string()}};
  // Chromium's sandbox does not start for root. The page has no script and loads nothing.
  if (::geteuid() == 0) {
    command.words.emplace_back("--no-sandbox");
  }
  // As a path and not a URL, so that # and % in it stay what they are.
  command.words.push_back((folder / "report.html").string());
  return command;
}

} // namespace

std::string find_chromium(const Environment& environment) {
  if (const auto named = environment.non_empty("TRESOR_CHROMIUM")) {
    return *named;
  }
  for (const char* name : k_browser_names) {
    if (const std::vector<Path> found = programs_on_path(name); !found.empty()) {
      return found.front();
    }
  }
  throw Error(
      "a PDF needs Chromium or Chrome, and neither is on the PATH. Install one or name it in TRESOR_CHROMIUM; or "
      "write a file that ends in .html, and print that from a browser");
}

std::string print_to_pdf(const std::string& chromium, std::string_view html, const Path& destination) {
  const TemporaryFolder scratch(std::filesystem::absolute(destination).parent_path());
  const Path& folder = scratch.path();
  write_file(folder / "report.html", html);

  const ProcessResult result = run_process(print_command(chromium, folder));
  const bool has_printed = result.exit_code == 0 && std::filesystem::exists(folder / "report.pdf");
  std::string pdf = has_printed ? read_file(folder / "report.pdf") : "";
  if (!pdf.starts_with("%PDF-") || !trim(pdf).ends_with("%%EOF")) {
    const std::string_view errors = trim(result.errors);
    throw Error("{} printed no PDF (exit code {}). {}", printable(chromium), result.exit_code,
                printable(errors.substr(errors.rfind('\n') + 1)));
  }
  return pdf;
}

} // namespace tresor::report
