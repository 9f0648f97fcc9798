#include "base/process.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tresor {
namespace {

std::vector<std::string> environment_for(const CommandLine& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : command.environment) {
    std::erase_if(entries, [&](const std::string& entry) { return split_once(entry, '=').first == name; });
    if (value) {
      entries.push_back(name + "=" + *value);
    }
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

int wait_for(int id) {
  int status = 0;
  while (::waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace

// Input and errors go through files, so that neither side can block on a full pipe.
Process::Process(const CommandLine& command) : m_errors(File::temporary()) {
  File input = File::temporary();
  input.write(command.input);
  ::lseek(input.descriptor(), 0, SEEK_SET);
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) {
    throw Error("cannot run {}: {}", printable(command.words.at(0)), std::strerror(errno));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, m_errors.descriptor(), STDERR_FILENO);
  std::vector<std::string> arguments = command.words;
  std::vector<std::string> environment = environment_for(command);
  const int problem = ::posix_spawnp(&m_id, arguments.at(0).c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                     pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  m_output = pipe[0];
  if (problem != 0) {
    ::close(m_output);
    throw Error("cannot run {}: {}", printable(arguments[0]), std::strerror(problem));
  }
}

Process::~Process() {
  ::close(m_output);
  if (m_id > 0) {
    ::kill(m_id, SIGKILL);
    wait_for(m_id);
  }
}

size_t Process::read(char* buffer, size_t size) const {
  ssize_t count = 0;
  while ((count = ::read(m_output, buffer, size)) < 0) {
    if (errno != EINTR) {
      throw Error("cannot read the output of process {}: {}", m_id, std::strerror(errno));
    }
  }
  return static_cast<size_t>(count);
}

ProcessResult Process::wait() {
  ProcessResult result;
  std::array<char, 1 << 16> buffer{};
  while (const size_t count = read(buffer.data(), buffer.size())) {
    result.output.append(buffer.data(), count);
  }
  result.exit_code = wait_for(std::exchange(m_id, -1));
  result.errors.resize(static_cast<size_t>(m_errors.size()));
  m_errors.read_at(0, result.errors.data(), result.errors.size());
  return result;
}

ProcessResult run_process(const CommandLine& command) {
  return Process(command).wait();
}

std::string output_of(const CommandLine& command) {
  ProcessResult result = run_process(command);
  if (result.exit_code != 0) {
    throw Error("{} failed with exit code {}: {}", printable(shell_text(command.words)), result.exit_code,
                printable(trim(result.errors + result.output)));
  }
  return std::move(result.output);
}

std::string shell_text(const std::vector<std::string>& words) {
  constexpr std::string_view k_plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
  std::string text;
  for (const std::string& word : words) {
    text += text.empty() ? "" : " ";
    if (!word.empty() && word.find_first_not_of(k_plain) == std::string::npos) {
      text += word;
      continue;
    }
    text += '\'';
    for (const char letter : word) {
      text += letter == '\'' ? std::string_view("'\\''") : std::string_view(&letter, 1);
    }
    text += '\'';
  }
  return text;
}

} // namespace tresor
