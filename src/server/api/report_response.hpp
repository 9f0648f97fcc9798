#pragma once

#include "server/api/query.hpp"

#include <atomic>

namespace tresor::server {

// Turns a report into a response, of the page and format that the query asks for. The response is complete before
// any of it is sent, so that a failure has a status code and is never a shorter answer.
class ReportResponse : public TableSink {
public:
  ReportResponse(const Query& query, int64_t most_mib, const std::atomic<bool>& is_abandoned);

  void columns(std::span<const Column> columns) override;
  void row(std::span<const Value> values) override;
  void totals(std::span<const Value> values) override;
  void note(std::string_view text) override;

  Response finish(const commands::NamedTexts& parameters);

private:
  void append(std::string_view text);
  std::string annotations(bool has_more) const;

  const Query& m_query;
  int64_t m_most_mib;
  const std::atomic<bool>& m_is_abandoned;
  Response m_response;
  int64_t m_bytes = 0;
  int64_t m_rows;       // Seen so far, with those that the command skipped.
  Table m_without_rows; // The columns, totals and notes.
  std::unique_ptr<output::TableWriter> m_writer;
};

} // namespace tresor::server
