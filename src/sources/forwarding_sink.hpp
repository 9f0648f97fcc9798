#pragma once

#include "sources/sink.hpp"

namespace tresor::sources {

// Passes everything on to another sink. Derive from it to watch or change some of the records.
class ForwardingSink : public RecordSink {
public:
  explicit ForwardingSink(RecordSink& next) : m_next(next) {}

  const Zone& zone(std::string_view cluster) override { return m_next.zone(cluster); }
  void job(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) override {
    m_next.job(cluster, job, steps);
  }
  void rollup(std::string_view cluster, const model::Rollup& rollup) override { m_next.rollup(cluster, rollup); }
  void change_facts(std::string_view cluster, FactChange change) override {
    m_next.change_facts(cluster, std::move(change));
  }
  void attest(Instant moment) override { m_next.attest(moment); }
  void bad_row(int64_t line, std::string_view row, std::string_view cause) override {
    m_next.bad_row(line, row, cause);
  }
  void note(std::string text) override { m_next.note(std::move(text)); }

private:
  RecordSink& m_next;
};

} // namespace tresor::sources
