// Adds an entry to the journal.
#pragma once

#include "bank/bank.hpp"

namespace tresor::bank {

// The command that asks for a change, and why.
struct PostingRequest {
  std::string command;
  std::string arguments;
  std::string reason;
  std::string id; // The caller's, so that a retry posts once; or "".
};

struct Posting {
  std::vector<Line> lines;
  std::vector<store::StoredStatement> statements; // Of the periods that it closes.
  std::vector<std::string> notes;                 // For the person who posts it.
};

struct Receipt {
  int64_t entry = 0; // 0 if there was nothing to post.
  std::string text;  // What the entry did, a line for each effect.
  std::vector<std::string> notes;
};

// Opens the bank under its lock, asks what to post, checks that, and makes it durable.
Receipt post(const Path& store, const store::Snapshot* snapshot, const Settings& settings,
             const PostingRequest& request, const std::function<Posting(const Bank& bank)>& decide);

// Hands the receipt's text to `write`, and returns the messages to show. A failure to write becomes one of them: the
// entry is posted, and a script that saw the command fail would post it again.
std::vector<std::string> write_receipt(const Receipt& receipt, const std::function<void(std::string_view)>& write);

} // namespace tresor::bank
