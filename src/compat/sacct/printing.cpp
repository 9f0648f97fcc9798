#include "compat/sacct/printing.hpp"

#include "base/threads.hpp"
#include "compat/sacct/listing.hpp"
#include "model/packed_job.hpp"

#include <deque>
#include <future>

namespace tresor::compat::sacct {
namespace {

// With fewer columns, handing a job to another thread costs as much as printing it.
constexpr size_t k_columns_worth_sharing = 40;
constexpr size_t k_records_in_a_batch = 384;

void print_listed(const Session& session, const Listed& listed, Entry& entry, Printer& printer) {
  enter_job(session, *listed.source, *listed.job, entry);
  entry.shows_job = listed.shows_job;
  for (const model::Step& step : listed.steps) {
    enter_step(session, step, entry);
  }
  printer.print(entry);
}

// Prints a batch of jobs on a thread of its own, and so has its own copy of all that printing changes.
class PrintWorker {
public:
  PrintWorker(Session session, std::span<Source> sources, Printer& printer)
      : m_session(std::move(session)), m_printer(printer.clone_for_worker(m_session)) {
    for (Source& source : sources) {
      m_sources.push_back({source.cluster, source.directory.detached()});
    }
  }

  size_t records() const { return m_records; }

  void add(const Listed& listed, size_t source) {
    model::pack(*listed.job, listed.steps, m_bytes);
    m_batch.push_back({m_bytes.size(), source, listed.shows_job});
    m_records += 1 + listed.steps.size();
  }

  void start() { m_printing = std::async(std::launch::async, &PrintWorker::print_batch, this); }

  void finish(Session& session) {
    m_printing.valid() ? m_printing.get() : print_batch();
    m_printer->flush();
    for (const std::string& note : m_session.notes) {
      session.note(note);
    }
    m_bytes.clear();
    m_batch.clear();
    m_records = 0;
  }

private:
  struct Item {
    size_t end; // In m_bytes.
    size_t source;
    bool shows_job;
  };

  void print_batch() {
    model::Job job;
    std::vector<model::Step> steps;
    Entry entry;
    for (size_t start = 0; const Item& item : m_batch) {
      model::unpack(std::string_view(m_bytes).substr(start, item.end - start), job, steps);
      print_listed(m_session, {&m_sources[item.source], &job, steps, item.shows_job}, entry, *m_printer);
      start = item.end;
    }
  }

  Session m_session;
  std::vector<Source> m_sources;
  std::unique_ptr<Printer> m_printer;
  std::string m_bytes;
  std::vector<Item> m_batch;
  size_t m_records = 0;
  std::future<void> m_printing; // Last, so that it is waited for first.
};

class PrintQueue {
public:
  PrintQueue(Session& session, std::span<Source> sources, Printer& printer, bool shares)
      : m_session(session), m_sources(sources), m_printer(printer), m_shares(shares) {}

  void take(const Listed& listed) {
    m_records += 1 + listed.steps.size();
    // A short list needs no help, and a job of very many lines is not held in memory.
    if (!m_shares || m_records <= k_records_in_a_batch || !m_has_printed ||
        listed.steps.size() > k_records_in_a_batch ||
        (m_session.request.expands_arrays && !listed.job->pending_tasks.value_or("").empty())) {
      finish_all();
      print_listed(m_session, listed, m_entry, m_printer);
      m_has_printed = true;
      return;
    }
    if (m_busy.empty() || m_busy.back()->records() >= k_records_in_a_batch) {
      begin_batch();
    }
    m_busy.back()->add(listed, static_cast<size_t>(listed.source - m_sources.data()));
  }

  void finish_all() {
    if (m_busy.size() > 1) {
      m_busy.back()->start();
    }
    while (!m_busy.empty()) {
      finish_oldest();
    }
  }

private:
  void begin_batch() {
    m_busy.empty() ? m_printer.flush() : m_busy.back()->start();
    if (m_busy.size() > worker_threads()) {
      finish_oldest();
    }
    if (m_idle.empty()) {
      m_idle.push_back(std::make_unique<PrintWorker>(m_session, m_sources, m_printer));
    }
    m_busy.push_back(std::move(m_idle.back()));
    m_idle.pop_back();
  }

  void finish_oldest() {
    m_busy.front()->finish(m_session);
    m_idle.push_back(std::move(m_busy.front()));
    m_busy.pop_front();
  }

  Session& m_session;
  std::span<Source> m_sources;
  Printer& m_printer;
  bool m_shares;
  bool m_has_printed = false;
  size_t m_records = 0;
  Entry m_entry;
  std::deque<std::unique_ptr<PrintWorker>> m_busy; // In the order of their jobs; the last is being filled.
  std::vector<std::unique_ptr<PrintWorker>> m_idle;
};

} // namespace

void print_jobs(Session& session, std::span<Source> sources, Printer& printer) {
  const store::JobQuery query = printer.query();
  PrintQueue queue(session, sources, printer,
                   worker_threads() > 1 && query.columns.size() + query.step_columns.size() >= k_columns_worth_sharing);
  list_jobs(session, sources, query, [&](const Listed& listed) { queue.take(listed); });
  queue.finish_all();
}

} // namespace tresor::compat::sacct
