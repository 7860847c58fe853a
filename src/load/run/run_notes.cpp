#include "load/run/run_notes.hpp"

namespace incremental_load::load {
namespace {

constexpr const char* kStatistics = "statistics";
constexpr const char* kVersions = "versions";
constexpr const char* kFamilies = "families";
constexpr const char* kFrontier = "frontier";
constexpr const char* kProvenKeys = "proven keys";
constexpr const char* kToken = "token";
constexpr const char* kStagesAreStale = "stages are stale";
// Stored among the statistics, followed by a column's number.
constexpr std::string_view kTrimmed = "trimmed.";

}  // namespace

RunNotes RunNotes::in(const std::optional<capture::Bookmark>& bookmark) {
  RunNotes notes;
  if (!bookmark) return notes;
  notes.stages_are_stale = bookmark->notes.contains(kStagesAreStale);
  if (const auto* versions = pg::find_option<Versions>(bookmark->notes, kVersions))
    notes.sources.versions = *versions;
  if (const auto* families = pg::find_option<Families>(bookmark->notes, kFamilies))
    notes.sources.families = *families;
  if (const auto* frontier = pg::find_option<pg::OptionMap>(bookmark->notes, kFrontier))
    notes.frontier = Frontier::from_map(*frontier);
  if (const auto* keys = pg::find_option<std::string>(bookmark->notes, kProvenKeys))
    notes.proven_keys = *keys;
  if (const auto* token = pg::find_option<std::string>(bookmark->notes, kToken))
    notes.token = *token;
  const auto* stored = pg::find_option<pg::OptionMap>(bookmark->notes, kStatistics);
  if (stored == nullptr) return notes;
  for (const auto& [name, value] : *stored) {
    if (name.starts_with(kTrimmed)) {
      notes.observations.trimmed_columns.insert(
          static_cast<AttrNumber>(std::stoi(name.substr(kTrimmed.size()))));
    } else {
      notes.observations.statistics.emplace(name, value);
    }
  }
  return notes;
}

pg::Options RunNotes::to_options() const {
  pg::OptionMap stored = observations.statistics;
  for (const AttrNumber number : observations.trimmed_columns) {
    stored.try_emplace(std::string(kTrimmed) + std::to_string(number));
  }
  pg::Options options = {{kStatistics, std::move(stored)}};
  if (stages_are_stale) options[kStagesAreStale] = "";
  if (!sources.versions.empty()) options[kVersions] = sources.versions;
  if (!sources.families.empty()) options[kFamilies] = sources.families;
  if (!proven_keys.empty()) options[kProvenKeys] = proven_keys;
  if (!token.empty()) options[kToken] = token;
  if (frontier) options[kFrontier] = frontier->to_map();
  return options;
}

}  // namespace incremental_load::load
