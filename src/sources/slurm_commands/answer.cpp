#include "sources/slurm_commands/answer.hpp"

#include "base/process.hpp"
#include "base/text.hpp"

namespace tresor::slurm_commands {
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
  const std::string how = result.exit_code >= k_first_signal_code && result.exit_code < UINT8_MAX
                              ? fmt::format("was killed by signal {}", result.exit_code - k_first_signal_code + 1)
                              : "failed";
  throw Error("{} {}{}{}; the store is unchanged, and the next sync carries on", program, how, said.empty() ? "" : ": ",
              said);
}

} // namespace

void read_answer(const std::vector<std::string>& words, const std::function<void(Input& output)>& read) {
  // The user's own defaults must not alter the output.
  Process process({words,
                   {{"SLURM_TIME_FORMAT", "%s"},
                    {"SLURM_BITSTR_LEN", "0"},
                    {"SACCT_FORMAT", std::nullopt},
                    {"SACCT_FEDERATION", std::nullopt},
                    {"SACCT_LOCAL", std::nullopt},
                    {"SLURM_CLUSTERS", std::nullopt},
                    {"SLURM_JSON", std::nullopt}}});

  // The exit code is checked before the reader is told of the end, so it never takes a cut-off answer for a whole one.
  Input output(words.front(), [&](char* buffer, size_t size) {
    const size_t count = process.read(buffer, size);
    if (count == 0) {
      check(words.front(), process.wait());
    }
    return count;
  });
  read(output);
  while (output.line()) {
  }
}

std::string answer(const std::vector<std::string>& words) {
  std::string text;
  read_answer(words, [&](Input& output) { text = output.peek(SIZE_MAX); });
  return text;
}

std::string time_argument(int64_t moment) {
  return fmt::format("uts{}", moment);
}

} // namespace tresor::slurm_commands
