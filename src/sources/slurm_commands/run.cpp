#include "sources/slurm_commands/run.hpp"

#include "base/external_command.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace tresor::sources::slurm_commands {
namespace {

// Slurm's commands can report an error and still exit with 0.
void check(const std::string& program, const ProcessResult& result) {
  constexpr int k_first_signal_code = 129;
  constexpr size_t k_longest_quote = 600;
  if (result.exit_code == 0 && !result.errors.contains("error:")) {
    return;
  }
  const std::string said = printable(trim(result.errors).substr(0, k_longest_quote));
  const std::string lowered = lower(said);
  if (lowered.contains("too wide") || lowered.contains("exceeds size limit")) {
    throw QueryTooLarge("{} refused even a short query: {}", program, said);
  }
  if (lowered.contains("access/permission denied") || lowered.contains("have privilege")) {
    throw AccessDenied("{} was refused: {}", program, said);
  }
  const std::string how = result.exit_code >= k_first_signal_code && result.exit_code < UINT8_MAX
                              ? fmt::format("was killed by signal {}", result.exit_code - k_first_signal_code + 1)
                              : "failed";
  throw Error("{} {}{}{}; the store is unchanged, and the next sync carries on", program, how, said.empty() ? "" : ": ",
              said);
}

} // namespace

std::string require_command(const std::string& name) {
  if (std::optional<std::string> path = find_external_command(name)) {
    return *std::move(path);
  }
  throw Error("Slurm's own {0} is not on the PATH; a link or script that is tresor itself does not count. Run this on "
              "a machine with Slurm's commands, or import an export that was made there",
              name);
}

void read_output(const std::vector<std::string>& words, const std::function<void(Input& output)>& read) {
  constexpr size_t k_longest_logged = 240;
  const std::string program = Path(words.front()).filename();
  log_step("Running {}", shell_text(words).substr(0, k_longest_logged));
  // The user's own defaults must not alter the output.
  Process process({words,
                   {{"SLURM_TIME_FORMAT", "%s"},
                    {"SLURM_BITSTR_LEN", "0"},
                    {k_called_by_tresor, "1"},
                    {"SREPORT_TRES", std::nullopt},
                    {"SREPORT_FEDERATION", std::nullopt},
                    {"SACCT_FORMAT", std::nullopt},
                    {"SACCT_FEDERATION", std::nullopt},
                    {"SACCT_LOCAL", std::nullopt},
                    {"SLURM_CLUSTERS", std::nullopt},
                    {"SLURM_JSON", std::nullopt}}});

  // The exit code is checked before the reader is told of the end, so it never takes a cut-off answer for a whole one.
  Input output(program, [&](char* buffer, size_t size) {
    const size_t count = process.read(buffer, size);
    if (count == 0) {
      check(program, process.wait());
    }
    return count;
  });
  read(output);
  while (output.line()) {
  }
}

std::string capture_output(const std::vector<std::string>& words) {
  std::string text;
  read_output(words, [&](Input& output) { text = output.peek(SIZE_MAX); });
  return text;
}

std::string time_argument(int64_t moment) {
  return fmt::format("uts{}", moment);
}

} // namespace tresor::sources::slurm_commands
