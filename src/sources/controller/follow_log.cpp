#include "base/error.hpp"
#include "base/text.hpp"
#include "sources/controller/follow.hpp"
#include "sources/controller/log_reader.hpp"

#include <algorithm>

namespace tresor::sources {
namespace {

struct LogFile {
  Input input;
  Name first_line_hash; // Empty until the file has a whole line.
};

LogFile open_log(const Path& path) {
  constexpr size_t k_longest_first_line = size_t{64} << 10;
  Input input = Input::open(path.string());
  const std::string_view head = input.peek(k_longest_first_line);
  const Name hash = head.contains('\n') ? Name(fmt::format("{:x}", stable_hash(split_once(head, '\n').first))) : Name();
  return {std::move(input), hash};
}

// The newest first.
std::vector<Path> rotations_of(const Path& log) {
  const std::string name = log.filename().string();
  std::vector<std::pair<std::filesystem::file_time_type, Path>> found;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(log.parent_path(), unreadable)) {
    const std::string other = entry.path().filename().string();
    if ((other.starts_with(name + ".") || other.starts_with(name + "-")) && entry.is_regular_file()) {
      found.emplace_back(entry.last_write_time(), entry.path());
    }
  }
  std::ranges::sort(found, [](const auto& left, const auto& right) {
    return left.first != right.first ? left.first > right.first : left.second < right.second;
  });
  std::vector<Path> paths(found.size());
  std::ranges::transform(found, paths.begin(), [](const auto& entry) { return entry.second; });
  return paths;
}

// Returns false if the input is shorter.
bool pass_over(Input& input, int64_t bytes) {
  for (int64_t step = 1; bytes > 0 && step > 0; bytes -= step) {
    step = std::min<int64_t>(bytes, std::ssize(input.peek(1)));
    input.skip(static_cast<size_t>(step));
  }
  return bytes == 0;
}

// A line that is still being written is left for next time.
void read_from(Input& input, LogPosition& position, std::string_view cluster, RecordSink& sink) {
  LogReader reader(sink, cluster, position.moment.value_or(0));
  bool has_dates = position.offset > 0;
  for (std::optional<std::string_view> text; (text = input.line()) && !input.line_is_unterminated();) {
    *position.offset += std::ssize(*text) + 1;
    if (const std::optional<LogLine> line = parse_log_line(*text)) {
      reader.add(*line);
      has_dates = true;
    }
  }
  if (!has_dates && input.path() == *position.path) {
    throw Error("{}: no line starts with a date, so this is not slurmctld's log, or LogTimeFormat is clock",
                input.name());
  }
  reader.finish(now());
  position.moment = reader.last_moment();
}

} // namespace

void follow_log(LogPosition position, std::string_view cluster, RecordSink& sink) {
  const LogPosition last = position;
  std::vector<Path> unread{*position.path};
  std::vector<Path> rotations = rotations_of(*position.path);
  const auto was_being_read = [&](const Path& path) {
    return last.offset && open_log(path).first_line_hash == last.first_line_hash;
  };
  bool has_place = was_being_read(unread.back());
  for (auto rotation = rotations.begin(); !has_place && rotation != rotations.end(); ++rotation) {
    unread.push_back(*rotation);
    has_place = was_being_read(*rotation);
  }
  if (!has_place && last.offset) {
    sink.note(fmt::format("The part of {} that was last read is no longer beside it, so lines may have been missed.",
                          printable(*position.path)));
  }

  std::ranges::reverse(unread);
  for (const auto& path : unread) {
    LogFile file = open_log(path);
    if (!file.first_line_hash) {
      continue;
    }
    position.first_line_hash = file.first_line_hash;
    position.offset = file.first_line_hash == last.first_line_hash ? last.offset : 0;
    if (!pass_over(file.input, position.offset.value_or(0))) {
      file.input = Input::open(path.string());
      position.offset = 0;
    }
    read_from(file.input, position, cluster, sink);
  }
  sink.fact(cluster, position);
}

} // namespace tresor::sources
