// What the coordinator asks of each shard group, and what those reply. Both sides have the same
// version, and neither is ever stored.
#pragma once

#include "merge/log/run_log.hpp"
#include "pg/row_text.hpp"

namespace incremental_load::load {

// A load on each shard group, or a merge into each shard. Tables go by the coordinator's names.
struct Job {
  // Differs if the shard load has to be made anew.
  std::string digest = {};
  // Empty for a piece, which gets a table of its own.
  std::string target = {};
  std::string history = {};
  // The query, with a shard of a table between each two texts.
  std::vector<std::string> texts = {};
  std::vector<std::string> tables = {};
  pg::Options options = {};
};

// Rows with some of the target's columns.
struct SentRows {
  std::vector<std::string> columns;
  std::vector<std::string> rows;

  // Every shard gets all of them, so too many are an error, which blames `argument`.
  static SentRows of(const pg::RowStore& store, const std::string& argument);
  std::unique_ptr<pg::RowStore> for_target(Oid target) const;
};

struct Errand {
  enum class Kind { kSetUp, kRun, kDrivers, kPreview, kVerify, kCount, kMerge, kDiff };

  Kind kind = Kind::kRun;
  std::vector<Job> jobs = {};
  pg::OptionMap settings = {};
  bool allows_full_fallback = true;

  bool reload = false;
  bool force = false;
  bool thaw = false;
  std::optional<TimestampTz> as_of = {};
  // The driver of a run, or the scope of a merge.
  std::optional<SentRows> rows = {};
  // A piece that has not noted the first sends all its rows. It notes the second.
  std::string last_token = {};
  std::string token = {};

  // Of a merge: co-located tables.
  std::string staging = {};
  std::string scope = {};
  // Of kVerify, and for kCount the most that is of interest.
  std::string filter = {};
  int64 at_most = 0;

  std::string to_json() const;
  static Errand from_jsonb(Datum jsonb);
};

// How a job has ended on one shard group.
struct Outcome {
  merge::Result result = {};
  // The piece has sent all its rows, and not its changes.
  bool is_whole = false;

  std::string to_text() const;
  static Outcome from_text(std::string_view text);
};

struct Reply {
  enum class Kind : char {
    kOutcome = '=',
    // Rows of a piece, or for kCame whatever rows the errand asks for.
    kCame = '+',
    kWent = '-',
    kReject = '!',
    kWarning = '?',
  };

  Kind kind;
  size_t job;
  std::string_view text;

  std::string to_text() const;
  static Reply from_text(std::string_view text);
};

// Both are for use inside a pg::RowTextScope.
std::string print_row(pg::RowText& format, const std::vector<pg::Value>& values);
std::vector<pg::Value> parse_row(pg::RowText& format, std::string_view text);

// The message, the hint and the detail.
const std::vector<pg::TableColumn>& warning_columns();
// What Errand::Kind::kDrivers, kPreview, kVerify and kDiff send.
std::vector<pg::TableColumn> shown_columns(Errand::Kind kind);

}  // namespace incremental_load::load
