#include "support/collecting_sink.hpp"

#include "base/error.hpp"

namespace tresor::test {

std::string_view CollectingSink::read(std::string text, std::vector<std::string> columns) {
  Input input = Input::of_text("input", std::move(text));
  return sources::read_source(input, {std::move(columns), std::filesystem::temp_directory_path()}, *this);
}

void CollectingSink::job(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) {
  const std::scoped_lock lock(m_mutex);
  jobs.emplace_back(job, steps);
  clusters.emplace_back(cluster);
}

void CollectingSink::bad_row(int64_t line, std::string_view /*row*/, std::string_view cause) {
  throw Error("input:{}: {}", line, cause);
}

void CollectingSink::note(std::string text) {
  const std::scoped_lock lock(m_mutex);
  notes.push_back(std::move(text));
}

} // namespace tresor::test
