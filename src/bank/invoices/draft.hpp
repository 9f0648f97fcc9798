// The invoices that issuing a month would give.
#pragma once

#include "bank/invoices/annex.hpp"
#include "bank/invoices/objections.hpp"

namespace tresor::bank {

class InvoiceDraft {
public:
  // What is compared with the issued invoices. Comparing jobs also finds changes that cancel out within a project and
  // a month. They are corrections of 0 that only mend the annex, and take much longer to find.
  enum class Compared { totals, jobs };

  // The month must not be invoiced yet. Throws Error for a wrong setting.
  InvoiceDraft(const Bank& bank, const Month& month, Compared compared);

  const IssueLine& issue() const { return m_issue; }

  // One for each payer who has usage or a correction, by name. The first call for their jobs reads the month's.
  const InvoiceSet& invoices() const { return m_set; }

  const std::vector<Objection>& objections() const { return m_objections; }
  const RecordedCharges& priced_afresh() const { return m_usage.priced_afresh(); }
  bool has_payers() const { return !m_usage.histories().empty(); }

  // The first earlier month that has something to invoice and is not issued, or null.
  const Month* skipped_month() const { return m_skipped_month; }

  // What else whoever issues them should know.
  std::vector<std::string> notes() const;

private:
  // What the issued invoices hold for one month of one project.
  struct Invoiced {
    int64_t hundredths = 0;
    PricedUsage usage;
    std::vector<const Invoice*> invoices;
    bool has_changed_jobs = false;
  };

  void find_changed_jobs();
  void add_project(const BudgetHistory& history, std::map<std::string, std::vector<InvoiceItem>>& items_by_payer);
  void add_invoice(const std::string& payer, std::vector<InvoiceItem> items);
  void check_currency(const InvoiceItem& correction, const Invoiced& invoiced);
  void read_job_parts();

  // The parts that were invoiced for an issued month, with negative quantities, and then those of today.
  void for_each_difference(const Month& month, const std::function<bool(const Project&)>& is_wanted,
                           const std::function<void(const Project&, const JobPart&)>& on_part);
  void add_changed_jobs(const Month& month);

  const Bank& m_bank;
  Month m_month;
  IssueLine m_issue;
  InvoicedUsage m_usage;
  InvoiceSet m_issued;
  std::map<std::pair<std::string, std::string>, Invoiced> m_invoiced; // By project and month.
  std::map<std::string, std::set<std::string>> m_corrected;           // The projects, by month.
  InvoiceSet m_set;
  std::vector<Objection> m_objections;
  const Month* m_skipped_month = nullptr;
  std::optional<std::map<std::pair<std::string, std::string>, std::string>> m_job_parts; // By payer and project.
};

} // namespace tresor::bank
