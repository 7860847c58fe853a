#include "load/fresh/agenda.hpp"

#include <ranges>

#include "capture/subscription.hpp"
#include "load/fresh/options.hpp"

extern "C" {
#include <utils/timestamp.h>
}

namespace incremental_load::load {
namespace {

constexpr int64 kFirstPause = 100000;
// Changes that neither a writer nor a command tells of, such as new rights, are found by then.
constexpr int64 kSweepInterval = 60 * USECS_PER_SEC;

}  // namespace

void Agenda::rebuild(const std::vector<LoadDefinition>& lagged) {
  const Pipeline pipeline(lagged);
  std::map<Oid, int64> lags;
  for (const LoadDefinition& load : lagged) lags[load.target] = target_lag_of(load).value();
  std::vector<Item> items;
  for (const Oid target : std::views::reverse(pipeline.order())) {
    const auto known = std::ranges::find(items_, target, &Item::target);
    Item& item = items.emplace_back(known != items_.end() ? *known : Item{target});
    item.lag = lags.try_emplace(target, kSweepInterval).first->second;
    item.upstream = pipeline.upstream_of(target);
    for (const Oid upstream : item.upstream) {
      int64& lag = lags.try_emplace(upstream, item.lag).first->second;
      lag = std::min(lag, item.lag);
    }
    for (const capture::Channel channel : capture::subscribed_channels(target))
      item.sources.add(channel.table);
    // What has changed may have mended it.
    item.retry_at = std::min(item.retry_at, item.last_start + item.last_duration + kFirstPause);
  }
  items_.assign(items.rbegin(), items.rend());
}

void Agenda::hear(const News& news, TimestampTz since) {
  for (Item& item : items_) {
    if (item.sources.meets(news.written)) item.behind_since = std::min(item.behind_since, since);
    OidBits own;
    own.add(item.target);
    item.is_awaited |= own.meets(news.awaited);
  }
}

void Agenda::doubt_all(TimestampTz since) {
  for (Item& item : items_) item.behind_since = std::min(item.behind_since, since);
}

OidBits Agenda::watched() const {
  OidBits tables;
  for (const Item& item : items_) {
    if (item.behind_since == DT_NOEND) tables.add(item.sources);
  }
  return tables;
}

int64 Agenda::shortest_lag() const {
  return std::ranges::min(std::views::transform(items_, &Item::lag));
}

TimestampTz Agenda::due_at(const Item& item) {
  if (item.is_awaited || item.behind_since == DT_NOBEGIN) return item.retry_at;
  TimestampTz due = item.last_start + (item.is_polled ? item.lag - item.last_duration
                                                      : std::max(item.lag, kSweepInterval));
  if (item.behind_since != DT_NOEND)
    due = std::min(due, item.behind_since + item.lag / 2 - item.last_duration);
  return std::max(due, item.retry_at);
}

Agenda::Item* Agenda::next(TimestampTz now) {
  if (items_.empty()) return nullptr;
  // No load goes twice while another is kept waiting.
  const auto turn = [now](const Item& item) {
    return std::pair(std::max(due_at(item), now), item.last_start);
  };
  Item* chosen = &*std::ranges::min_element(items_, {}, turn);
  for (Item& item : std::views::reverse(items_)) {
    if (chosen->upstream.contains(item.target) && due_at(item) <= now &&
        item.last_start <= chosen->last_start) {
      chosen = &item;
    }
  }
  return chosen;
}

void Agenda::note_start(Item& item, TimestampTz now) {
  item.behind_since = DT_NOEND;
  item.is_awaited = false;
  item.last_start = now;
}

void Agenda::pass_on(const Item& item, TimestampTz behind_since) {
  for (Item& each : items_) {
    if (each.behind_since != DT_NOEND && each.upstream.contains(item.target))
      each.behind_since = std::min(each.behind_since, behind_since);
  }
}

void Agenda::note_failure(Item& item, int64 longest_pause) {
  const int64 pause = kFirstPause << std::min(item.failures++, 20);
  item.behind_since = DT_NOBEGIN;
  // A slow failure must leave time for the others too.
  item.retry_at =
      GetCurrentTimestamp() + std::max(std::min(pause, longest_pause), item.last_duration);
}

}  // namespace incremental_load::load
