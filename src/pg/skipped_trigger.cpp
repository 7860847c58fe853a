#include "pg/skipped_trigger.hpp"

extern "C" {
#include <commands/trigger.h>
#include <nodes/execnodes.h>
}

namespace incremental_load::pg {
namespace {

Oid skipped = InvalidOid;

}  // namespace

SkippedTrigger::SkippedTrigger(Oid trigger) : outer_(std::exchange(skipped, trigger)) {}

SkippedTrigger::~SkippedTrigger() { skipped = outer_; }

void SkippedTrigger::take_out_of(EState* statement) {
  const List* tables = statement->es_opened_result_relations;
  for (int i = 0; i < list_length(tables); ++i) {
    TriggerDesc* all = static_cast<ResultRelInfo*>(list_nth(tables, i))->ri_TrigDesc;
    if (all == nullptr) continue;
    for (Trigger& trigger : std::span(all->triggers, all->numtriggers)) {
      if (trigger.tgoid != skipped) continue;
      trigger.tgenabled = TRIGGER_DISABLED;
      if (all->numtriggers > 1) continue;
      all->trig_insert_after_row = all->trig_update_after_row = all->trig_delete_after_row = false;
    }
  }
}

}  // namespace incremental_load::pg
