#include "bank/postings/posting.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tresor::bank {
namespace {

std::string poster() {
  const char* sudo_user = std::getenv("SUDO_USER");
  return sudo_user == nullptr ? caller_login() : fmt::format("{} (sudo by {})", caller_login(), sudo_user);
}

std::string receipt_text(const store::JournalEntry& entry, const Zone& zone) {
  std::string text;
  for (const store::JournalLine& row : entry.lines) {
    Line line = from_row(row);
    // A closing has a line for each month, and is shown as one.
    auto* closing = std::get_if<CloseLine>(&line);
    if (closing != nullptr) {
      closing->period.to = std::get<CloseLine>(from_row(entry.lines.back())).period.to;
    }
    text += fmt::format("Entry {}: {}\n", entry.number, describe_with_project(line, zone));
    if (closing != nullptr) {
      break;
    }
  }
  return text;
}

Receipt repeat_receipt(const store::JournalEntry& earlier, const PostingRequest& request, const Zone& zone) {
  if (earlier.command != request.command || earlier.arguments != request.arguments) {
    throw Error("the id {} was used for something else, by entry {}: {} {}", in_quotes(request.id), earlier.number,
                earlier.command, printable(earlier.arguments));
  }
  return {.entry = earlier.number,
          .text = fmt::format("Nothing was posted: the id {} has already posted this.\n{}", in_quotes(request.id),
                              receipt_text(earlier, zone))};
}

} // namespace

Receipt post(const Path& store, const store::Snapshot* snapshot, const Settings& settings,
             const PostingRequest& request, const std::function<Posting(const Bank& bank)>& decide) {
  store::JournalWriter writer(store, "tresor bank " + request.command);
  const Bank bank(store, snapshot, settings, now());
  const std::vector<store::JournalEntry>& entries = bank.journal().entries();
  if (const auto earlier = std::ranges::find(entries, request.id, &store::JournalEntry::id);
      !request.id.empty() && earlier != entries.end()) {
    return repeat_receipt(*earlier, request, bank.zone());
  }

  Posting posting = decide(bank);
  if (posting.lines.empty()) {
    return {.notes = std::move(posting.notes)};
  }
  store::JournalEntry entry{.number = std::ssize(entries) + 1,
                            .time = bank.clock(),
                            .who = poster(),
                            .command = request.command,
                            .reason = request.reason,
                            .id = request.id,
                            .arguments = request.arguments};
  std::ranges::transform(posting.lines, std::back_inserter(entry.lines), to_row);
  LedgerState trial(bank.zone());
  for (const store::JournalEntry& earlier : entries) {
    trial.apply(earlier);
  }
  trial.apply(entry);
  Receipt receipt{.entry = entry.number, .text = receipt_text(entry, bank.zone()), .notes = std::move(posting.notes)};
  writer.append(entry, posting.statements);
  return receipt;
}

std::vector<std::string> write_receipt(const Receipt& receipt, const std::function<void(std::string_view)>& write) {
  std::vector<std::string> messages = receipt.notes;
  try {
    write(receipt.text);
  } catch (const Error& error) {
    messages.push_back(fmt::format("Entry {} is posted, so do not repeat it; but {}", receipt.entry, error.what()));
  }
  return messages;
}

} // namespace tresor::bank
